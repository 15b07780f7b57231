#include <map>
#include <set>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/args/task_flags.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/log/event.h"
#include "projections/wakes/senders/sender.h"

namespace donelog::cli {
namespace {

std::string describe(const Acknowledged& result, const Invocation& call) {
  std::string text =
      printable(result.task) + (result.duplicate ? " had nothing to clear." : " is acknowledged.");
  if (result.open > 0) {
    text += fmt::format(" It still has {}: see `{} inbox`.", counted(result.open, "open ending"),
                        printable(call.program()));
  }
  return text;
}

Exit acknowledge_adopted(Invocation& call, Acknowledge request) {
  Output& out = call.out();
  request.adopted = true;
  std::uint64_t tasks = 0;
  while (true) {
    const auto results = ask(call.owner(IfMissing::kRefuse), kAcknowledgeRoute, request);
    if (results.empty()) break;
    tasks += results.size();
    for (const Acknowledged& result : results) {
      if (out.json()) out.line(json::encode(result));
    }
  }
  if (!out.json()) out.line(fmt::format("Acknowledged the adopted endings of {}.", counted(tasks, "task")));
  return Exit::kOk;
}

// `--state` takes a state, or the name of an alert.
std::function<bool(const OpenEnding&)> chosen_by_state(const Invocation& call) {
  std::set<std::string> names;
  call.parsed("state", [&](const std::string& text) {
    const auto alert = from_name<Alert>(lower_case(trim(text)));
    return names.emplace(alert ? name_of(*alert) : name_of(parse_state(text))).second;
  });
  return [names = std::move(names)](const OpenEnding& ending) {
    return names.empty() || names.contains(std::string(name_of(ending.state))) ||
           names.contains(std::string(label_of(ending.state, ending.alert)));
  };
}

Exit acknowledge_all(Invocation& call, Acknowledge request) {
  const auto is_chosen = chosen_by_state(call);
  Connection& owner = call.owner(IfMissing::kRefuse);
  Output& out = call.out();
  std::optional<Position> looked;  // An ending after this came too late to be meant.
  std::map<std::string_view, std::uint64_t> taken;
  for (std::optional<std::string> after = ""; after;) {
    const StatusPage page =
        ask_status(owner, {.inbox = true, .after = *after, .teams = request.teams, .brief = true});
    after = page.next;
    looked = looked.value_or(page.head);
    request.tasks.clear();
    for (const Status& status : page.tasks) {
      AckTarget target{status.task};
      for (const OpenEnding& ending : status.open) {
        if (ending.position > *looked || !is_chosen(ending) || status.task == request.executor) continue;
        target.only.push_back(ending.position);
        ++taken[label_of(ending.state, ending.alert)];
      }
      if (!target.only.empty()) request.tasks.push_back(std::move(target));
    }
    if (request.tasks.empty()) continue;
    for (const Acknowledged& result : ask(owner, kAcknowledgeRoute, request)) {
      if (out.json()) out.line(json::encode(result));
    }
  }
  std::vector<std::string> counts;
  counts.reserve(taken.size());
  for (const auto& [label, count] : taken) counts.push_back(fmt::format("{} {}", count, label));
  if (!out.json())
    out.line(taken.empty() ? "There was nothing to acknowledge."
                           : fmt::format("Acknowledged {}.", join(counts, ", ")));
  return Exit::kOk;
}

std::vector<AckTarget> targets_of(const Invocation& call) {
  std::vector<AckTarget> targets;
  for (const std::string& word : call.arguments()) {
    const auto [task, position] = parse_ending_name(word);
    AckTarget& target = targets.emplace_back(AckTarget{task});
    if (position && call.is_on("only")) {
      target.only = {*position};
    } else {
      target.through = position;
    }
  }
  return targets;
}

std::string who_acknowledges(const Invocation& call) {
  if (const std::string given(trim(call.text("by").value_or(""))); !given.empty()) return given;
  if (call.server()) return {};  // The server knows better.
  const std::string collector = printable(environment(kCollectorVariable));
  return collector.empty() ? user_name() : fmt::format("{} as {}", user_name(), shorten(collector, 64));
}

Exit acknowledge(Invocation& call) {
  Acknowledge request{.tasks = targets_of(call),
                      .executor = executor(),
                      .teams = teams_of(call),
                      .by = who_acknowledges(call),
                      .note = repair_utf8(call.text("note").value_or(""))};
  if (const auto wake = call.text("wake")) {
    check_name("wake id", *wake);
    request.wake = *wake;
  }
  const int ways = int{!request.tasks.empty()} + int{!request.wake.empty()} + int{call.is_on("adopted")} +
                   int{call.is_on("all")};
  if (ways != 1) {
    throw Error(Code::kInvalid,
                ways == 0 ? "ack needs a TASK or --wake ID"
                          : "ack takes tasks, --wake, --adopted or --all, but only one",
                fmt::format("`{} inbox` shows the command for each ending.", call.program()));
  }
  if (call.is_on("all")) return acknowledge_all(call, std::move(request));
  if (call.text("state"))
    throw Error(Code::kInvalid, "--state selects among all endings", "Give it with --all.");
  if (call.is_on("adopted")) return acknowledge_adopted(call, std::move(request));
  for (const Acknowledged& result : ask(call.owner(IfMissing::kRefuse), kAcknowledgeRoute, request)) {
    call.out().line(call.out().json() ? json::encode(result) : describe(result, call));
  }
  return Exit::kOk;
}

Exit run(Invocation& call) {
  const Exit exit = acknowledge(call);
  await_file_clock();  // So that a marker which is written next is newer than this handling.
  return exit;
}

const Command kCommand{
    .name = "ack",
    .group = Group::kTasks,
    .summary = "Acknowledge endings, which takes them out of the inbox",
    .description =
        "Only an acknowledgement closes an ending, and it never closes one that came later than those it "
        "names. "
        "So a task with several open endings needs its position, or the command lists them and exits 3. "
        "TASK@POS closes the task's earlier endings too, unless --only is given. Acknowledging again does no "
        "harm, and `reopen` undoes it.\n\n"
        "An executor cannot acknowledge the task that DONELOG_TASK names.",
    .arguments = {{"TASK[@POS]", "A task, and the position of the last of its endings that was handled",
                   Arity::kAny}},
    .flags =
        {{.name = "wake", .value = "ID", .help = "Instead of tasks, every ending that this wake carried"},
         {.name = "adopted", .help = "Instead, every ending that was adopted as history"},
         {.name = "all", .help = "Instead, every ending that is open now"},
         {.name = "only", .help = "Just the named endings, and no earlier one"},
         kTeamsFlag,
         {.name = "state",
          .value = "STATE",
          .help = "With --all, only endings in this state, or this kind of alert. Repeat it for several",
          .repeatable = true,
          .choices = "done failed blocked escalated died cancelled unknown overdue idle not_started "
                     "turn_ended question api_error"},
         {.name = "note",
          .value = "TEXT",
          .help = "What was done about it, in up to 2,000 characters",
          .prose = true},
         {.name = "by",
          .value = "NAME",
          .help =
              "Who acknowledges. Without it: the user, and the collector whose sender this is, or the token",
          .setting = true}},
    .json = "`task`, `duplicate`, and how many endings stay `open`.",
    .examples = {{"Clear a task's only open ending", "donelog ack task-42"},
                 {"Clear its endings up to position 2, and leave any later one", "donelog ack task-42@2"},
                 {"Clear just that one, and say why",
                  "donelog ack task-42@2 --only --note 'retried as task-45'"},
                 {"Clear one team's successes", "donelog ack --all --team dev1 --state done"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
