#include "cli/ui/task_views.h"

#include <algorithm>

#include "cli/ui/rows.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/tasks/views/board/text_forms.h"
#include "projections/tasks/views/history.h"
#include "projections/tasks/views/stats.h"
#include "projections/wakes/due/collectors.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::ui {
namespace {

constexpr Duration kCatchUp = 100ms;
constexpr std::uint32_t kOldestEndingsInPanel = 20;

struct ListView {
  When when;
  double loaded = 1;  // The share of the log that the board has read.
  double searched = 1;
  std::vector<Row> rows;
  std::uint64_t offset = 0;
  std::uint64_t limit = 0;
  std::uint64_t matches = 0;
  Tally news;
  std::uint64_t departed = 0;
  json::Raw totals;  // By scope, where they are known.
  std::vector<std::string> teams;
};
BOOST_DESCRIBE_STRUCT(ListView, (),
                      (when, loaded, searched, rows, offset, limit, matches, news, departed, totals, teams))

struct TaskView {
  When when;
  std::optional<Row> task;
  std::vector<Holdup> holdups;
  std::vector<HistoryLine> history;
};
BOOST_DESCRIBE_STRUCT(TaskView, (), (when, task, holdups, history))

struct ChartView {
  std::vector<StatsRow> days;  // The key of each is its index among those that were named.
  std::vector<StatsRow> teams;
};
BOOST_DESCRIBE_STRUCT(ChartView, (), (days, teams))

http::Parameters list_parameters(const PageRequest& request) {
  return {request.call.request().target,
          {"scope", "state", "team", "no_team", "text", "since", "until", "at", "held", "offset"}};
}

BoardQuery query_of(const http::Parameters& parameters) {
  const std::string scope = parameters.text("scope").value_or("inbox");
  if (!from_name<Scope>(scope)) throw Error(Code::kInvalid, "there is no list named " + in_quotes(scope));
  BoardQuery query{.scope = *from_name<Scope>(scope),
                   .team = parameters.flag("no_team") ? "" : parameters.text("team"),
                   .text = parameters.text("text").value_or(""),
                   .since = parameters.time("since"),
                   .until = parameters.time("until"),
                   .offset = parameters.number("offset").value_or(0)};
  if (const auto state = parameters.text("state")) query.state = parse_state(*state);
  if (const auto held = parameters.number("held")) query.held = Position{*held};
  return query;
}

bool is_top_of_inbox(const BoardQuery& query) {
  return query.scope == Scope::kInbox && query.offset == 0 && !query.state && !query.team &&
         query.text.empty() && !query.since && !query.until;
}

// The log does not say whether a runner was alive then, and no command can change the past.
std::vector<Holdup> past_holdups(const Status& status, const std::string& store, Time then) {
  std::vector<Holdup> holdups = holdups_of(status, {store, then, {.alive = true}});
  std::erase_if(holdups, [](const Holdup& holdup) { return holdup.cause == Cause::kDue; });
  for (Holdup& holdup : holdups) holdup.command.clear();
  return holdups;
}

// An ending that no wake has carried yet will go to the collector that the settings name.
void name_collectors(Row& row, const std::string& store) {
  const std::vector<Collector> collectors = collectors_of(store);
  for (Line& line : row.lines) {
    if (line.is_open && !line.ending.collector)
      line.ending.collector = collector_of(collectors, line.ending.team);
  }
}

// The starts of the days in the browser's zone, and then the end of the last.
std::vector<Time> days_in(const http::Parameters& parameters) {
  std::vector<Time> days;
  for (const std::string& text : parameters.all("day")) {
    const auto time = parse_rfc3339(text);
    if (!time) throw Error(Code::kInvalid, in_quotes(text) + " is not a time");
    days.push_back(*time);
  }
  if (days.size() < 2 || !std::ranges::is_sorted(days))
    throw Error(Code::kInvalid, "a chart needs its days, in order");
  return days;
}

}  // namespace

