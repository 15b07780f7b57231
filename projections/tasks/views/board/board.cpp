#include "projections/tasks/views/board/board.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/proof/redaction.h"
#include "projections/secrets/secrets.h"
#include "projections/tasks/views/board/search_text.h"
#include "projections/tasks/views/notes.h"
#include "projections/tasks/views/task_list.h"

namespace donelog {
namespace {

constexpr std::size_t kMarksShown = 100;
constexpr std::size_t kTeamsListed = 200;
constexpr std::size_t kSearchedCharacters = 1000;

// What the filters and the order need to know of a task.
struct Traits {
  Position moved{};  // Of its latest start or ending.
  Position oldest_open{};
  std::uint32_t team = 0;  // Its index among the teams.
  TaskState state{};
  std::uint8_t section = 0;      // Of the inbox.
  std::uint8_t open_states = 0;  // A bit for each. None means that it is not in the inbox.
  bool is_stuck = false;
  bool is_running = false;
  bool is_archived = false;
  bool operator==(const Traits&) const = default;
};

// A task's traits, and the record from which they hold.
struct TraitsSince {
  Position position{};
  Traits traits;
};

struct Reason {
  Position position{};
  std::string text;  // In search form.
};

struct Entry {
  std::vector<TraitsSince> trait_history;
  std::string name;  // Its id, in search form.
  std::vector<Reason> reasons;
  std::vector<TimelineMark> marks;
  Task task;
  std::unique_ptr<ScratchState> backlog;  // Only while the task has one.
};

struct Team {
  std::string name;
  std::string text;  // In search form.
  Position position{};
};

struct Match {
  InboxPlace place;  // Outside the inbox, only an order.
  const Entry* entry;
};

constexpr std::uint8_t bit_of(TaskState state) {
  return static_cast<std::uint8_t>(1U << static_cast<unsigned>(state));
}

// The items that were recorded through `as_of`.
template <class T>
std::span<const T> through(const std::vector<T>& items, Position as_of) {
  if (items.empty() || items.back().position <= as_of) return items;
  return {items.begin(), std::ranges::upper_bound(items, as_of, {}, &T::position)};
}

std::optional<TimelineMark> mark_of(const Fact& fact) {
  const auto mark = [&](MarkKind kind, Attempt attempt = {}, TaskState state = TaskState::kRunning) {
    return TimelineMark{kind, fact.position, fact.time, attempt, state};
  };
  if (const auto* started = std::get_if<Started>(&fact.change); started != nullptr && !started->is_expected)
    return mark(MarkKind::kStarted, started->attempt);
  if (const auto* ended = std::get_if<Ended>(&fact.change); ended != nullptr && !ended->reopens) {
    if (ended->occasion == Occasion::kEnding) return mark(MarkKind::kEnded, ended->attempt, ended->state);
    return mark(ended->occasion == Occasion::kAlert ? MarkKind::kOverdue : MarkKind::kQuarantined,
                ended->attempt, ended->state);
  }
  if (const auto* moved = std::get_if<Moved>(&fact.change)) {
    if (moved->step == Step::kSent) return mark(MarkKind::kWakeSent);
    if (moved->step == Step::kFailed) return mark(MarkKind::kWakeFailed);
    if (moved->step == Step::kUncertain) return mark(MarkKind::kWakeUncertain);
    if (moved->step == Step::kAcked) return mark(MarkKind::kAcked);
  }
  return std::nullopt;
}

std::string_view reason_of(const Fact& fact) {
  if (const auto* ended = std::get_if<Ended>(&fact.change)) return ended->reason;
  // Any other result is followed by an ending with the same reason.
  const auto* result = std::get_if<ResultWritten>(&fact.change);
  return result != nullptr && result->repeats ? std::string_view(result->reason) : std::string_view();
}

bool is_in(Scope scope, const Traits& traits) {
  switch (scope) {
    case Scope::kInbox:
      return traits.open_states != 0;
    case Scope::kFailures:
      return (traits.open_states & ~bit_of(TaskState::kDone)) != 0;
    case Scope::kStuck:
      return traits.is_stuck;
    case Scope::kRunning:
      return traits.is_running;
    case Scope::kAll:
      break;
  }
  return true;
}

constexpr bool is_of_inbox(Scope scope) {
  return scope == Scope::kInbox || scope == Scope::kFailures || scope == Scope::kStuck;
}

void count(BoardTotals& totals, const Traits& traits) {
  totals.inbox += is_in(Scope::kInbox, traits) ? 1 : 0;
  totals.failures += is_in(Scope::kFailures, traits) ? 1 : 0;
  totals.stuck += is_in(Scope::kStuck, traits) ? 1 : 0;
  totals.running += is_in(Scope::kRunning, traits) ? 1 : 0;
  ++totals.all;
}

bool has_state(const Traits& traits, const BoardQuery& query) {
  return !query.state || traits.state == query.state ||
         (query.state == TaskState::kRunning && traits.is_running) ||
         (is_of_inbox(query.scope) && (traits.open_states & bit_of(*query.state)) != 0);
}

bool has_word(const Entry& entry, const Team& team, std::string_view word, Position as_of) {
  const auto holds = [word](const std::string& text) { return text.find(word) != std::string::npos; };
  return holds(entry.name) || holds(team.text) ||
         std::ranges::any_of(through(entry.reasons, as_of), holds, &Reason::text);
}

BoardRow row_of(const Entry& entry, Position as_of) {
  const std::span<const TimelineMark> marks = through(entry.marks, as_of);
  const std::span<const TimelineMark> newest = marks.last(std::min(marks.size(), kMarksShown));
  return {entry.task.id, {newest.begin(), newest.end()}};
}

}  // namespace

struct Board::Parts {
  std::uint32_t team_of(const Task& task, Position position, const Secrets& secrets) {
    const std::string name = secrets.mask(task.team());
    const auto [known, is_new] = team_numbers.try_emplace(name, teams.size());
    if (is_new) teams.push_back({name, search_form(name), position});
    return known->second;
  }

