#include "engine/subscription/cursor.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog {

BOOST_DESCRIBE_STRUCT(Cursor::Header, (),
                      (id, serial, filter, frontier, parked, seen, skew, holder, lease, creator))

namespace {

constexpr std::size_t kDeliveryBytes = 512 * 1024;
constexpr Duration kLongestStated = 24h * 365 * 99;  // A longer duration could not be read back.
constexpr std::string_view kCursors = "cursor/";
constexpr std::string_view kHeld = "held/";
constexpr std::string_view kOwed = "owed/";
constexpr std::string_view kParked = "parked/";

struct Owed {
  Position position{};
  std::string stream;
  std::uint32_t failures = 0;
  Time due;
  bool is_put_off = false;
  std::optional<Parked> failure;
};
BOOST_DESCRIBE_STRUCT(Owed, (), (position, stream, failures, due, is_put_off, failure))

// The cause of a failure tends to come last.
std::string end_of(std::string_view error, std::size_t bytes) {
  return error.size() <= bytes ? repair_utf8(error) : "…" + repair_utf8(error.substr(error.size() - bytes));
}

Parked with_error(Parked failure, std::string_view error) {
  constexpr std::size_t kLineBytes = 1000;
  constexpr std::size_t kWholeBytes = 16 * 1024;
  failure.error = printable(end_of(trim(error), kLineBytes));
  failure.whole_error = end_of(trim(error), kWholeBytes);
  if (failure.whole_error == failure.error) failure.whole_error.clear();
  return failure;
}

// No name holds a tab, so this is the header's key and starts all the cursor's other keys.
std::string header_key(const std::string& name) {
  return std::string(kCursors).append(name).append(1, '\t');
}

template <class T>
T stored(std::string_view value) {
  try {
    return json::decode<T>(json::View(value));
  } catch (const Error& error) {
    throw Error(Code::kDamaged, std::string("a cursor cannot be read: ") + error.what());
  }
}

template <class T>
void sort_out(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

Filter normalised(Filter filter) {
  check_filter(filter);
  sort_out(filter.types);
  sort_out(filter.tags);
  for (Alternative& each : filter.query) {
    sort_out(each.types);
    sort_out(each.tags);
  }
  sort_out(filter.query);
  return filter;
}

// The frontier that makes `next` the next record. One past the head would skip records unseen.
Position frontier_before(Log& log, Position next) {
  const Position frontier = std::max(next, Position{1}) - 1;
  if (const Position head = log.head(); frontier > head) {
    throw Error(Code::kInvalid,
                fmt::format("position {} is past the end of the log, which has {}", number(next),
                            counted(number(head), "record")),
                fmt::format("The next record will be {}.", number(head) + 1));
  }
  return frontier;
}

Duration delay_after(std::uint32_t failures, Duration backoff) {
  if (backoff >= kLongestBackoff) return backoff;
  return std::min(backoff * (std::int64_t{1} << std::min(failures - 1, 30U)), kLongestBackoff);
}

// Gathers the lines of a delivery from those of the records that `wanted` picks.
template <class Wanted>
Position gather(Log& log, const Query& query, std::uint64_t limit, std::string& lines, Wanted wanted) {
  return log.read(query, [&](std::string_view page) {
    while (!page.empty() && limit > 0) {
      const std::string_view line = take_line(page);
      if (!wanted(line)) continue;
      lines.append(line).append(1, '\n');
      --limit;
    }
    return limit > 0 && lines.size() < kDeliveryBytes;
  });
}

}  // namespace

Cursor::Cursor(const Context& context, std::string name, Header header)
    : context_(context), name_(std::move(name)), header_(std::move(header)) {
  lease_end_ = std::max(context_.clock.now() + header_.skew, header_.seen) + header_.lease;
}

std::unique_ptr<Cursor> Cursor::load(const Context& context, const std::string& name) {
  const auto header = context.store.get(header_key(name));
  if (!header) return nullptr;
  std::unique_ptr<Cursor> cursor(new Cursor(context, name, stored<Header>(*header)));
  cursor->load_holds();
  cursor->load_claims();
  return cursor;
}

void Cursor::load_holds() {
  const std::string held = key(kHeld, "");
  context_.store.scan(held, {}, [&](std::string_view its_key, std::string_view value) {
    holds_[std::string(its_key.substr(held.size()))].after = stored<Position>(value);
    return true;
  });
  context_.store.scan(key(kOwed, ""), {}, [&](std::string_view /*key*/, std::string_view value) {
    const auto owed = stored<Owed>(value);
    holds_[owed.stream].owed[owed.position] = {
        owed.failures, owed.due, owed.is_put_off,
        owed.failure ? std::optional(owed.failure->time) : std::nullopt};
    return true;
  });
  for (auto hold = holds_.begin(); hold != holds_.end(); ++hold) {
    if (!hold->second.after) retried_.push_back(hold->first);
    schedule(hold);
  }
}

std::unique_ptr<Cursor> Cursor::create(const Context& context, const std::string& name,
                                       const Subscription& subscription) {
  std::unique_ptr<Cursor> cursor(new Cursor(context, name,
                                            {.id = random_hex(6),
                                             .filter = normalised(subscription.filter.value_or(Filter{})),
                                             .frontier = frontier_before(context.log, subscription.from),
                                             .creator = subscription.creator}));
  cursor->expire_receipts();
  cursor->save(Durability::kSynced);
  return cursor;
}

std::vector<std::string> Cursor::names(StateStore& store) {
  std::vector<std::string> names;
  for (bool found = true; std::exchange(found, false);) {
    const std::string from = names.empty() ? "" : std::string(kCursors) + names.back() + '\n';
    store.scan(kCursors, from, [&](std::string_view key, std::string_view /*value*/) {
      names.emplace_back(key.substr(kCursors.size(), key.find('\t') - kCursors.size()));
      found = true;
      return false;
    });
  }
  return names;
}

void Cursor::erase(StateStore& store, const std::string& name) {
  store.erase_all(header_key(name));
}

std::string Cursor::key(std::string_view kind, std::string_view rest) const {
  return header_key(name_).append(kind).append(rest);
}

std::string Cursor::key(std::string_view kind, Position position) const {
  return key(kind, fmt::format("{:016x}", number(position)));
}

void Cursor::write(std::string full_key, std::optional<std::string> value) {
  is_changed_ = true;
  changes_[std::move(full_key)] = std::move(value);
}

void Cursor::expire_receipts() {
  is_changed_ = true;
  ++header_.serial;
}

void Cursor::save(Durability durability) {
  if (!is_changed_) return;
  write(header_key(name_), json::encode(header_, json::Empty::kOmit));
  context_.store.write(std::exchange(changes_, {}), durability);
  is_changed_ = false;
}

Time Cursor::now() {
  const Time wall = context_.clock.now();
  if (wall + header_.skew < header_.seen) {
    header_.skew = std::chrono::ceil<std::chrono::milliseconds>(header_.seen - wall);
    is_changed_ = true;
  }
  return header_.seen = wall + header_.skew;
}

void Cursor::require(const Filter& filter) const {
  if (normalised(filter) == header_.filter) return;
  throw Error(Code::kConflict,
              fmt::format("the cursor {} has another filter: {}", in_quotes(name_), describe(header_.filter)),
              Remedy::kDropCursor, name_);
}

CursorStatus Cursor::status() const {
  LocalLog& log = context_.log;
  CursorStatus status{.name = name_,
                      .position = header_.frontier,
                      .lag = log.count(header_.filter, header_.frontier),
                      .parked = header_.parked,
                      .filter = header_.filter,
                      .creator = header_.creator};
  std::pair<std::optional<Time>, Position> last_failed;
  for (const auto& [stream, hold] : holds_) {
    status.position = std::min(status.position, std::get<Position>(hold.turn) - 1);
    status.lag += hold.owed.size();
    status.held += hold.owed.empty() ? 0U : 1U;
    for (const auto& [position, next] : hold.owed) {
      if (next.is_put_off) status.put_off.push_back({position, next.due - header_.skew});
      last_failed = std::max(last_failed, {next.failed, position});
    }
    if (hold.after.value_or(header_.frontier) >= header_.frontier) continue;
    const std::uint64_t ahead = log.count(filter_for(stream), header_.frontier);
    status.lag += log.count(filter_for(stream), *hold.after) - ahead;
  }
  if (const auto owed = last_failed.first ? context_.store.get(key(kOwed, last_failed.second)) : std::nullopt)
    status.retrying = stored<Owed>(*owed).failure;
  std::ranges::sort(status.put_off, {}, &Postponed::position);
  status.put_off.resize(std::min<std::size_t>(status.put_off.size(), 10));
  return status;
}

std::vector<Parked> Cursor::parked(Position after, std::uint64_t limit) const {
  std::vector<Parked> found;
  context_.store.scan(key(kParked, ""), key(kParked, std::min(after, kLastPosition) + 1),
                      [&](std::string_view /*key*/, std::string_view value) {
                        if (found.size() < limit) found.push_back(stored<Parked>(value));
                        return found.size() < limit;
                      });
  return found;
}

Duration Cursor::lease_left() {
  return header_.holder.empty() ? 0s : std::max<Duration>(lease_end_ - now(), 0s);
}

void Cursor::lease_to(const std::string& holder, Duration lease) {
  if (holder != header_.holder) expire_receipts();
  is_changed_ = is_changed_ || lease != header_.lease;
  header_.holder = holder;
  header_.lease = lease;
  lease_end_ = now() + lease;
  save(Durability::kLazy);
}

Filter Cursor::filter_for(const std::string& stream) const {
  Filter filter = header_.filter;
  filter.stream = stream;
  return filter;
}

void Cursor::owe(Holds::iterator hold, Position position, Try next, std::optional<Parked> failure) {
  if (failure) next.failed = failure->time;
  write(key(kOwed, position), json::encode(Owed{position, hold->first, next.failures, next.due,
                                                next.is_put_off, std::move(failure)}));
  hold->second.owed[position] = next;
}

void Cursor::set_backlog(Holds::iterator hold, Position after) {
  write(key(kHeld, hold->first), json::encode(after));
  hold->second.after = after;
}

void Cursor::schedule(Holds::iterator hold) {
  auto& [owed, after, turn, is_claimed] = hold->second;
  turns_.erase(turn);
  turn = owed.empty() ? Turn{header_.seen, after.value_or(header_.frontier) + 1, hold->first}
                      : Turn{owed.begin()->second.due, owed.begin()->first, hold->first};
  if (!is_claimed) turns_.insert(turn);
}

// Finds the hold's next record, or releases it.
void Cursor::review(Holds::iterator hold) {
  if (!hold->second.owed.empty()) return schedule(hold);
  std::optional<Position> next;
  for_each_record(context_.log,
                  {.filter = filter_for(hold->first),
                   .from = hold->second.after.value_or(header_.frontier) + 1,
                   .to = header_.frontier,
                   .limit = 1,
                   .archive = ArchiveUse::kNone},
                  [&](const Record& record) { next = record.position(); });
  if (next) {
    set_backlog(hold, *next - 1);
    return schedule(hold);
  }
  expire_receipts();
  write(key(kHeld, hold->first), std::nullopt);
  turns_.erase(hold->second.turn);
  holds_.erase(hold);
}

void Cursor::start_backlogs() {
  for (const std::string& stream : std::exchange(retried_, {})) {
    const auto hold = holds_.find(stream);
    if (hold == holds_.end() || hold->second.after) continue;
    expire_receipts();
    set_backlog(hold, header_.frontier);
  }
  // If the cursor's place reached the disk before a failed record's hold did, a crash would skip that record.
  if (!changes_.empty()) save(Durability::kSynced);
}

Delivery Cursor::take(std::uint64_t limit, std::optional<Position> to) {
  start_backlogs();
  const Position end = to.value_or(kLastPosition);
  std::string lines = holds_go_first_ ? take_held(limit, end) : "";
  if (lines.empty()) lines = take_new(limit, end);
  if (lines.empty() && !holds_go_first_) lines = take_held(limit, end);
  save(Durability::kLazy);
  return deliver(std::move(lines), to);
}

Delivery Cursor::deliver(std::string records, std::optional<Position> to) const {
  Delivery delivery{.lines = std::move(records)};
  if (delivery.lines.empty()) {
    const auto is_awaited = [&](const auto& entry) {
      const Hold& hold = entry.second;
      const bool is_put_off = !hold.is_claimed && !hold.owed.empty() && hold.owed.begin()->second.is_put_off;
      return std::get<Position>(hold.turn) <= *to && !is_put_off;
    };
    delivery.done = to && header_.frontier >= *to && std::ranges::none_of(holds_, is_awaited);
    return delivery;
  }
  const std::string_view lines(delivery.lines.data(), delivery.lines.size() - 1);
  const Position first = Record(lines.substr(0, lines.find('\n'))).position();
  const Position last = Record(lines.substr(lines.rfind('\n') + 1)).position();
  delivery.receipt = fmt::format("{}-{}-{}-{}", header_.id, header_.serial, number(first), number(last));
  return delivery;
}

const Cursor::Turn* Cursor::next_turn(Position to) const {
  const auto turn = std::ranges::find_if(turns_, [&](const Turn& t) { return std::get<Position>(t) <= to; });
  return turn == turns_.end() ? nullptr : &*turn;
}

std::string Cursor::take_held(std::uint64_t limit, Position to) {
  std::string lines;
  while (lines.empty() && until_due(to) == 0s) {
    const auto [due, next, stream] = *next_turn(to);
    const auto hold = holds_.find(stream);
    if (!hold->second.owed.empty()) return line_at(context_.log, next) + '\n';
    gather(context_.log,
           {.filter = filter_for(hold->first),
            .from = next,
            .to = std::min(header_.frontier, to),
            .limit = limit},
           limit, lines, [](std::string_view /*line*/) { return true; });
    if (lines.empty()) review(hold);
  }
  return lines;
}

std::string Cursor::take_new(std::uint64_t limit, Position to) {
  std::string lines;
  if (holds_.size() >= kMaxHeldStreams) return lines;
  const auto is_free = [&](std::string_view line) {
    return holds_.empty() || !holds_.contains(Record(line).stream());
  };
  // Reads grow while they find only held records, so a short delivery reads little and a long skip is quick.
  for (std::uint64_t batch = limit; lines.empty(); batch = std::min<std::uint64_t>(batch, UINT32_MAX) * 2) {
    const Query query{.filter = header_.filter, .from = header_.frontier + 1, .to = to, .limit = batch};
    const Position through = gather(context_.log, query, limit, lines, is_free);
    if (!lines.empty() || through <= header_.frontier) break;
    is_changed_ = true;
    header_.frontier = through;
  }
  return lines;
}

Position Cursor::awaited() const {
  return holds_.size() >= kMaxHeldStreams ? kLastPosition : header_.frontier;
}

Duration Cursor::until_due(Position to) {
  const Turn* turn = next_turn(to);
  return turn == nullptr ? Duration::max() : std::max<Duration>(std::get<Time>(*turn) - now(), 0s);
}

// Nothing if the receipt is stale.
std::optional<Cursor::Span> Cursor::span_of(const std::string& receipt) const {
  const auto parts = split(receipt, '-');
  const auto first = parts.size() == 4 ? parse_number(parts[2]) : std::nullopt;
  const auto last = first ? parse_number(parts[3]) : std::nullopt;
  if (!first || !last) {
    throw Error(Code::kInvalid, fmt::format("{} is not a receipt", in_quotes(receipt)),
                "Pass back the `receipt` that came with the records.");
  }
  const bool is_current =
      claims_.empty()
          ? parts[0] == header_.id && parse_number(parts[1]) == header_.serial
          : std::ranges::any_of(claims_, [&](const auto& claim) { return claim.second.receipt == receipt; });
  if (!is_current) return std::nullopt;
  return Span{Position{*first}, Position{*last}};
}

// Throws kInvalid unless the delivery had that record.
std::string Cursor::stream_at(Position position, Span span) const {
  if (position >= span.first && position <= span.last) {
    const std::string line = line_at(context_.log, position, ArchiveUse::kNone);
    const Record record(line);
    std::string stream = record.stream();
    const auto hold = holds_.find(stream);
    const bool is_held = hold != holds_.end() && hold->second.after;
    const bool fits =
        span.first > header_.frontier
            ? !is_held
            : is_held && (position == span.first ||
                          Record(line_at(context_.log, span.first, ArchiveUse::kNone)).stream() == stream);
    if (fits && (record.is_stub() || record.archive_mark().is_redacted || header_.filter.matches(record)))
      return stream;
  }
  throw Error(Code::kInvalid, fmt::format("record {} was not in that delivery", number(position)));
}

// Moves a hold past one of its records, and returns how often that had failed.
std::uint32_t Cursor::pass(Holds::iterator hold, Position position) {
  const auto owed = hold->second.owed.extract(position);
  if (!owed) {
    set_backlog(hold, position);
    return 0;
  }
  write(key(kOwed, position), std::nullopt);
  return owed.mapped().failures;
}

Settled Cursor::ack(const Ack& ack) {
  const auto span = span_of(ack.receipt);
  if (!span) return {};
  const Position position = ack.position.value_or(span->last);
  const std::string stream = stream_at(position, *span);
  use_up(ack.receipt);
  now();
  holds_go_first_ = position > header_.frontier;
  if (holds_go_first_) {
    header_.frontier = position;
  } else {
    const auto hold = holds_.find(stream);
    pass(hold, position);
    review(hold);
  }
  save(Durability::kLazy);
  return {.outcome = Fate::kHandled};
}

Settled Cursor::nack(const Nack& nack) {
  const auto span = span_of(nack.receipt);
  if (!span) return {};
  const Position position = nack.position.value_or(span->first);
  const std::string stream = stream_at(position, *span);
  use_up(nack.receipt);
  holds_go_first_ = position > header_.frontier;
  header_.frontier = std::max(header_.frontier, position);
  const auto hold = holds_.try_emplace(stream).first;
  Settled settled{.outcome = Fate::kParked, .failures = pass(hold, position) + 1};
  const Time time = now();
  const Parked failure = with_error({position, stream, settled.failures, context_.clock.now()}, nack.error);
  if (nack.until) {
    const Time due = *nack.until + header_.skew;
    owe(hold, position, {settled.failures - 1, due, /*is_put_off=*/true});
    settled = {Fate::kPutOff, settled.failures - 1, std::clamp<Duration>(due - time, 0s, kLongestStated)};
  } else if (settled.failures <= nack.retries) {
    const Duration delay = delay_after(settled.failures, nack.backoff);
    owe(hold, position, {settled.failures, time + delay}, failure);
    settled = {Fate::kRetrying, settled.failures, delay};
  } else {
    write(key(kParked, position), json::encode(failure));
    ++header_.parked;
  }
  review(hold);
  save(Durability::kSynced);
  return settled;
}

std::uint64_t Cursor::retry(const std::vector<Position>& positions) {
  std::map<Position, std::string> streams;
  std::map<Position, std::string> put_off;
  const auto choose = [&](std::string_view /*key*/, std::string_view value) {
    auto parked = stored<Parked>(value);
    streams[parked.position] = std::move(parked.stream);
    return true;
  };
  if (positions.empty()) context_.store.scan(key(kParked, ""), {}, choose);
  for (const Position position : positions) {
    if (const auto value = context_.store.get(key(kParked, position))) {
      choose({}, *value);
    } else if (const auto owed = context_.store.get(key(kOwed, position))) {  // This may be a repeat.
      if (auto next = stored<Owed>(*owed); next.is_put_off) put_off[position] = std::move(next.stream);
    } else {
      throw not_parked(name_, position);
    }
  }
  for (const auto& [position, stream] : streams) write(key(kParked, position), std::nullopt);
  header_.parked -= streams.size();
  streams.merge(put_off);
  const Time time = now();
  for (const auto& [position, stream] : streams) {
    const auto [hold, is_new] = hold_for(stream);
    if (is_new) retried_.push_back(stream);
    owe(hold, position, {.due = time});
    schedule(hold);
  }
  save(Durability::kSynced);
  return streams.size();
}

void Cursor::erase_error(Position position) {
  constexpr std::string_view kErased = "[redacted]";
  if (const auto parked = context_.store.get(key(kParked, position))) {
    write(key(kParked, position), json::encode(with_error(stored<Parked>(*parked), kErased)));
  } else if (const auto value = context_.store.get(key(kOwed, position))) {
    auto owed = stored<Owed>(*value);
    if (owed.failure) owed.failure = with_error(*owed.failure, kErased);
    write(key(kOwed, position), json::encode(owed));
  }
  save(Durability::kSynced);
}

void Cursor::seek(Position next) {
  const Position frontier = frontier_before(context_.log, next);
  expire_receipts();
  header_.frontier = frontier;
  expire_claims();
  for (const auto& [stream, hold] : holds_) {
    write(key(kHeld, stream), std::nullopt);
    for (const auto& [position, next_try] : hold.owed) write(key(kOwed, position), std::nullopt);
  }
  turns_.clear();
  holds_.clear();
  context_.store.scan(key(kParked, ""), key(kParked, frontier + 1),
                      [&](std::string_view parked_key, std::string_view /*value*/) {
                        write(std::string(parked_key), std::nullopt);
                        --header_.parked;
                        return true;
                      });
  save(Durability::kSynced);
}

}  // namespace donelog
