#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/args/task_flags.h"
#include "cli/protocol/task_routes.h"
#include "cli/terminal/environment.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  std::vector<Reopen> requests;
  for (const std::string& word : call.arguments()) {
    const auto [task, position] = parse_ending_name(word);
    if (!position) {
      throw Error(
          Code::kInvalid, fmt::format("{} names no ending", in_quotes(word)),
          fmt::format("Write TASK@POS. See the positions: {} why {}", call.program(), shell_word(task)));
    }
    requests.push_back({.task = task, .position = *position, .executor = executor()});
  }
  for (const Reopen& request : requests) {
    const OpenAgain open = ask(call.owner(IfMissing::kRefuse), kReopenRoute, request);
    call.out().line(call.out().json()
                        ? json::encode(open)
                        : fmt::format("{0} is open {1}, as {0}@{2}.", printable(open.task),
                                      open.duplicate ? "already" : "again", number(open.position)));
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "reopen",
    .group = Group::kTasks,
    .summary = "Undo an acknowledgement",
    .description =
        "The ending returns to the inbox under a new position, and owes a new wake. The acknowledgement "
        "stays on record, and the task's state does not change.",
    .arguments = {{"TASK@POS", "The endings that were closed by mistake", Arity::kAtLeastOne}},
    .json = "`task`, the new `position`, and `duplicate` if it was open already.",
    .examples = {{"Take an acknowledgement back", "donelog ack task-42@2 && donelog reopen task-42@2"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
