#include "engine/subscription/local_cursors.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/on_exit.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/subscription/cursor.h"

namespace donelog {
namespace {

constexpr Duration kLongestLease = 24h;

void check(const Fetch& fetch) {
  check_name("holder", fetch.holder);
  if (fetch.limit == 0) throw Error(Code::kInvalid, "the limit must be at least 1");
  if (fetch.lease <= 0s || fetch.lease > kLongestLease) {
    throw Error(Code::kInvalid, "the lease must be longer than 0s, and at most 1d");
  }
}

}  // namespace

struct LocalCursors::Slot {
  std::mutex mutex;
  std::unique_ptr<Cursor> cursor;  // Null until it is loaded.
  std::stop_source bell;           // For the fetches that are waiting.
  std::uint64_t leases = 0;        // Granted or renewed.

  void ring() { std::exchange(bell, {}).request_stop(); }
};

// What a fetch found, and what it is to wait for if that is nothing.
struct LocalCursors::Look {
  Delivery delivery;
  Filter filter;
  Position after = kLastPosition;
  Duration wait{};
  std::stop_token bell;
  std::uint64_t lease = 0;
};

LocalCursors::LocalCursors(LocalLog& log, StateStore& state, const Clock& clock, CursorOptions options)
    : log_(log), state_(state), clock_(clock), options_(std::move(options)) {}

LocalCursors::~LocalCursors() = default;

const BuiltIn* LocalCursors::built_in(const std::string& name) const {
  const auto found = std::ranges::find(options_.built_ins, name, &BuiltIn::name);
  return found == options_.built_ins.end() ? nullptr : &*found;
}

std::shared_ptr<LocalCursors::Slot> LocalCursors::slot_of(const std::string& name) {
  check_name("cursor's name", name);
  if (const BuiltIn* own = built_in(name)) {
    const std::string message = fmt::format("{} is a built-in subscriber, which moves by itself", name);
    if (own->retry) throw Error(Code::kInvalid, message, Remedy::kRetryParked, name);
    throw Error(Code::kInvalid, message, "Subscribe under another name to read the same records.");
  }
  const std::lock_guard lock(mutex_);
  auto& slot = slots_[name];
  if (!slot) slot = std::make_shared<Slot>();
  return slot;
}

template <class Use>
auto LocalCursors::with_cursor(const std::string& name, Access access, Use use) {
  const std::shared_ptr<Slot> slot = slot_of(name);
  const std::lock_guard lock(slot->mutex);
  const OnExit forget([&] {
    if (slot->cursor) return;
    // Copies are made under this mutex, so if ours is the only one, nobody else is using the slot.
    const std::lock_guard all(mutex_);
    if (slot.use_count() == 2) slots_.erase(name);
  });
  bool is_writable = true;
  const OnExit reload_next_time([&] {
    if (!is_writable) slot->cursor.reset();
  });
  if (!slot->cursor) {
    try {
      log_.await_writable();
    } catch (const Error& error) {
      // A store that cannot be written can still be looked at.
      if (error.code() != Code::kUnavailable || access == Access::kWrite) throw;
      is_writable = false;
    }
    slot->cursor = Cursor::load({log_, state_, clock_}, name);
  }
  if (!slot->cursor) {
    throw Error(Code::kNotFound, fmt::format("there is no cursor {}", in_quotes(name)), Remedy::kListCursors);
  }
  try {
    return use(*slot->cursor, *slot);
  } catch (...) {
    if (slot->cursor && slot->cursor->is_spoiled()) slot->cursor.reset();
    slot->ring();  // A write that failed may yet appear.
    throw;
  }
}

std::vector<CursorStatus> LocalCursors::list() {
  std::vector<CursorStatus> all;
  for (const BuiltIn& own : options_.built_ins) {
    if (own.is_listed && !own.is_listed()) continue;
    CursorStatus& status = all.emplace_back(own.status());
    status.name = own.name;
    status.built_in = true;
  }
  for (const std::string& name : Cursor::names(state_)) {
    if (built_in(name) != nullptr) continue;
    try {
      all.push_back(with_cursor(name, Access::kRead,
                                [](const Cursor& cursor, Slot& /*slot*/) { return cursor.status(); }));
    } catch (const Error& error) {
      if (error.code() != Code::kNotFound) throw;  // Otherwise it has just been dropped.
    }
  }
  return all;
}

void LocalCursors::open(const std::string& name, const Subscription& subscription) {
  const std::shared_ptr<Slot> slot = slot_of(name);
  const std::lock_guard lock(slot->mutex);
  if (!slot->cursor) {
    log_.await_writable();
    slot->cursor = Cursor::load({log_, state_, clock_}, name);
  }
  if (!slot->cursor) slot->cursor = Cursor::create({log_, state_, clock_}, name, subscription);
  if (subscription.filter) slot->cursor->require(*subscription.filter);
}

LocalCursors::Look LocalCursors::look(const std::string& name, const Fetch& fetch) {
  return with_cursor(name, Access::kWrite, [&](Cursor& cursor, Slot& slot) {
    if (fetch.filter) cursor.require(*fetch.filter);
    Look found{.delivery = {.standby = true}, .wait = cursor.lease_left(), .bell = slot.bell.get_token()};
    const bool is_leased = found.wait > 0s;
    const auto is_locked = [&](const std::string& lock, bool or_shared = false) {
      return options_.is_locked && options_.is_locked(lock, or_shared);
    };
    const bool has_lock = options_.is_locked && (fetch.shared ? fetch.holder.starts_with(kLockHolder)
                                                              : fetch.holder == kLockHolder);
    if (is_leased && cursor.holder() != fetch.holder) return found;
    if (!fetch.shared) cursor.end_claim(fetch.holder);
    cursor.end_lost_claims(
        [&](const std::string& holder) { return is_locked(worker_lock_name(name, holder)); });
    if ((!is_leased && !has_lock && is_locked(name, !fetch.shared)) ||
        (!fetch.shared && cursor.has_claims())) {
      found.wait = kLockCheck;
      return found;
    }
    has_lock || fetch.shared ? cursor.lease_to("", 0s) : cursor.lease_to(fetch.holder, fetch.lease);
    found.lease = ++slot.leases;
    found.delivery = fetch.shared
                         ? cursor.claim(fetch.holder, has_lock ? 0s : fetch.lease, fetch.limit, fetch.to)
                         : cursor.take(fetch.limit, fetch.to);
    found.filter = cursor.filter();
    if (cursor.awaited() < fetch.to.value_or(kLastPosition)) found.after = cursor.awaited();
    found.wait = std::min(cursor.until_due(fetch.to.value_or(kLastPosition)),
                          has_lock ? Duration::max() : fetch.lease / 2);
    if (cursor.has_claims()) found.wait = std::min(found.wait, 2 * kLockCheck);
    return found;
  });
}

Delivery LocalCursors::fetch(const std::string& name, const Fetch& fetch, std::stop_token stop) {
  check(fetch);
  using std::chrono::steady_clock;
  const auto start = steady_clock::now();
  for (;;) {
    Look found = look(name, fetch);
    const Duration left = fetch.wait - std::chrono::floor<Duration>(steady_clock::now() - start);
    if (!found.delivery.lines.empty() || found.delivery.done || left <= 0s) return std::move(found.delivery);

    std::stop_source either;
    const std::stop_callback on_stop(stop, [&] { either.request_stop(); });
    const std::stop_callback on_bell(found.bell, [&] { either.request_stop(); });
    log_.wait(found.filter, found.after, std::min(left, found.wait), either.get_token());
    if (!stop.stop_requested()) continue;
    // A holder that leaves while it waits has nothing in hand, so a standby need not sit out its lease.
    with_cursor(name, Access::kWrite, [&](Cursor& cursor, Slot& slot) {
      if (found.delivery.standby || slot.leases != found.lease) return;
      cursor.lease_to("", 0s);
      slot.ring();
    });
    return std::move(found.delivery);
  }
}

Settled LocalCursors::ack(const std::string& name, const Ack& ack) {
  return with_cursor(name, Access::kWrite, [&](Cursor& cursor, Slot& slot) {
    if (cursor.has_claims()) slot.ring();
    return cursor.ack(ack);
  });
}

Settled LocalCursors::nack(const std::string& name, const Nack& nack) {
  Nack kept = nack;
  if (options_.mask) kept.error = options_.mask(nack.error);
  return with_cursor(name, Access::kWrite, [&](Cursor& cursor, Slot& slot) {
    if (cursor.has_claims()) slot.ring();
    return cursor.nack(kept);
  });
}

void LocalCursors::release(const std::string& name, const std::string& holder) {
  with_cursor(name, Access::kWrite, [&](Cursor& cursor, Slot& slot) {
    if (cursor.holder() == holder) cursor.lease_to("", 0s);
    cursor.end_claim(holder);
    slot.ring();
  });
}

std::vector<Parked> LocalCursors::parked(const std::string& name, Position after, std::uint64_t limit) {
  if (const BuiltIn* own = built_in(name))
    return own->parked ? own->parked(after, limit) : std::vector<Parked>();
  return with_cursor(name, Access::kRead,
                     [&](const Cursor& cursor, Slot& /*slot*/) { return cursor.parked(after, limit); });
}

std::uint64_t LocalCursors::retry(const std::string& name, const std::vector<Position>& positions) {
  if (const BuiltIn* own = built_in(name)) {
    if (!own->retry && !positions.empty()) throw not_parked(name, positions.front());
    return own->retry ? own->retry(positions) : 0;
  }
  return with_cursor(name, Access::kWrite, [&](Cursor& cursor, Slot& slot) {
    slot.ring();
    return cursor.retry(positions);
  });
}

void LocalCursors::seek(const std::string& name, Position next) {
  with_cursor(name, Access::kWrite, [&](Cursor& cursor, Slot& slot) {
    slot.ring();
    cursor.seek(next);
  });
}

bool LocalCursors::is_anothers(const std::string& name, const std::string& creator) {
  try {
    return built_in(name) != nullptr ||
           with_cursor(name, Access::kRead,
                       [&](const Cursor& cursor, Slot& /*slot*/) { return cursor.creator() != creator; });
  } catch (const Error& error) {
    if (error.code() != Code::kNotFound) throw;
    return false;
  }
}

void LocalCursors::erase_errors(std::span<const Position> positions) {
  for (const std::string& name : Cursor::names(state_)) {
    with_cursor(name, Access::kWrite, [&](Cursor& cursor, Slot& /*slot*/) {
      for (const Position position : positions) cursor.erase_error(position);
    });
  }
}

void LocalCursors::drop(const std::string& name) {
  if (const BuiltIn* own = built_in(name); own != nullptr && own->dismiss) return own->dismiss();
  with_cursor(name, Access::kWrite, [&](Cursor& /*cursor*/, Slot& slot) {
    slot.ring();
    slot.cursor.reset();
    Cursor::erase(state_, name);
  });
}

}  // namespace donelog
