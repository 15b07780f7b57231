#include "projections/tasks/model/fact.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog {

namespace {

constexpr std::string_view kTypePrefix = "task.";
constexpr std::size_t kQuarantineType = 7;
constexpr std::size_t kCancelledType = 8;
constexpr std::size_t kReopenedType = 9;
// From the type of a step to that of the same step in an escalation.
constexpr std::size_t kEscalationOffset = Moved::kReserved - number(Step::kBuilt);

// One for each `TaskState`. Version 0.1.0 took them from the digest of a sentence, so they can never change.
constexpr auto kUnprovenMarks = std::to_array<std::string_view>(
    {"31c57fbd1f565207", "31d41158ed90e796", "11229936e1886f21", "17813f8922dfa6e1", "cd1af77b71facc14",
     "2def1a2b12dc4fe7", "ae3411247e082369"});

// Each pair below maps a change to its stored form, and back. `type` is an index into its `kTypes`.
struct Stored {
  std::size_t type = 0;
  std::string data;
};

template <class T>
Stored store(const T& change) {
  static_assert(T::kTypes.size() == 1, "a change with several types needs a `store` and a `load` of its own");
  // Readers of a result count on all of the envelope's fields.
  return {0,
          json::encode(change, std::is_same_v<T, ResultWritten> ? json::Empty::kKeep : json::Empty::kOmit)};
}

template <class T>
void load(T& /*change*/, std::size_t /*type*/) {}

Stored store(const Started& started) {
  return {started.is_expected ? 1U : 0U, json::encode(started, json::Empty::kOmit)};
}

void load(Started& started, std::size_t type) {
  started.is_expected = type == 1;
}

// The members of `Ended` that readers count on, even where they are empty.
constexpr auto kAlwaysInEnded =
    std::to_array<std::string_view>({"reason", "report", "sha256", "reason_digest", "file", "start"});

Stored store(const Ended& ended) {
  auto type = static_cast<std::size_t>(ended.state);
  if (ended.state == TaskState::kCancelled) type = kCancelledType;
  if (ended.occasion == Occasion::kQuarantine) type = kQuarantineType;
  if (ended.reopens) type = kReopenedType;
  json::Object data;
  boost::mp11::mp_for_each<json::detail::MembersOf<Ended>>([&](auto member) {
    if (!json::detail::is_empty(ended.*member.pointer) || std::ranges::count(kAlwaysInEnded, member.name) > 0)
      data.add(member.name, ended.*member.pointer);
  });
  return {type, data.text()};
}

void load(Ended& ended, std::size_t type) {
  ended.state = type == kQuarantineType ? TaskState::kUnknown : static_cast<TaskState>(type);
  if (type == kCancelledType) ended.state = TaskState::kCancelled;
  if (type == kQuarantineType) ended.occasion = Occasion::kQuarantine;
  if (ended.state == TaskState::kRunning) ended.occasion = Occasion::kAlert;
  if (type == kReopenedType) {
    if (!ended.reopens) throw Error(Code::kInvalid, "it names no ending to reopen");
    ended.state = ended.reopens->state;
    ended.occasion = Occasion::kReopening;
  }
  if (ended.state == TaskState::kRunning && !ended.alert) ended.alert = Alert::kOverdue;
  const auto* mark = std::ranges::find(kUnprovenMarks, ended.reason_digest);
  if (ended.state == TaskState::kUnknown && ended.file && mark != kUnprovenMarks.end())
    ended.unproven = static_cast<TaskState>(mark - kUnprovenMarks.begin());
}

Stored store(Moved moved) {
  moved.reminder = moved.reminder || moved.waives_reminder;
  return {number(moved.step) + (moved.escalation ? kEscalationOffset : 0),
          json::encode(moved, json::Empty::kOmit)};
}

void load(Moved& moved, std::size_t type) {
  moved.escalation = type >= Moved::kReserved;
  moved.step = static_cast<Step>(moved.escalation ? type - kEscalationOffset : type);
  if (moved.collector.empty() && is_of_a_try(moved)) moved.collector = kDefaultCollector;
  if (moved.step == Step::kCalledOff || moved.wake.empty())
    moved.waives_reminder = std::exchange(moved.reminder, false);
}

// Calls `visit` with an empty change of the kind that has this type, if any, and the type's index.
template <class Visit>
void with_kind_of(std::string_view type, const Visit& visit) {
  if (!type.starts_with(kTypePrefix)) return;
  type.remove_prefix(kTypePrefix.size());
  boost::mp11::mp_for_each<boost::mp11::mp_transform<std::type_identity, Change>>(
      [&]<class T>(std::type_identity<T> /*kind*/) {
        const auto found = std::ranges::find(T::kTypes, type);
        if (found != T::kTypes.end()) visit(T{}, static_cast<std::size_t>(found - T::kTypes.begin()));
      });
}

}  // namespace

