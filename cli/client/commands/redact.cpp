#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/maintenance_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  const RedactRequest request{Position{parse_count(call.arguments()[0], 1, number(kLastPosition))},
                              repair_utf8(call.text("reason").value_or(""))};
  if (trim(request.reason).empty()) {
    throw Error(Code::kInvalid, "redact needs --reason TEXT",
                "It goes on the record, so do not quote the secret in it.");
  }
  const Redacted redacted =
      await_long_work(call.owner(IfMissing::kRefuse), kRedactRoute, request, no_progress);
  if (call.out().json()) {
    call.out().line(json::encode(redacted));
    return Exit::kOk;
  }
  std::vector<std::string> stubs;
  stubs.reserve(redacted.stubs.size());
  for (const Position stub : redacted.stubs) stubs.push_back(std::to_string(number(stub)));
  const std::string which = fmt::format("position{} {}", stubs.size() == 1 ? "" : "s", join(stubs, ", "));
  call.out().line(redacted.position ? fmt::format("Erased the payload at {}. Record {} says so.", which,
                                                  number(*redacted.position))
                                    : fmt::format("The payload at {} had been erased already.", which));
  call.out().note(
      "Earlier backups and exports still hold it, and so may whoever read it. Replace the secret too.");
  return Exit::kOk;
}

const Command kCommand{
    .name = "redact",
    .group = Group::kCare,
    .summary = "Erase a record's payload from the disk",
    .description =
        "The record becomes a stub that keeps its id, source, type, subject and time, and its leaf hash, so "
        "that "
        "checkpoints and proofs still hold. An ending goes together with its results, and task state stays "
        "as it "
        "was. The redaction is itself recorded, and cannot be undone.",
    .arguments = {{"POS", "The record's position"}},
    .flags = {{.name = "reason",
               .value = "TEXT",
               .help = "Why. It is required, and goes on the record",
               .prose = true}},
    .json = "the positions of the `stubs`, the `position` of the redaction event, and `duplicate`.",
    .examples = {{"A token was pasted into a result", "donelog redact 1 --reason 'it held an API token'"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
