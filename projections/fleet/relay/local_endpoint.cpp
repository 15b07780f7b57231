#include "projections/fleet/relay/local_endpoint.h"

#include <algorithm>
#include <bit>
#include <set>

#include <fmt/core.h>

#include "engine/base/pause.h"
#include "engine/json/codec.h"
#include "engine/log/own_source.h"
#include "projections/fleet/relay/admission.h"
#include "projections/fleet/relay/health.h"
#include "projections/fleet/relay/packing.h"

namespace donelog::relay {
namespace {

constexpr std::string_view kBookKey = "relay/book";
constexpr std::string_view kDue = "due";
constexpr std::string_view kLostSuffix = "/lost";
constexpr std::size_t kMostDue = 64;

struct Waypoint {
  Mark mark;
  Position seen{};  // Up to that message, the stream held every record through this.
};
BOOST_DESCRIBE_STRUCT(Waypoint, (), (mark, seen))

// This state is not synced. What a power cut takes back is read from the stream again before anything is
// published.
struct Book {
  std::vector<Waypoint> trail;  // Oldest first.
  Spans seen;                   // The records that are in the stream, or are not to go there.
  std::uint64_t pending = 0;
  std::uint64_t rewound_to = 0;
  Position head_at_rewind{};
  std::string version;  // Of the program that has tried every message which is parked.