Moved moved_by(const Transition& transition, std::string detail) {
  return {.step = transition.step, .pickup = transition.to.value_or(Pickup{}), .detail = std::move(detail)};
}

std::string_view unproven_mark(TaskState state) {
  return kUnprovenMarks.at(static_cast<std::size_t>(state));
}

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

bool is_of_a_try(const Moved& moved) {
  return !moved.wake.empty() && (moved.step == Step::kBuilt || outcome_of(moved.step));
}

bool edit_free_text(Fact& fact, const std::function<void(std::string&)>& edit) {
  std::vector<std::string*> texts;
  bool has_text = false;
  if (auto* result = std::get_if<ResultWritten>(&fact.change)) {
    texts = {&result->reason};
    if (result->report_path) texts.push_back(&*result->report_path);
    has_text = !std::exchange(result->data, {}).text.empty();
  } else if (auto* ended = std::get_if<Ended>(&fact.change)) {
    texts = {&ended->reason, &ended->directory};
    if (ended->report) texts.push_back(&*ended->report);
    if (auto& output = ended->output)
      texts.insert(texts.end(), {&output->stdout, &output->stderr, &output->log});
  } else if (auto* started = std::get_if<Started>(&fact.change)) {
    texts = {&started->title, &started->directory};
  } else if (auto* moved = std::get_if<Moved>(&fact.change)) {
    texts = {&moved->note};
  }
  for (std::string* text : texts) {
    if (text->empty()) continue;
    has_text = true;
    edit(*text);
  }
  return has_text;
}

void erase_digests(Fact& fact) {
  std::visit(
      [](auto& change) {
        const auto erase = [](std::string& digest) {
          if (!digest.empty() && std::ranges::count(kUnprovenMarks, digest) == 0) digest = kErasedDigest;
        };
        if constexpr (requires { change.sha256; }) erase(change.sha256);
        if constexpr (requires { change.reason_digest; }) erase(change.reason_digest);
      },
      fact.change);
}

Event to_event(const Fact& fact) {
  Draft draft{.id = fact.ref.id,
              .source = fact.ref.source,
              .subject = fact.task,
              .time = fact.time,
              .extensions = {json::Object().add(kClockAttribute, fact.clock).text()}};
  std::visit(
      [&]<class T>(const T& change) {
        Stored stored = store(change);
        draft.type = std::string(kTypePrefix).append(T::kTypes.at(stored.type));
        draft.data = {std::move(stored.data)};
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
    if (name == kClockAttribute) fact.clock = parse_number(value.text()).value_or(0);
    if (name == "data") data = value;
  }
  if (!fact.ref.source.starts_with(kOwnSourcePrefix)) return std::nullopt;
  bool is_known = false;
  try {
    with_kind_of(type, [&]<class T>(const T& /*kind*/, std::size_t index) {
      load(fact.change.emplace<T>(json::decode<T>(data)), index);
      is_known = true;
    });
  } catch (const Error& error) {
    // Skipping a task event that cannot be read could hide an ending.
    throw Error(
        Code::kDamaged,
        fmt::format("the task event at position {} cannot be read: {}", number(fact.position), error.what()),
        Remedy::kUpgrade);
  }
  return is_known ? std::optional(std::move(fact)) : std::nullopt;
}

void refuse_reserved(const Event& event) {
  const std::string& source = event.source();
  // A URN's scheme and namespace may be in any letter case.
  if (lower_case(std::string_view(source).substr(0, kOwnSourcePrefix.size())) == kOwnSourcePrefix) {
    throw Error(Code::kInvalid, fmt::format("the source {} is donelog's own", in_quotes(source)),
                "Use another source. To end a task, use `donelog finish`; to fill a store from an export, "
                "`donelog restore`.");
  }
  bool is_reserved = false;
  with_kind_of(event.type(), [&]<class T>(const T& /*kind*/, std::size_t index) {
    is_reserved = std::cmp_less(index, T::kReserved);
  });
  if (is_reserved) {
    throw Error(Code::kInvalid, fmt::format("the type {} is donelog's own", event.type()),
                "To end a task, use `donelog finish`. Give other events another type, or import them with "
                "--type-prefix.");
  }
}

}  // namespace donelog
