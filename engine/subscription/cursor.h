#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "engine/log/local_log.h"
#include "engine/log/state_store.h"
#include "engine/subscription/cursors.h"

namespace donelog {

// With this many streams held, a cursor takes no new records until one is released. It bounds the memory.
inline constexpr std::size_t kMaxHeldStreams = 100'000;

// Nothing announces that a lock is free, so whoever cannot wait on one looks this often.
inline constexpr Duration kLockCheck = 50ms;

// One cursor's state machine. It never blocks, and serves one thread at a time. `Cursors` has the contract.
//
// The frontier moves through the log once. A record behind it is handled or parked, unless its stream is
// held. A hold names the records that are owed another try, and where the stream's backlog starts; the
// backlog itself is read from the log's index. A shared cursor holds every stream that it has read a record
// of, and gives each to one worker by a claim.
class Cursor {
 public:
  struct Context {
    LocalLog& log;
    StateStore& store;
    const Clock& clock;
  };

  // What is stored of the cursor as a whole.
  struct Header {
    std::string id;            // Random, so that no receipt outlives a drop.
    std::uint64_t serial = 0;  // Rises with each change that makes receipts stale.
    Filter filter;
    Position frontier{};
    std::uint64_t parked = 0;
    Time seen;        // The latest of the cursor's own time, which never runs backwards.
    Duration skew{};  // How far that is ahead of the clock.
    std::string holder;
    Duration lease{};
    std::optional<std::string> creator;
  };

  // A delivery that is with a worker. It is stored, so that the next owner too gives its stream to no other.
  struct Claim {
    std::string stream;
    std::string receipt;
    Duration lease{};  // 0 if the worker has a lock.
    Time end;          // Of the lease, which starts anew when the cursor is loaded.
  };

  // Null if there is none.
  static std::unique_ptr<Cursor> load(const Context& context, const std::string& name);
  static std::unique_ptr<Cursor> create(const Context& context, const std::string& name,
                                        const Subscription& subscription);
  static std::vector<std::string> names(StateStore& store);
  static void erase(StateStore& store, const std::string& name);

  // After an exception: whether it differs from what is stored, and so must be loaded again.
  bool is_spoiled() const { return is_changed_; }

  const std::optional<std::string>& creator() const { return header_.creator; }
  const Filter& filter() const { return header_.filter; }
  // Throws kConflict unless `filter` is the cursor's.
  void require(const Filter& filter) const;
  CursorStatus status() const;
  std::vector<Parked> parked(Position after, std::uint64_t limit) const;

  // The last holder with a lease, and how much of it is left. A lease starts anew when the cursor is loaded.
  const std::string& holder() const { return header_.holder; }
  Duration lease_left();
  // An empty `holder` ends the lease.
  void lease_to(const std::string& holder, Duration lease);

  Delivery take(std::uint64_t limit, std::optional<Position> to);
  // The same for a worker of a shared cursor, which gives up the claim that it had.
  Delivery claim(const std::string& holder, Duration lease, std::uint64_t limit, std::optional<Position> to);
  // Ends the claims of those who are gone. `is_locked` is asked about each who has no lease.
  void end_lost_claims(const std::function<bool(const std::string& holder)>& is_locked);
  void end_claim(const std::string& holder);
  bool has_claims() const { return !claims_.empty(); }

  // After an empty `take`, more may be due with a record past this position, or after this time.
  Position awaited() const;
  Duration until_due(Position to);

  Settled ack(const Ack& ack);
  Settled nack(const Nack& nack);
  std::uint64_t retry(const std::vector<Position>& positions);
  void seek(Position next);
  void erase_error(Position position);

 private:
  struct Try {
    std::uint32_t failures = 0;
    Time due;
    bool is_put_off = false;
    std::optional<Time> failed;  // If its error is stored.
  };
  using Turn = std::tuple<Time, Position, std::string_view>;  // When a hold is due, its record, its stream.
  struct Hold {
    std::map<Position, Try> owed;
    // The backlog runs from after here to the frontier. A retry leaves it unset until the next `take`, since
    // a delivery that is out may still hold records of the stream.
    std::optional<Position> after;
    Turn turn;
    bool is_claimed = false;  // Then its turn is not among `turns_`.
  };
  using Holds = std::map<std::string, Hold, std::less<>>;
  struct Span {
    Position first{};
    Position last{};
  };

  Cursor(const Context& context, std::string name, Header header);
  void load_holds();
  void load_claims();
  void drop_claim(const std::string& holder);
  void expire_claims();
  // The stream's hold, and whether it is new.
  std::pair<Holds::iterator, bool> hold_for(const std::string& stream);
  void start_backlogs();
  Delivery deliver(std::string records, std::optional<Position> to) const;

  Time now();
  std::string key(std::string_view kind, std::string_view rest) const;
  std::string key(std::string_view kind, Position position) const;
  void write(std::string full_key, std::optional<std::string> value);
  void expire_receipts();
  void save(Durability durability);

  Filter filter_for(const std::string& stream) const;
  void owe(Holds::iterator hold, Position position, Try next, std::optional<Parked> failure = {});
  void set_backlog(Holds::iterator hold, Position after);
  void schedule(Holds::iterator hold);
  void review(Holds::iterator hold);

  // The first to come due of the holds whose next record is not after `to`, or null.
  const Turn* next_turn(Position to) const;
  std::string take_held(std::uint64_t limit, Position to);
  std::string take_new(std::uint64_t limit, Position to);
  std::optional<Span> span_of(const std::string& receipt) const;
  void use_up(const std::string& receipt);
  std::string stream_at(Position position, Span span) const;
  std::uint32_t pass(Holds::iterator hold, Position position);

  Context context_;
  std::string name_;
  Header header_;
  Holds holds_;
  std::set<Turn> turns_;
  std::map<std::string, Claim> claims_;  // By holder.
  Time locks_checked_;
  std::uint64_t claims_made_ = 0;
  std::vector<std::string> retried_;  // Streams whose backlog may be unset.
  Time lease_end_;
  bool holds_go_first_ = true;  // The two take turns, so that a long backlog delays no other stream.
  Changes changes_;
  bool is_changed_ = false;
};

}  // namespace donelog