  std::uint64_t place() const { return trail.empty() ? 0 : trail.back().mark.sequence; }
};
BOOST_DESCRIBE_STRUCT(Book, (), (trail, seen, pending, rewound_to, head_at_rewind, version))

Book load(StateStore& state) {
  const auto text = state.get(kBookKey);
  return text ? json::decode<Book>(json::View(*text)) : Book{.version = DONELOG_VERSION};
}

void save(StateStore& state, const Book& book, Changes changes, Durability durability = Durability::kLazy) {
  changes[std::string(kBookKey)] = json::encode(book);
  state.write(changes, durability);
}

// Keeps the oldest waypoint at each doubling of distance, so going back costs about twice what was lost.
void advance(Book& book, const Mark& mark) {
  if (mark.sequence <= book.place()) return;
  book.trail.push_back({mark, unbroken_through(book.seen)});
  const auto dropped = std::ranges::unique(book.trail, {}, [&](const Waypoint& waypoint) {
    return std::bit_width(mark.sequence - waypoint.mark.sequence);
  });
  book.trail.erase(dropped.begin(), dropped.end());
}

// A list is a cursor's parked entries, or the messages that are due. Its keys sort by position.
std::string keys_of(std::string_view list) {
  return fmt::format("{}{}/", kRelayKeys, list);
}

std::string key_of(std::string_view list, std::uint64_t position) {
  return fmt::format("{}{:020}", keys_of(list), position);
}

// Visits the entries from `from` on, until `visit` returns false.
void scan(StateStore& state, std::string_view list, std::uint64_t from,
          const std::function<bool(std::string_view key, Parked entry)>& visit) {
  state.scan(keys_of(list), key_of(list, from), [&](std::string_view key, std::string_view value) {
    return visit(key, json::decode<Parked>(json::View(value)));
  });
}

std::uint64_t count(StateStore& state, std::string_view list) {
  std::uint64_t entries = 0;
  state.scan(keys_of(list), "", [&](std::string_view, std::string_view) { return ++entries > 0; });
  return entries;
}

void erase_after(StateStore& state, std::string_view list, std::uint64_t after, Changes& changes,
                 std::string_view suffix = {}) {
  state.scan(keys_of(list), key_of(list, after + 1), [&](std::string_view key, std::string_view /*value*/) {
    if (key.ends_with(suffix)) changes[std::string(key)].reset();
    return true;
  });
}

// A page ends between two positions, since the next one is asked for by position.
std::vector<Parked> page_of(StateStore& state, std::string_view cursor, Position after, std::uint64_t limit) {
  std::vector<Parked> page;
  scan(state, cursor, number(after) + 1, [&](std::string_view /*key*/, Parked entry) {
    if (page.size() >= limit && (page.empty() || page.back().position != entry.position)) return false;
    page.push_back(std::move(entry));
    return true;
  });
  return page;
}

std::string encode_parked(Parked entry, Time now) {
  entry.failures = 1;
  entry.time = now;
  return json::encode(entry);
}

void check(const Spans& spans, Position head) {
  for (const Span& span : spans) {
    if (span.first == Position{} || span.first > span.last || span.last > head)
      throw Error(Code::kInvalid, "a span names records that the log does not hold");
  }
}

}  // namespace

LocalEndpoint::LocalEndpoint(LocalLog& log, StateStore& state, const Clock& clock, Neighbours neighbours)
    : log_(log), state_(state), clock_(clock), neighbours_(std::move(neighbours)) {}

std::vector<Mark> LocalEndpoint::trail() {
  const std::lock_guard lock(mutex_);
  if (!state_.get(kBookKey)) save(state_, load(state_), {});
  std::vector<Mark> marks;
  for (const Waypoint& waypoint : load(state_).trail) marks.push_back(waypoint.mark);
  std::ranges::reverse(marks);
  return marks;
}

void LocalEndpoint::rewind(std::uint64_t sequence) {
  const std::lock_guard lock(mutex_);
  Book book = load(state_);
  while (book.place() > sequence) book.trail.pop_back();
  const Position seen = book.trail.empty() ? Position{} : book.trail.back().seen;
  book.seen = seen == Position{} ? Spans{} : Spans{{Position{1}, seen}};
  book.pending = 0;
  book.rewound_to = book.place();
  book.head_at_rewind = log_.head();
  Changes changes;
  erase_after(state_, kOutCursor, number(seen), changes);
  erase_after(state_, kInCursor, book.place(), changes);
  erase_after(state_, kDue, book.place(), changes);
  save(state_, book, std::move(changes));
}

// Another version may have parked a newer machine's facts, which this one can read.
void LocalEndpoint::retry_after_upgrade() {
  if (has_checked_version_) return;
  if (load(state_).version != DONELOG_VERSION) {
    retry(kInCursor, {});
    const std::lock_guard lock(mutex_);
    Book book = load(state_);
    book.version = DONELOG_VERSION;
    save(state_, book, {});
  }
  has_checked_version_ = true;
}

OutboundBatch LocalEndpoint::take(std::uint64_t room) {
  retry_after_upgrade();
  const std::lock_guard lock(mutex_);
  if (bell_.stop_requested()) bell_ = {};
  Book book = load(state_);
  const Position head = log_.head();
  Packed packed =
      pack(log_, complement(book.seen, head), std::min(room, kMaxBatchBytes), *neighbours_.secrets());
  OutboundBatch batch{{std::move(packed.events)}, std::move(packed.spans), head};
  if (!batch.spans.empty() && batch.spans.front().first <= book.head_at_rewind)
    batch.refills = book.rewound_to;
  scan(state_, kDue, 0, [&](std::string_view /*key*/, const Parked& entry) {
    batch.due.push_back(number(entry.position));
    return batch.due.size() < kMostDue;
  });
  if (packed.passed.empty() && packed.parked.empty()) return batch;

  Changes changes;
  for (const Parked& entry : packed.parked)
    changes[key_of(kOutCursor, number(entry.position))] = encode_parked(entry, clock_.now());
  unite(book.seen, packed.passed);
  save(state_, book, std::move(changes));
  batch.parked = packed.parked.size();
  return batch;
}

Received LocalEndpoint::receive(const InboundBatch& arrivals) {
  const std::lock_guard lock(mutex_);
  Book book = load(state_);
  if (arrivals.after > book.place())
    throw Error(Code::kConflict, "the store has not read the messages before these");
  for (const InboundMessage& message : arrivals.messages) check(message.own, log_.head());

  const auto secrets = neighbours_.secrets();
  Admitted admitted = admit(log_, arrivals.messages, *secrets, neighbours_.heard_as_own);
  Received received{admitted.added, admitted.refused.size()};
  Changes changes;
  std::uint64_t index = 0;
  for (std::size_t i = 0; i < admitted.refused.size(); ++i) {
    const Parked& entry = admitted.refused[i];
    index = i > 0 && admitted.refused[i - 1].position == entry.position ? index + 1 : 0;
    changes[fmt::format("{}/{:010}", key_of(kInCursor, number(entry.position)), index)] =
        encode_parked(entry, clock_.now());
  }
  for (const InboundMessage& message : arrivals.messages) {
    const std::uint64_t sequence = message.mark.sequence;
    admitted.present.insert(admitted.present.end(), message.own.begin(), message.own.end());
    if (!arrivals.after) changes[key_of(kDue, sequence)].reset();
    if (message.refills) {
      // The relay has noticed that the stream lost messages, and is publishing them again.
      const std::string from = key_of(kInCursor, *message.refills + 1);
      std::erase_if(changes, [&](const auto& c) { return c.first > from && c.first.ends_with(kLostSuffix); });
      erase_after(state_, kInCursor, *message.refills, changes, kLostSuffix);
    }
    if (message.fault.empty()) continue;
    changes[key_of(kInCursor, sequence).append(message.is_lost ? kLostSuffix : "")] =
        encode_parked({.position = Position{sequence}, .error = secrets->mask(message.fault)}, clock_.now());
    ++received.parked;
  }
  unite(admitted.present, {});
  tell_of_own(admitted.present);
  unite(book.seen, admitted.present);
  if (arrivals.after && !arrivals.messages.empty()) {
    advance(book, arrivals.messages.back().mark);
    book.pending = arrivals.pending;
  }
  save(state_, book, std::move(changes));
  return received;
}

void LocalEndpoint::tell_of_own(const Spans& read) {
  const std::string own = own_source(log_.id());
  for (const Span& span : read) {
    const Query query{
        .filter = {.types = {"fleet.*"}}, .from = span.first, .to = span.last, .archive = ArchiveUse::kNone};
    for_each_record(log_, query, [&](const Record& record) {
      const json::View event = record.event();
      if (event["source"].string() == own) neighbours_.caught_up({own, event["id"].string()});
    });
  }
}

bool LocalEndpoint::wait(std::optional<Position> head, Duration timeout, std::stop_token stop) {
  if (!head) {
    pause_for(timeout, stop);
    return false;
  }
  retry_after_upgrade();  // A relay that outlives an upgrade of its owner is waiting here.
  const std::stop_token bell = [&] {
    const std::lock_guard lock(mutex_);
    return bell_.get_token();
  }();
  std::stop_source either;
  const std::stop_callback on_stop(stop, [&] { either.request_stop(); });
  const std::stop_callback on_bell(bell, [&] { either.request_stop(); });
  return log_.wait({}, *head, timeout, either.get_token()) || bell.stop_requested();
}

std::vector<BuiltIn> LocalEndpoint::cursors(const std::string& directory) {
  std::vector<BuiltIn> both;
  for (const std::string_view name : {kOutCursor, kInCursor}) {
    both.push_back({
        .name = std::string(name),
        .status =
            [=, this] {
              CursorStatus found = status(name);
              found.connection = name_of(relay_health(directory).link);
              return found;
            },
        .parked = [=, this](Position after,
                            std::uint64_t limit) { return page_of(state_, name, after, limit); },
        .retry = [=, this](const std::vector<Position>& positions) { return retry(name, positions); },
        .dismiss = [=, this] { state_.erase_all(keys_of(name)); },
        .is_listed = [this] { return state_.get(kBookKey).has_value(); },
    });
  }
  return both;
}

CursorStatus LocalEndpoint::status(std::string_view cursor) {
  const std::lock_guard lock(mutex_);
  const Book book = load(state_);
  const std::uint64_t parked = count(state_, cursor);
  if (cursor == kInCursor)
    return {.position = Position{book.place()}, .lag = book.pending + count(state_, kDue), .parked = parked};
  return {.position = unbroken_through(book.seen),
          .lag = size_of(complement(book.seen, log_.head())),
          .parked = parked};
}

std::uint64_t LocalEndpoint::retry(std::string_view cursor, const std::vector<Position>& positions) {
  const std::lock_guard lock(mutex_);
  const std::set<Position> wanted(positions.begin(), positions.end());
  std::set<Position> found;
  Changes changes;
  scan(state_, cursor, 0, [&](std::string_view key, const Parked& entry) {
    if (!wanted.empty() && !wanted.contains(entry.position)) return true;
    found.insert(entry.position);
    changes[std::string(key)].reset();
    return true;
  });
  for (const Position position : wanted) {
    if (!found.contains(position)) throw not_parked(std::string(cursor), position);
  }
  const std::uint64_t entries = changes.size();
  if (entries == 0) return 0;

  Book book = load(state_);
  if (cursor == kInCursor) {
    for (const Position sequence : found)
      changes[key_of(kDue, number(sequence))] = json::encode(Parked{.position = sequence});
  } else {
    const Position head = log_.head();
    Spans unseen = complement(book.seen, head);
    for (const Position position : found) unseen.push_back({position, position});
    unite(unseen, {});
    book.seen = complement(unseen, head);
    for (Waypoint& waypoint : book.trail) waypoint.seen = std::min(waypoint.seen, *found.begin() - 1);
  }
  save(state_, book, std::move(changes), Durability::kSynced);
  bell_.request_stop();
  return entries;
}

}  // namespace donelog::relay
