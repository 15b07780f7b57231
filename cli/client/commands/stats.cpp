#include "projections/tasks/views/stats.h"

#include <array>

#include <fmt/core.h>

#include "cli/client/args/as_of.h"
#include "cli/client/args/invocation.h"
#include "cli/client/args/task_flags.h"
#include "cli/client/render/progress.h"
#include "cli/client/render/table.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

StatsKey parse_key(const std::string& text) {
  if (const auto key = from_name<StatsKey>(lower_case(trim(text)))) return *key;
  throw Error(Code::kInvalid, in_quotes(text) + " is nothing to count by", "Use team, task or day.");
}

std::vector<Cell> cells_of(const StatsRow& row) {
  std::vector<Cell> cells{row.key.empty() ? Cell{"(none)", Colour::kFaint} : Cell{row.key}};
  const auto add = [&](std::uint64_t count) {
    cells.push_back({std::to_string(count), count == 0 ? Colour::kFaint : Colour::kPlain});
  };
  for (const std::uint64_t count : {row.attempts, row.retries, row.done, row.failed, row.blocked,
                                    row.escalated, row.died, row.cancelled, row.unknown})
    add(count);
  cells.push_back({row.failure_rate ? fmt::format("{:.0f}%", 100 * *row.failure_rate) : ""});
  for (const auto figure : {&Durations::median, &Durations::p95})
    cells.push_back({row.duration ? format_roughly(from_seconds((*row.duration).*figure)) : ""});
  add(row.wakes);
  return cells;
}

Exit run(Invocation& call) {
  const StatsKey by = *call.parsed("by", parse_key);
  const std::vector<std::string> teams = teams_of(call);
  ActivityQuery query{call.time("since"), until_in(call, "until")};
  if (query.since && query.until && *query.since > *query.until)
    throw Error(Code::kInvalid, "the window ends before it begins", "Swap --since and --until.");
  Output& out = call.out();
  Stats stats(by);
  ProgressBar bar(out, "Counting", "events");
  for (std::uint64_t read = 0;;) {
    const ActivityPage page = ask(call.owner(IfMissing::kRefuse), kActivityRoute, query);
    for (const TaskActivity& activity : page.rows) {
      if (is_selected(activity.team, teams)) stats.add(activity);
    }
    if (!page.next) break;
    query.after = *page.next;
    bar.update(read += page.rows.size(), 0);
  }
  bar.clear();
  constexpr std::array kHeadings{"TEAM", "TASK", "DAY"};
  Table table(out,
              {kHeadings.at(static_cast<std::size_t>(by)), "ATTEMPTS", "RETRIES", "DONE", "FAILED", "BLOCKED",
               "ESCALATED", "DIED", "CANCELLED", "UNKNOWN", "NOT DONE", "MEDIAN", "P95", "WAKES"});
  stats.each_row(
      [&](const StatsRow& row) { out.json() ? out.line(json::encode(row)) : table.add(cells_of(row)); });
  table.flush();
  if (table.empty()) out.note("No task started or ended in this window.");
  return Exit::kOk;
}

const Command kCommand{
    .name = "stats",
    .group = Group::kCare,
    .summary = "Count attempts, endings, durations and wakes by team, task or day",
    .description =
        "It goes by when things happened, so adopted history counts on its own dates, with the teams that "
        "its files name. Days are local.\n\n"
        "The failure rate is the share of endings that are not `done`, leaving out those that were "
        "cancelled or whose state is unknown. A duration runs from a start to its ending. "
        "A wake counts once in each row that it carried a task of, if it went out or may have.",
    .flags = {{.name = "by",
               .value = "KEY",
               .help = "team, task or day",
               .fallback = "team",
               .setting = true,
               .choices = "team task day"},
              {.name = "since", .value = "T", .help = "Begin at this time, such as 2026-07-03, 14:05 or 7d"},
              {.name = "until", .value = "T", .help = "End at this time"},
              kTeamsFlag},
    .json =
        "a row on each line, with its `key`, `attempts`, `endings`, a count under each state's name, "
        "`failure_rate`, `duration` (`mean`, `median`, `p95` and `max`, in seconds), `retries` and `wakes`. "
        "`to_wake` and `to_ack` are like `duration`, and run from an ending to its wake and to its "
        "acknowledgement. "
        "They leave out reminders, escalations and adopted history.",
    .examples = {{"How did each team do this week?", "donelog stats --since 7d"},
                 {"The trend", "donelog stats --by day"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