  void add(const Fact& fact, const Secrets& secrets) {
    Entry*& known = by_id[fact.task];
    if (known == nullptr) known = &entries.emplace_back(Entry{.name = search_form(fact.task)});
    Entry& entry = *known;
    if (!entry.backlog) entry.backlog = std::make_unique<ScratchState>();
    apply_fact(**entry.backlog, entry.task, fact);
    if (entry.task.backlog.empty()) entry.backlog.reset();
    if (const std::string_view reason = reason_of(fact); !reason.empty())
      entry.reasons.push_back(
          {fact.position, search_form(shorten(secrets.mask(reason), kSearchedCharacters))});
    const std::optional<TimelineMark> mark = mark_of(fact);
    if (mark) entry.marks.push_back(*mark);
    if (!entry.task.exists()) return;

    const bool has_moved = entry.trait_history.empty() || (mark && mark->attempt != Attempt{});
    const InboxPlace place = InboxPlace::of(entry.task).value_or(InboxPlace{});
    Traits traits{has_moved ? fact.position : entry.trait_history.back().traits.moved, place.position,
                  team_of(entry.task, fact.position, secrets), entry.task.state(),
                  static_cast<std::uint8_t>(place.section)};
    traits.is_running = entry.task.is_running();
    for (const EndingGroup& group : entry.task.open_groups()) {
      traits.open_states |= bit_of(group.state);
      traits.is_stuck |= is_stuck(group.pickup);
    }
    if (entry.trait_history.empty() || traits != entry.trait_history.back().traits)
      entry.trait_history.push_back({fact.position, traits});
  }

  void unlist(const std::string& task, Position position) {
    const auto known = by_id.find(task);
    if (known == by_id.end() || !known->second->task.exists() || known->second->task.is_active()) return;
    std::vector<TraitsSince>& history = known->second->trait_history;
    history.push_back({position, history.back().traits});
    history.back().traits.is_archived = true;
  }

  void forget(const Redaction& redaction) {
    for (Entry& entry : entries) {
      std::erase_if(entry.reasons, [&](const Reason& reason) {
        return std::ranges::count(redaction.stubs, reason.position, &Voucher::position) > 0;
      });
    }
  }

  std::vector<Match> matches(const BoardQuery& query, BoardTotals& totals) const {
    const std::string text = search_form(query.text);
    std::vector<std::string_view> words = split(text, ' ');
    std::erase(words, "");
    std::vector<Match> found;
    for (const Entry& entry : entries) {
      const std::span<const TraitsSince> trait_history = through(entry.trait_history, query.as_of);
      if (trait_history.empty()) continue;
      const Traits& traits = trait_history.back().traits;
      if (traits.is_archived) continue;
      count(totals, traits);
      const Team& team = teams[traits.team];
      const auto is_there = [&](std::string_view word) { return has_word(entry, team, word, query.as_of); };
      if (!is_in(query.scope, traits) || !has_state(traits, query) ||
          (!query.team.empty() && team.name != query.team) || !std::ranges::all_of(words, is_there)) {
        continue;
      }
      found.push_back({is_of_inbox(query.scope) ? InboxPlace{traits.section, traits.oldest_open}
                                                : InboxPlace{0, kLastPosition - number(traits.moved)},
                       &entry});
    }
    return found;
  }

  std::deque<Entry> entries;
  std::unordered_map<std::string, Entry*> by_id;
  std::vector<Team> teams{{}};  // The first stands for none.
  std::unordered_map<std::string, std::uint32_t> team_numbers{{"", 0}};
};

Board::Board() : parts_(std::make_unique<Parts>()) {}

Board::~Board() = default;

Filter Board::filter() {
  return with_notes(task_events());
}

void Board::add(const Record& record, const Secrets& secrets) {
  if (auto fact = to_fact(record)) {
    fact->time = std::min(fact->time, record.recorded());  // The clock may have been ahead.
    parts_->add(*fact, secrets);
  } else if (is_redaction(record)) {
    parts_->forget(json::decode<Redaction>(record.event()["data"]));
  } else {
    for (const TaskNote& note : notes_in(record)) parts_->unlist(note.task, record.position());
  }
}

BoardPage Board::find(const BoardQuery& query) const {
  BoardPage page;
  std::vector<Match> found = parts_->matches(query, page.totals);
  page.matches = found.size();
  const std::uint64_t limit = std::max<std::uint64_t>(query.limit, 1);
  page.offset = found.empty() ? 0 : std::min(query.offset, (page.matches - 1) / limit * limit);
  const auto first = found.begin() + static_cast<std::ptrdiff_t>(page.offset);
  const auto last = first + static_cast<std::ptrdiff_t>(std::min(limit, page.matches - page.offset));
  std::ranges::nth_element(found, last, {}, &Match::place);
  std::ranges::nth_element(found.begin(), first, last, {}, &Match::place);
  std::ranges::sort(first, last, {}, &Match::place);
  for (const Match& match : std::span(first, last)) page.rows.push_back(row_of(*match.entry, query.as_of));

  const std::span<const Team> teams = through(parts_->teams, query.as_of).subspan(1);
  for (const Team& team : teams.first(std::min(teams.size(), kTeamsListed))) page.teams.push_back(team.name);
  std::ranges::sort(page.teams);
  return page;
}

}  // namespace donelog
