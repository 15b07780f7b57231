#include "cli/ui/task_views.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "engine/log/moment.h"
#include "projections/tasks/views/history.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::ui {
namespace {

constexpr Duration kCatchUp = 250ms;

// How much of a task is shown.
struct Room {
  std::uint32_t endings;
  std::size_t characters;
};
constexpr Room kInRow{3, 300};
constexpr Room kInFull{20, 4000};
constexpr std::uint64_t kRecords = 100;

struct Shown {
  Status status;
  std::uint64_t later = 0;  // Open endings that were left out.
  std::vector<TimelineMark> marks;
};
BOOST_DESCRIBE_STRUCT(Shown, (), (status, later, marks))

// The moment that a view answers for.
struct When {
  Position position{};
  Time time;
  bool is_past = false;
};
BOOST_DESCRIBE_STRUCT(When, (), (position, time, is_past))

struct ListView {
  When when;
  Position head{};
  std::optional<Position> loaded;  // Set, with no rows, while the log is first read.
  std::vector<Shown> rows;
  std::uint64_t offset = 0;
  std::uint64_t limit = 0;
  std::uint64_t matches = 0;
  BoardTotals totals;
  std::vector<std::string> teams;
};
BOOST_DESCRIBE_STRUCT(ListView, (), (when, head, loaded, rows, offset, limit, matches, totals, teams))

struct RawRecord {
  Position position{};
  std::string type;
  std::string line;  // As text, since a browser's parser would respell its numbers.
};
BOOST_DESCRIBE_STRUCT(RawRecord, (), (position, type, line))

struct TaskView {
  When when;
  std::optional<Shown> task;
  std::vector<Holdup> holdups;
  std::vector<HistoryLine> history;
  std::vector<RawRecord> records;
};
BOOST_DESCRIBE_STRUCT(TaskView, (), (when, task, holdups, history, records))

When when_of(PageRequest& request, const http::Parameters& parameters, Position head) {
  const auto at = parameters.text("at");
  if (!at) return {head, request.now};
  if (const auto position = parse_number(*at)) {
    const Moment moment = moment_at(request.log, Position{*position});
    return {moment.position, moment.recorded, true};
  }
  const Time time = parse_until(*at, request.now);
  return {moment_at(request.log, time).position, std::min(time, request.now), true};
}

Shown fitted(Status status, const Room& room) {
  Shown shown{std::move(status)};
  const auto fit = [&](std::string& text) { text = printable(shorten(text, room.characters)); };

  std::vector<OpenEnding>& open = shown.status.open;
  std::ranges::sort(open, {}, &OpenEnding::position);
  open.resize(std::min<std::size_t>(open.size(), room.endings));
  shown.later = shown.status.open_count - open.size();
  for (OpenEnding& ending : open) {
    fit(ending.reason);
    if (ending.report) fit(*ending.report);
  }
  fit(shown.status.reason);
  fit(shown.status.team);
  return shown;
}

// The owner's own answer, so that the page and `status` agree.
std::vector<Shown> show(PageRequest& request, const std::vector<std::string>& tasks, const When& when,
                        const Room& room) {
  std::vector<Shown> shown;
  const auto add = [&](std::vector<std::string> some) {
    const auto as_of = when.is_past ? std::optional(when.position) : std::nullopt;
    for (Status& status :
         ask_status(request.owner,
                    {.tasks = std::move(some), .as_of = as_of, .endings = room.endings, .brief = true})
             .tasks)
      shown.push_back(fitted(std::move(status), room));
  };
  try {
    if (!tasks.empty()) add(tasks);
  } catch (const Error& error) {
    if (error.code() != Code::kInvalid) throw;
    // Their texts together are over the limit of one answer.
    for (const std::string& task : tasks) add({task});
  }
  return shown;
}

// The log does not say whether a runner was alive then, and no command can change the past.
std::vector<Holdup> past_holdups(const Status& status, const std::string& store, Time then) {
  std::vector<Holdup> holdups = holdups_of(status, {store, then, {.alive = true}});
  std::erase_if(holdups, [](const Holdup& holdup) { return holdup.cause == Cause::kDue; });
  for (Holdup& holdup : holdups) holdup.command.clear();
  return holdups;
}

}  // namespace

std::string list_view(PageRequest& request) {
  const http::Parameters parameters(request.call.request().target,
                                    {"scope", "state", "team", "text", "at", "offset"});
  const std::string scope = parameters.text("scope").value_or("inbox");
  if (!from_name<Scope>(scope)) throw Error(Code::kInvalid, "there is no list named " + in_quotes(scope));
  BoardQuery query{.scope = *from_name<Scope>(scope),
                   .team = parameters.text("team").value_or(""),
                   .text = parameters.text("text").value_or(""),
                   .offset = parameters.number("offset").value_or(0)};
  if (const auto state = parameters.text("state")) query.state = parse_state(*state);
  ListView view{.head = request.log.head(), .limit = query.limit};
  view.when = when_of(request, parameters, view.head);

  const LiveBoard::Progress progress = request.board.await(view.when.position, kCatchUp);
  if (progress.fault) throw Error(*progress.fault);
  if (!progress.has_caught_up) {
    view.loaded = progress.through;
    return json::encode(view);
  }
  query.as_of = view.when.position = std::min(view.when.position, progress.through);
  BoardPage page = request.board.find(query);
  std::vector<std::string> tasks(page.rows.size());
  std::ranges::transform(page.rows, tasks.begin(), &BoardRow::task);
  view.rows = show(request, tasks, view.when, kInRow);
  for (BoardRow& row : page.rows) {
    const auto shown =
        std::ranges::find(view.rows, row.task, [](const Shown& each) { return each.status.task; });
    if (shown != view.rows.end()) shown->marks = std::move(row.marks);
  }
  view.offset = page.offset;
  view.matches = page.matches;
  view.totals = page.totals;
  view.teams = std::move(page.teams);
  return json::encode(view);
}

std::string task_view(PageRequest& request) {
  const http::Parameters parameters(request.call.request().target, {"task", "at"});
  const std::string task = parameters.text("task").value_or("");
  check_task_id(task);
  TaskView view{.when = when_of(request, parameters, request.log.head())};
  for (Shown& shown : show(request, {task}, view.when, kInFull)) view.task = std::move(shown);
  const Summary summary = ask(request.owner, kSummaryRoute);
  if (view.task) {
    view.holdups = view.when.is_past
                       ? past_holdups(view.task->status, request.store, view.when.time)
                       : holdups_of(view.task->status, circumstances_of(request.store, request.now, summary));
  }
  view.history = history_of(request.log, task, summary.has_schedules, view.when.position);
  for_each_record(
      request.log,
      {.filter = {task}, .to = view.when.position, .last = kRecords, .archive = ArchiveUse::kOptional},
      [&](const Record& record) {
        const std::string line = request.secrets.mask_json(record.line());
        view.records.push_back(
            {record.position(), printable(record.type()), printable(shorten(line, kInFull.characters))});
      });
  return json::encode(view);
}

}  // namespace donelog::ui