std::string list_view(PageRequest& request) {
  const http::Parameters parameters = list_parameters(request);
  BoardQuery query = query_of(parameters);
  ListView view{.when = request.when(parameters), .limit = query.limit};
  json::Object totals;
  const LiveBoard::Progress progress = request.board.await(view.when.position, kCatchUp);
  if (progress.fault) throw Error(*progress.fault);
  if (progress.has_caught_up) {
    query.as_of = view.when.position = std::min(view.when.position, progress.through);
    BoardPage page = request.board.find(request.log, query, request.secrets);
    view.searched = page.searched;
    view.rows = rows_of(request, page.rows, view.when);
    view.offset = page.offset;
    view.matches = page.matches;
    view.news = page.news;
    view.departed = page.departed;
    view.teams = std::move(page.teams);
    for (std::size_t scope = 0; scope < page.totals.size(); ++scope)
      totals.add(names_of(Scope{}).at(scope), page.totals.at(scope));
  } else {
    view.loaded = static_cast<double>(number(std::min(progress.through, view.when.head))) /
                  static_cast<double>(number(view.when.head + 1));
    if (!view.when.is_past)
      totals.add(name_of(Scope::kInbox), view.matches = ask(request.owner, kSummaryRoute).tasks);
    if (!view.when.is_past && is_top_of_inbox(query))
      view.rows = first_rows(request, static_cast<std::uint32_t>(query.limit), view.when);
  }
  view.totals.text = totals.text();
  return json::encode(view);
}

std::string choice_view(PageRequest& request) {
  BoardQuery query = query_of(list_parameters(request));
  const LiveBoard::Progress progress = request.board.await(request.log.head(), kCatchUp);
  if (progress.fault) throw Error(*progress.fault);
  if (!progress.has_caught_up) return json::encode(BoardChoice{.searched = 0});
  query.as_of = progress.through;
  return json::encode(request.board.choose(request.log, query, request.secrets));
}

std::string task_view(PageRequest& request) {
  const http::Parameters parameters(request.call.request().target, {"task", "at"});
  const std::string task = parameters.text("task").value_or("");
  TaskView view{.when = request.when(parameters)};
  const When& when = view.when;
  const Summary summary = ask(request.owner, kSummaryRoute);
  const auto as_of = when.is_past ? std::optional(when.position) : std::nullopt;
  for (const Status& status :
       ask_status(request.owner, {.tasks = {task}, .as_of = as_of, .endings = kOldestEndingsInPanel}).tasks) {
    view.task = whole_row(request, status, when);
    if (!when.is_past) name_collectors(*view.task, request.store);
    view.holdups = when.is_past ? past_holdups(status, request.store, when.time)
                                : holdups_of(status, circumstances_of(request.store, request.now, summary));
  }
  // A step quotes the start of a text on one line. Its record has all of it.
  const auto flatten = [&](std::string& text) {
    text = readable_form(request.secrets->mask(text));
    std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  };
  if (view.task || !request.tasks_only)
    view.history = history_of(request.log, task, summary.has_schedules, when.position, {}, flatten);
  return json::encode(view);
}

std::string chart_view(PageRequest& request) {
  const http::Parameters parameters(request.call.request().target, {"day", "at"});
  const std::vector<Time> days = days_in(parameters);
  const When when = request.when(parameters);
  ActivityQuery query{days.front(), std::min(days.back() - Duration(1), when.time)};
  Stats by_day(StatsKey::kDay);
  Stats by_team(StatsKey::kTeam);
  while (!request.call.stop().stop_requested()) {
    const ActivityPage page = ask(request.owner, kActivityRoute, query);
    for (const TaskActivity& activity : page.rows) {
      by_team.add(activity);
      const auto day = std::ranges::upper_bound(days, activity.time) - days.begin() - 1;
      if (activity.state) by_day.add({.state = activity.state}, std::to_string(day));
    }
    if (!page.next) break;
    query.after = *page.next;
  }
  ChartView view;
  by_day.each_row([&](const StatsRow& row) { view.days.push_back(row); });
  by_team.each_row([&](const StatsRow& row) { view.teams.push_back(row); });
  return json::encode(view);
}

}  // namespace donelog::ui
