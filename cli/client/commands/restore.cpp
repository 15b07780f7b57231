#include <algorithm>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/render/progress.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/maintenance_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/process/detach.h"
#include "projections/wakes/runner/enable_file.h"

namespace donelog::cli {
namespace {

void list(Output& out, std::string_view label, std::vector<std::string> names) {
  constexpr std::size_t kNamed = 20;
  if (names.empty()) return;
  const bool has_more = names.size() > kNamed;
  names.resize(std::min(names.size(), kNamed));
  out.line(fmt::format("{}: {}{}.", label, printable(join(names, ", ")), has_more ? " and more" : ""));
}

void describe_gaps(Invocation& call, const Restored& restored) {
  Output& out = call.out();
  if (restored.filled > 0)
    out.line(fmt::format("Filled in {} from another copy.", counted(restored.filled, "record")));
  if (restored.gaps.empty()) return;
  std::vector<std::string> gaps;
  gaps.reserve(restored.gaps.size());
  for (const auto& [first, last] : restored.gaps)
    gaps.push_back(first == last ? std::to_string(number(first))
                                 : fmt::format("{} to {}", number(first), number(last)));
  if (restored.filled > 0 && restored.may_lack_redactions) {
    out.note(
        "A redaction may be among the lost records, and then a record that was filled in has its text back. "
        "Repeat the redactions that were made since that copy.");
  }
  list(out, "Gaps", gaps);
  list(out, "Streams that they touch", restored.streams);
  list(out, "Tasks, which are now in the inbox", restored.tasks);
  out.note(
      fmt::format("`{} log --type {}` lists each lost record. If a backup, an export or the archive has "
                  "them, salvage again with --fill.",
                  printable(call.program()), kGapType));
}

void describe(Invocation& call, const Restored& restored) {
  Output& out = call.out();
  out.line(fmt::format("Restored {} into {}, as epoch {}.", counted(restored.size, "record"),
                       printable(call.store()), restored.epoch));
  if (restored.lost == 0U) out.line("That is every record that the old store had acknowledged.");
  if (restored.lost > 0U)
    out.line(out.paint(Colour::kRed, fmt::format("Lost: {} that the old store had acknowledged.",
                                                 counted(*restored.lost, "record"))));
  if (restored.fault)
    out.line(out.paint(Colour::kYellow, "The salvage found that " + printable(*restored.fault)));
  describe_gaps(call, restored);
  if (restored.unrecorded > 0) {
    out.line(fmt::format("Recorded {} from the old store's unrecorded/ folder.",
                         counted(restored.unrecorded, "ending")));
  }
  if (restored.uncertain > 0) {
    out.line(fmt::format("Wakes for {} may have gone out already, so they are uncertain. See `{} inbox`.",
                         counted(restored.uncertain, "task"), printable(call.program())));
  }
  if (!restored.signing_key)
    out.note("No signing key was carried over. The next checkpoint makes a new one.");
  out.note("No token was carried over, so that none that was revoked comes back.");
  out.note("Sending is off. Turn it on with: echo enabled > " + shell_word(call.store() + '/' + kEnableFile));
}

Exit run(Invocation& call) {
  std::vector<std::string> argv{sibling_program("donelogd"), "--store=" + call.store(),
                                "--restore=" + absolute_path(call.arguments()[0])};
  if (call.is_on("salvage")) argv.emplace_back("--salvage");
  for (const std::string& copy : call.texts("fill")) argv.push_back("--fill=" + absolute_path(copy));
  const std::string reply = [&] {
    StageBars bars(call.out(), "records");
    return await_long_work(argv, std::ref(bars));
  }();
  call.out().json() ? call.out().line(reply) : describe(call, json::decode<Restored>(json::View(reply)));
  return Exit::kOk;
}

const Command kCommand{
    .name = "restore",
    .group = Group::kCare,
    .summary = "Fill an empty store from a backup, an export or a damaged store",
    .description =
        "The new store appears whole or not at all, and FROM is not changed. Nobody knows what happened "
        "after FROM's "
        "last record, so the restore is recorded as a new epoch, sending is left off, and each open ending "
        "whose "
        "wake may have gone out becomes uncertain, with no reminder.",
    .arguments = {{"FROM", "A backup's folder, a stopped store's, or a file from `log --json`"}},
    .flags = {{.name = "salvage",
               .help = "If FROM is damaged, take each record that verifies, and mark the gaps"},
              {.name = "fill",
               .value = "PATH",
               .help = "Fill those gaps from this backup, export or archive",
               .repeatable = true}},
    .json =
        "`size`, `epoch`, how many `unrecorded` endings were recorded, how many tasks became `uncertain`, "
        "whether the `signing_key` came too, and of a "
        "salvage "
        "the number of acknowledged records `lost` and `filled`, whether it `may_lack_redactions`, the "
        "`fault`, and the first 1,000 `gaps`, "
        "`streams` and `tasks`.",
    .examples = {{"Take a backup", "donelog backup backups/monday"},
                 {"Make a new store from it", "donelog restore backups/monday --store restored"},
                 {"The same, if it reports damage",
                  "donelog restore backups/monday --salvage --store salvaged"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
