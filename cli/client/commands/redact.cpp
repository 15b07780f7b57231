#include <algorithm>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/args/selection.h"
#include "cli/client/render/progress.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/maintenance_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

// What is erased must never come from a setting.
constexpr Flag only_given(Flag flag) {
  flag.setting = false;
  return flag;
}

RedactRequest request_of(const Invocation& call) {
  RedactRequest request{.reason = repair_utf8(call.text("reason").value_or("")),
                        .dry_run = call.is_on("dry-run")};
  if (!call.arguments().empty())
    request.position = Position{parse_count(call.arguments()[0], 1, number(kLastPosition))};
  if (Filter filter = filter_of(call); filter != Filter{}) request.filter = std::move(filter);
  if (request.position.has_value() == request.filter.has_value())
    throw Error(Code::kInvalid, "redact needs either a position or a filter",
                "Name a record, or give --stream or --tag. Try it with --dry-run.");
  if (trim(request.reason).empty() && !request.dry_run)
    throw Error(Code::kInvalid, "redact needs --reason TEXT",
                "It goes on the record, so do not quote the secret in it.");
  return request;
}

std::string outcome_of(const RedactRequest& request, const Redacted& redacted) {
  constexpr std::size_t kNamed = 10;
  if (redacted.stubs.empty()) return "No record that matches has a payload.";
  std::vector<std::string> stubs;
  for (const Position stub : std::span(redacted.stubs).first(std::min(redacted.stubs.size(), kNamed)))
    stubs.push_back(std::to_string(number(stub)));
  const std::string which = fmt::format("position{} {}{}", stubs.size() == 1 ? "" : "s", join(stubs, ", "),
                                        redacted.stubs.size() > kNamed ? " and more" : "");
  if (redacted.duplicate) return fmt::format("The payload at {} had been erased already.", which);
  const std::string count = request.filter ? fmt::format(" ({})", counted(redacted.records, "record")) : "";
  if (!redacted.position) return fmt::format("Would erase the payload at {}{}.", which, count);
  return fmt::format("Erased the payload at {}{}. Record {} says so.", which, count,
                     number(*redacted.position));
}

Exit run(Invocation& call) {
  const RedactRequest request = request_of(call);
  Output& out = call.out();
  if (request.filter) warn_of_pattern(call, call.log(IfMissing::kRefuse), *request.filter);
  const Redacted redacted = [&] {
    StageBars bars(out, "records");
    return await_long_work(call.owner(IfMissing::kRefuse), kRedactRoute, request, std::ref(bars));
  }();
  out.line(out.json() ? json::encode(redacted) : outcome_of(request, redacted));
  if (redacted.stubs.empty()) return Exit::kNegative;
  if (out.json()) return Exit::kOk;
  out.note(
      "Ids and subjects stay. Earlier backups and exports still hold the rest, and so may whoever read it. "
      "Replace the secret too.");
  if (redacted.guessable > 0) {
    out.note(
        fmt::format("For {}, a guess at the payload can still be checked: version 0.1.0 wrote it, or "
                    "`import` made its id from it.",
                    counted(redacted.guessable, "record")));
  }
  if (redacted.unreached > 0) {
    out.note(
        fmt::format("The archive's files for {} are missing, damaged or only links, so the text may live on. "
                    "Once they are "
                    "in place, `donelog archive DIR` erases it from them.",
                    counted(redacted.unreached, "record")));
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "redact",
    .group = Group::kCare,
    .summary = "Erase records' payloads and tags from the store and its archive",
    .description =
        "A record becomes a stub that keeps its id, source, type, subject and time, and its leaf hash, so "
        "that checkpoints and proofs still hold. An ending goes together with its results, and its task "
        "keeps its state. Other commands go on meanwhile. The redaction is itself recorded, and cannot be "
        "undone.\n\n"
        "It exits 1 if a filter matches nothing that has a payload.",
    .arguments = {{"POS", "The record's position, if no filter is given", Arity::kOptional}},
    .flags = {only_given(kStreamFlag),
              only_given(kStreamPrefixFlag),
              only_given(kTypeFlag),
              only_given(kTagFlag),
              only_given(kQueryFlag),
              {.name = "reason",
               .value = "TEXT",
               .help = "Why. It is required, and goes on the record",
               .prose = true},
              {.name = "dry-run", .help = "Only say what would be erased"}},
    .json =
        "the positions of the first 1,000 `stubs`, the `position` of the last redaction event, `duplicate`, "
        "and how many `records` were erased, are still `guessable`, and lie `unreached` in missing files of "
        "the archive.",
    .examples = {{"A token was pasted into a result", "donelog redact 1 --reason 'it held an API token'"},
                 {"See what all of a task's text would take", "donelog redact --stream task-42 --dry-run"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
