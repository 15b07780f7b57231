#include "cli/ui/rows.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/unicode.h"
#include "projections/tasks/views/board/text_forms.h"

namespace donelog::ui {
namespace {

constexpr std::size_t kCharactersInRow = 300;
constexpr std::size_t kLinesInRow = 3;
constexpr std::size_t kMarks = 100;

std::optional<TimelineMark> mark_of(const Fact& fact) {
  if (const auto* started = std::get_if<Started>(&fact.change); started != nullptr && !started->is_expected)
    return TimelineMark{MarkKind::kStarted, fact.time, started->attempt};
  if (const auto* ended = std::get_if<Ended>(&fact.change); ended != nullptr && !ended->reopens) {
    const MarkKind other = ended->occasion == Occasion::kAlert ? MarkKind::kAlert : MarkKind::kQuarantined;
    return TimelineMark{ended->occasion == Occasion::kEnding ? MarkKind::kEnded : other, fact.time,
                        ended->attempt, ended->state};
  }
  if (const auto* moved = std::get_if<Moved>(&fact.change)) {
    if (moved->step == Step::kSent) return TimelineMark{MarkKind::kWakeSent, fact.time};
    if (moved->step == Step::kFailed) return TimelineMark{MarkKind::kWakeFailed, fact.time};
    if (moved->step == Step::kUncertain) return TimelineMark{MarkKind::kWakeUncertain, fact.time};
    if (moved->step == Step::kAcked) return TimelineMark{MarkKind::kAcked, fact.time};
  }
  return std::nullopt;
}

// Adds the timeline and the senders' errors, which only the task's records have.
void add_from_stream(PageRequest& request, Row& row, const When& when) {
  const Query newest{.filter = {row.status.task},
                     .to = when.position,
                     .last = 3 * kMarks,
                     .corrected = true,
                     .archive = ArchiveUse::kNone};
  std::map<std::string, std::string> errors;  // By wake.
  for_each_record(request.log, newest, [&](const Record& record) {
    auto fact = to_fact(record);
    if (!fact) return;
    fact->time = std::min(fact->time, record.recorded());  // The clock may have been ahead.
    if (const auto mark = mark_of(*fact)) row.marks.push_back(*mark);
    const auto* moved = std::get_if<Moved>(&fact->change);
    if (moved != nullptr && outcome_of(moved->step))
      errors[moved->wake] = moved->step == Step::kSent ? "" : moved->detail;
  });
  if (row.marks.size() > kMarks) row.marks.erase(row.marks.begin(), row.marks.end() - kMarks);
  for (Line& line : row.lines) {
    if (line.ending.wake) line.wake_error = readable_form(request.secrets->mask(errors[*line.ending.wake]));
  }
}

void make_readable(EndingDetails& details, bool is_whole) {
  for (std::string* text : {&details.team, &details.title, &details.directory, &details.group})
    *text = readable_form(is_whole ? *text : shorten(*text, kCharactersInRow));
  if (!is_whole) std::tie(details.data, details.output) = std::tuple(json::Raw{}, std::nullopt);
  if (!details.data.text.empty()) details.data.text = json::quote(printable(details.data.text));
  if (auto& output = details.output) {
    for (std::string* text : {&output->stdout, &output->stderr, &output->log}) *text = readable_form(*text);
  }
}

void make_readable(OpenEnding& ending, bool is_whole) {
  make_readable(static_cast<EndingDetails&>(ending), is_whole);
  // Colour codes go first, so that the cut cannot fall within one.
  ending.reason = readable_form(ending.reason);
  if (!is_whole) ending.reason = shorten(ending.reason, kCharactersInRow);
  ending.report = is_whole && ending.report ? std::optional(readable_form(*ending.report)) : std::nullopt;
}

// The line for the task's own state.
Line line_of(const Status& status) {
  OpenEnding ending{status, status.attempt, status.state, status.reason};
  ending.position = status.position;
  ending.time = status.time;
  ending.pickup = status.open_count > 0 ? Pickup::kNone : status.pickup;
  ending.machine = status.machine;
  return {std::move(ending)};
}

// For an ending that is closed, and is not the task's latest.
std::optional<Line> closed_line_at(PageRequest& request, Position position) {
  const auto fact = to_fact(Record(line_at(request.log, position, ArchiveUse::kOptional)));
  const auto* ended = fact ? std::get_if<Ended>(&fact->change) : nullptr;
  if (ended == nullptr || !has_ended(ended->state)) return std::nullopt;
  OpenEnding ending{{}, ended->attempt, ended->state, request.secrets->mask(ended->reason)};
  ending.position = position;
  ending.time = fact->time;
  ending.pickup = Pickup::kNone;
  return Line{std::move(ending)};
}

// The worst and the newest of those that are selected and of all, and then the oldest that are selected.
std::set<Position> positions_to_show(std::span<const OpenItem> open) {
  const auto badness = [](const OpenItem& item) {
    const bool is_grave = item.state == TaskState::kFailed || item.state == TaskState::kDied;
    return is_grave ? 2 : item.state != TaskState::kDone ? 1 : 0;
  };
  std::vector<OpenItem> selected;
  std::ranges::copy_if(open, std::back_inserter(selected), &OpenItem::is_selected);
  std::set<Position> shown;
  for (const std::span<const OpenItem> some : {std::span<const OpenItem>(selected), open}) {
    if (!some.empty()) shown.insert({std::ranges::max(some, {}, badness).position, some.back().position});
  }
  for (const OpenItem& item : selected) {
    if (shown.size() < kLinesInRow) shown.insert(item.position);
  }
  return shown;
}

BoardRow all_selected(const Status& status) {
  BoardRow found{status.position};
  for (const OpenEnding& ending : status.open) found.open.push_back({ending.position, ending.state, true});
  std::ranges::sort(found.open, {}, &OpenItem::position);
  return found;
}

Row row_of(PageRequest& request, Status status, const BoardRow& found, const When& when, bool is_whole) {
  const std::set<Position> shown = positions_to_show(found.open);
  Row row;
  for (const OpenItem& item : found.open) {
    if (item.is_selected) row.selected.push_back(item.position);
    if (item.is_selected && item.state != TaskState::kDone) row.failures.push_back(item.position);
    if (!is_whole && !shown.contains(item.position)) continue;
    const auto ending = std::ranges::find(status.open, item.position, &OpenEnding::position);
    if (ending != status.open.end()) row.lines.push_back({*ending, /*is_open=*/true, item.is_selected});
  }
  const auto unselected = static_cast<std::size_t>(std::ranges::count(row.lines, false, &Line::is_selected));
  row.others =
      status.open_count - std::min<std::uint64_t>(status.open_count, row.selected.size() + unselected);
  const auto is_open = [&](Position position) {
    return std::ranges::count(status.open, position, &OpenEnding::position) > 0;
  };
  if (found.match != status.position &&
      std::ranges::count(found.open, found.match, &OpenItem::position) == 0) {
    if (auto line = closed_line_at(request, found.match)) row.lines.push_back(std::move(*line));
  }
  const bool is_reopened = std::ranges::any_of(row.lines, [&](const Line& line) {
    const OpenEnding& ending = line.ending;
    return ending.reopened && std::tie(ending.attempt, ending.state, ending.reason) ==
                                  std::tie(status.attempt, status.state, status.reason);
  });
  if (!is_open(status.position) && !is_reopened) row.lines.push_back(line_of(status));
  std::ranges::sort(row.lines, {}, [](const Line& line) { return line.ending.position; });
  for (Line& line : row.lines) make_readable(line.ending, is_whole);

  status.open.clear();
  status.reason.clear();
  std::tie(status.data, status.output) = std::tuple(json::Raw{}, std::nullopt);
  make_readable(status, is_whole);
  row.status = std::move(status);
  add_from_stream(request, row, when);
  return row;
}

// The owner's own answer, so that the page and `status` agree.
std::vector<Status> statuses_of(PageRequest& request, StatusQuery query) {
  try {
    return ask_status(request.owner, query).tasks;
  } catch (const Error& error) {
    if (error.code() != Code::kInvalid) throw;
  }
  // Their texts together are over the limit of one answer.
  std::vector<Status> statuses;
  for (const std::string& task : std::exchange(query.tasks, {})) {
    query.tasks = {task};
    std::ranges::move(ask_status(request.owner, query).tasks, std::back_inserter(statuses));
  }
  return statuses;
}

}  // namespace

std::vector<Row> rows_of(PageRequest& request, std::span<const BoardRow> found, const When& when) {
  if (found.empty()) return {};
  StatusQuery query{.as_of = when.is_past ? std::optional(when.position) : std::nullopt,
                    .endings = kLinesInRow};
  for (const BoardRow& row : found)
    query.tasks.push_back(Record(line_at(request.log, row.match, ArchiveUse::kNone)).stream());
  std::vector<Status> statuses = statuses_of(request, query);
  std::vector<Row> rows;
  for (std::size_t index = 0; index < found.size(); ++index) {
    const auto status = std::ranges::find(statuses, query.tasks[index], &Status::task);
    if (status == statuses.end()) continue;
    const auto is_listed = [&](Position position) {
      return std::ranges::count(status->open, position, &OpenEnding::position) > 0;
    };
    // A filter may have selected an ending that lies amid a long backlog.
    if (!std::ranges::all_of(positions_to_show(found[index].open), is_listed))
      *status = ask_status(request.owner, {.tasks = {status->task}, .as_of = query.as_of}).tasks.at(0);
    rows.push_back(row_of(request, *status, found[index], when, /*is_whole=*/false));
  }
  return rows;
}

std::vector<Row> first_rows(PageRequest& request, std::uint32_t limit, const When& when) {
  std::vector<Row> rows;
  for (const Status& status :
       ask_status(request.owner, {.inbox = true, .limit = limit, .endings = kLinesInRow}).tasks)
    rows.push_back(row_of(request, status, all_selected(status), when, /*is_whole=*/false));
  return rows;
}

Row whole_row(PageRequest& request, const Status& status, const When& when) {
  return row_of(request, status, all_selected(status), when, /*is_whole=*/true);
}

}  // namespace donelog::ui
