#include <algorithm>

#include <fmt/core.h>

#include "cli/client/args/folder_flags.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "projections/markers/adoption.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kMostListed = 50;

void list(Output& out, const std::string& heading, const std::vector<std::string>& names) {
  if (names.empty()) return;
  out.line(fmt::format("\n{} ({}):", heading, names.size()));
  for (std::size_t i = 0; i < std::min(names.size(), kMostListed); ++i) out.line("  " + printable(names[i]));
  if (names.size() > kMostListed) {
    out.line(fmt::format("  and {} more, which --json lists", names.size() - kMostListed));
  }
}

Exit run(Invocation& call) {
  const Folder folder = folder_of(call, folder_argument(call));
  const IntakeSettings settings{.settle = *call.duration("settle"), .dry_run = call.is_on("dry-run")};

  const SystemClock clock;
  const Adoption adoption = adopt_folder({folder, ingester_of(call), clock, settings});

  Output& out = call.out();
  if (adoption.warning) out.warn(*adoption.warning);
  if (out.json()) {
    out.line(json::encode(adoption));
    return Exit::kOk;
  }
  out.line(fmt::format("The folder has files of {}. {} {}.", counted(adoption.tasks, "task"),
                       settings.dry_run ? "Would add" : "Added", counted(adoption.added, "new item")));
  list(out, "Tasks with no sign of handling", adoption.unhandled);
  list(out, "Files that need a look", adoption.unknown);
  if (!adoption.unhandled.empty() && !settings.dry_run) {
    out.note(fmt::format("See them with `{0} inbox`, and clear the history with `{0} ack --adopted`.",
                         call.program()));
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "adopt",
    .summary = "Read a folder of marker files as history",
    .description =
        "Wakes nobody and changes no file. An ending with no sign of handling stays in the inbox as adopted, "
        "until it is acknowledged. Each file is read once, so adopting again adds only what is new.\n\n"
        "It lists the files that do not say how a task ended, and exits 0 all the same.",
    .arguments = {{"DIR", "The folder"}},
    .flags = {{.name = "dry-run", .help = "Show what it would find, and record nothing"},
              kLedgerFlag,
              kProcessedFlag,
              kSuffixFlag,
              kSettleFlag},
    .json =
        "How many `tasks` have files, how many files and ledger rows were `added`, the `unhandled` tasks and "
        "the "
        "`unknown` files.",
    .examples = {{"See what a folder holds", "donelog adopt . --dry-run"}, {"Record it", "donelog adopt ."}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
