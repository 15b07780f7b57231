#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/log/event.h"

namespace donelog::cli {
namespace {

AckTarget parse_target(const std::string& word) {
  const std::size_t at = word.find('@');
  AckTarget target{.task = word.substr(0, at)};
  check_task_id(target.task);
  if (at == std::string::npos) return target;
  const std::uint64_t position = parse_number(word.substr(at + 1)).value_or(0);
  if (position == 0 || position > number(kLastPosition)) {
    throw Error(Code::kInvalid, fmt::format("{} has no position after its @", in_quotes(word)),
                "A position is a whole number from 1, as in task-42@9. `donelog inbox` shows each ending's.");
  }
  target.through = Position{position};
  return target;
}

std::string describe(const Acknowledged& result, const Invocation& call) {
  std::string text =
      printable(result.task) + (result.duplicate ? " had nothing to clear." : " is acknowledged.");
  if (result.open > 0) {
    text += fmt::format(" It still has {}: see `{} inbox`.", counted(result.open, "open ending"),
                        printable(call.program()));
  }
  return text;
}

Exit acknowledge_adopted(Invocation& call) {
  Output& out = call.out();
  std::uint64_t tasks = 0;
  while (true) {
    const auto results = ask(call.owner(IfMissing::kRefuse), kAcknowledgeRoute,
                             {.id = fresh_id(), .adopted = true, .executor = executor()});
    if (results.empty()) break;
    tasks += results.size();
    for (const Acknowledged& result : results) {
      if (out.json()) out.line(json::encode(result));
    }
  }
  if (!out.json()) out.line(fmt::format("Acknowledged the adopted endings of {}.", counted(tasks, "task")));
  return Exit::kOk;
}

Exit run(Invocation& call) {
  Acknowledge request{.id = fresh_id(), .executor = executor()};
  for (const std::string& word : call.arguments()) request.tasks.push_back(parse_target(word));
  if (const auto wake = call.text("wake")) {
    check_name("wake id", *wake);
    request.wake = *wake;
  }
  const int ways = int{!request.tasks.empty()} + int{!request.wake.empty()} + int{call.is_on("adopted")};
  if (ways != 1) {
    throw Error(
        Code::kInvalid,
        ways == 0 ? "ack needs a TASK or --wake ID" : "ack takes tasks, --wake or --adopted, but only one",
        fmt::format("`{} inbox` shows the command for each ending.", call.program()));
  }
  if (call.is_on("adopted")) return acknowledge_adopted(call);
  for (const Acknowledged& result : ask(call.owner(IfMissing::kRefuse), kAcknowledgeRoute, request)) {
    call.out().line(call.out().json() ? json::encode(result) : describe(result, call));
  }
  await_file_clock();  // So that a marker which is written next is newer than this handling.
  return Exit::kOk;
}

const Command kCommand{
    .name = "ack",
    .group = Group::kTasks,
    .summary = "Acknowledge endings, which takes them out of the inbox",
    .description =
        "Only an acknowledgement closes an ending, and it never closes one that came later than those it "
        "names. "
        "So a task with several open endings needs its position, or the command lists them and exits 3. "
        "Acknowledging again does no harm.\n\n"
        "An executor cannot acknowledge the task that DONELOG_TASK names.",
    .arguments = {{"TASK[@POS]", "A task, and the position of the last of its endings that was handled",
                   Arity::kAny}},
    .flags = {{.name = "wake",
               .value = "ID",
               .help = "Instead of tasks, every ending that this wake carried"},
              {.name = "adopted", .help = "Instead, every ending that was adopted as history"}},
    .json = "`task`, `duplicate`, and how many endings stay `open`.",
    .examples = {{"Clear a task's only open ending", "donelog ack task-42"},
                 {"Clear its endings up to position 2, and leave any later one", "donelog ack task-42@2"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
