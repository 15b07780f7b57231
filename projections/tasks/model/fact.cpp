#include "projections/tasks/model/fact.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"

namespace donelog {

BOOST_DESCRIBE_STRUCT(ResultWritten, (),
                      (task_id, terminal_state, result_path, report_path, callback_schedule_created,
                       pickup_required, callback_context, reason, ts, attempt, sha256, reason_digest, repeats,
                       data))
BOOST_DESCRIBE_STRUCT(Started, (), (attempt, team, schedule_id, process, deadline, wake, chain))
BOOST_DESCRIBE_STRUCT(DeadlineMoved, (), (attempt, deadline, start))
BOOST_DESCRIBE_STRUCT(Attached, (), (attempt, process, start))
BOOST_DESCRIBE_STRUCT(FileRead, (), (name, sha256, modified, kind, outcome))
BOOST_DESCRIBE_STRUCT(Ended, (),
                      (attempt, reason, report, pickup, callback_context, sha256, reason_digest, file, start))
BOOST_DESCRIBE_STRUCT(Moved, (),
                      (endings, pickup, wake, reminder, failures, retry_at, detail, receipt, wakes_per_hour,
                       term, replaces, suspect))

namespace {

constexpr std::string_view kTypePrefix = "task.";
constexpr std::string_view kOverdue = "overdue";
constexpr std::string_view kQuarantined = "quarantined";
constexpr auto kStepTypes = std::to_array<std::string_view>(
    {"pickup_held", "wake_built", "wake_sent", "wake_failed", "wake_uncertain", "requeued", "acked"});

std::string_view type_of(const ResultWritten& /*change*/) {
  return "result_written";
}
std::string_view type_of(const Started& /*change*/) {
  return "started";
}
std::string_view type_of(const DeadlineMoved& /*change*/) {
  return "deadline_moved";
}
std::string_view type_of(const Attached& /*change*/) {
  return "attached";
}
std::string_view type_of(const FileRead& /*change*/) {
  return "file_read";
}
std::string_view type_of(const Ended& ended) {
  if (ended.occasion != Occasion::kEnding)
    return ended.occasion == Occasion::kOverdue ? kOverdue : kQuarantined;
  return name_of(ended.state);
}
std::string_view type_of(const Moved& moved) {
  return kStepTypes.at(static_cast<std::size_t>(moved.step));
}

std::optional<Change> to_change(std::string_view type, json::View data) {
  if (const auto state = from_name<TaskState>(type); state && state != TaskState::kRunning) {
    auto ended = json::decode<Ended>(data);
    ended.state = *state;
    return ended;
  }
  if (type == kOverdue || type == kQuarantined) {
    auto alert = json::decode<Ended>(data);
    alert.occasion = type == kOverdue ? Occasion::kOverdue : Occasion::kQuarantine;
    alert.state = type == kOverdue ? TaskState::kRunning : TaskState::kUnknown;
    return alert;
  }
  if (const auto* step = std::ranges::find(kStepTypes, type); step != kStepTypes.end()) {
    auto moved = json::decode<Moved>(data);
    moved.step = static_cast<Step>(step - kStepTypes.begin());
    return moved;
  }
  if (type == type_of(ResultWritten{})) return json::decode<ResultWritten>(data);
  if (type == type_of(Started{})) return json::decode<Started>(data);
  if (type == type_of(DeadlineMoved{})) return json::decode<DeadlineMoved>(data);
  if (type == type_of(Attached{})) return json::decode<Attached>(data);
  if (type == type_of(FileRead{})) return json::decode<FileRead>(data);
  return std::nullopt;
}

}  // namespace

std::string writer_of(const Ref& ref) {
  // The request's own id, which comes before the last dot, may hold anything.
  const std::size_t mark = ref.id.find(kEpochMark, ref.id.rfind('.'));
  return mark == std::string::npos ? ref.source : ref.source + ref.id.substr(mark);
}

std::string_view source_of(std::string_view writer) {
  return writer.substr(0, writer.find(kEpochMark));
}

Time time_of(const Change& change, const Fact* before, Time now) {
  if (const auto* result = std::get_if<ResultWritten>(&change)) return result->ts;
  const auto* ended = std::get_if<Ended>(&change);
  return ended != nullptr && ended->occasion == Occasion::kEnding && before != nullptr ? before->time : now;
}

std::span<const Ref> endings_cited_by(const Fact& fact) {
  if (const auto* moved = std::get_if<Moved>(&fact.change)) return moved->endings;
  const auto* result = std::get_if<ResultWritten>(&fact.change);
  return result != nullptr && result->repeats ? std::span(&*result->repeats, 1) : std::span<const Ref>();
}

std::vector<Moved> in_pieces(Moved moved) {
  // With the longest ids that makes about 250 kB, which a relay's message also holds.
  constexpr std::size_t kEndingsInAFact = 200;
  const auto piece_of = [](const auto& all, std::size_t from) {
    const auto at = [&](std::size_t index) {
      return all.begin() + static_cast<std::ptrdiff_t>(std::min(index, all.size()));
    };
    return std::vector(at(from), at(from + kEndingsInAFact));
  };
  const std::vector<Ref> endings = std::exchange(moved.endings, {});
  const std::vector<std::string> replaces = std::exchange(moved.replaces, {});
  std::vector<Moved> pieces;
  for (std::size_t from = 0; from == 0 || from < endings.size(); from += kEndingsInAFact) {
    Moved& piece = pieces.emplace_back(moved);
    piece.endings = piece_of(endings, from);
    piece.replaces = piece_of(replaces, from);
    moved.wakes_per_hour.reset();
  }
  return pieces;
}

Event to_event(const Fact& fact) {
  Draft draft{.id = fact.ref.id,
              .source = fact.ref.source,
              .subject = fact.task,
              .time = fact.time,
              .extensions = {fmt::format(R"({{"taskclock":{}}})", fact.clock)}};
  std::visit(
      [&]<class T>(const T& change) {
        draft.type = std::string(kTypePrefix).append(type_of(change));
        // Readers of a result count on all of the envelope's fields, and of an ending on its reason.
        constexpr bool kWhole = std::is_same_v<T, ResultWritten> || std::is_same_v<T, Ended>;
        draft.data = {json::encode(change, kWhole ? json::Empty::kKeep : json::Empty::kOmit)};
      },
      fact.change);
  return Event(draft);
}

std::optional<Fact> to_fact(const Record& record) {
  Fact fact{.position = record.position()};
  std::string type;
  json::View data;
  for (json::Items member(record.event()); member.next();) {
    const std::string_view name = member.name();
    const json::View value = member.value();
    if (name == "id") fact.ref.id = value.string();
    if (name == "source") fact.ref.source = value.string();
    if (name == "type") type = value.string();
    if (name == "subject") fact.task = value.string();
    if (name == "time") fact.time = parse_rfc3339(value.string()).value_or(Time{});
    if (name == "taskclock") fact.clock = parse_number(value.text()).value_or(0);
    if (name == "data") data = value;
  }
  if (!fact.ref.source.starts_with(kOwnSourcePrefix) || !type.starts_with(kTypePrefix)) return std::nullopt;
  try {
    auto change = to_change(std::string_view(type).substr(kTypePrefix.size()), data);
    if (!change) return std::nullopt;
    fact.change = std::move(*change);
  } catch (const Error& error) {
    // Passing over it could hide an ending.
    throw Error(
        Code::kDamaged,
        fmt::format("the task event at position {} cannot be read: {}", number(fact.position), error.what()),
        "If a newer donelog wrote it, upgrade this one.");
  }
  return fact;
}

}  // namespace donelog
