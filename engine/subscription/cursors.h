#pragma once

// Durable cursors, by name. A cursor's holder fetches records and settles them. Each matching record is
// delivered at least once, and in order within its stream. One that fails holds back its own stream only,
// until it is handled or parked.

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/base/error.h"
#include "engine/log/log.h"

namespace donelog {

struct Postponed {
  Position position{};
  Time until;
};
BOOST_DESCRIBE_STRUCT(Postponed, (), (position, until))

// A record that failed.
struct Parked {
  Position position{};
  std::string stream;
  std::uint32_t failures = 0;
  Time time;
  std::string error;        // The end of the last one, as one printable line.
  std::string whole_error;  // Its last 16 KiB as they were given, unless that is `error`.
};
BOOST_DESCRIBE_STRUCT(Parked, (), (position, stream, failures, time, error, whole_error))

struct CursorStatus {
  std::string name;
  Position position{};    // Every matching record through here is handled or parked.
  std::uint64_t lag = 0;  // The matching records that are neither.
  std::uint64_t parked = 0;
  std::uint64_t held = 0;  // Streams that wait on a record that failed, or was retried or put off.
  Filter filter;
  bool built_in = false;
  std::optional<std::string> connection;  // The state of the way to its far side, if it has one.
  std::optional<std::string> creator;     // As in `Subscription`.
  std::vector<Postponed> put_off;         // The first ten of such records, by position.
  std::optional<Parked> retrying;         // Of the records that wait for another try, the last to fail.
};
BOOST_DESCRIBE_STRUCT(CursorStatus, (),
                      (name, position, lag, parked, held, filter, built_in, connection, creator, put_off,
                       retrying))

struct Subscription {
  std::optional<Filter> filter;        // None means the cursor's own, or every record for a new one.
  Position from{1};                    // The first record of a new cursor.
  std::optional<std::string> creator;  // A new cursor keeps it, for a program that must know whose it is.
};
BOOST_DESCRIBE_STRUCT(Subscription, (), (filter, from, creator))

// The holder for a process that has the cursor's lock. It needs no lease. Nor does a worker of a shared
// cursor whose name starts with this, and who has the lock of `worker_lock_name`.
inline constexpr std::string_view kLockHolder = "donelog:lock";

inline std::string worker_lock_name(const std::string& cursor, const std::string& holder) {
  return cursor + '\t' + holder;
}

struct Fetch {
  std::string holder;            // Unlike that of any other live watcher.
  Duration lease = 60s;          // For how long after this call the cursor stays the holder's.
  Duration wait{};               // For how long to block while there is nothing to deliver.
  std::uint64_t limit = 1;       // The most records. Fewer come if they are large.
  std::optional<Position> to;    // Leave the records after this for another time.
  std::optional<Filter> filter;  // If set, the cursor must still have it.
  // Work beside other holders that say so. A delivery then has records of one stream, which is this holder's
  // until it settles them, fetches again or outstays its lease.
  bool shared = false;
};
BOOST_DESCRIBE_STRUCT(Fetch, (), (holder, lease, wait, limit, to, filter, shared))

struct Delivery {
  std::string receipt;   // Settles it. Empty if it has no records.
  bool standby = false;  // Another holder has the cursor.
  bool done = false;     // Every record through `Fetch::to` is handled, parked or put off.
  std::string lines;     // Each a record and a newline.
};

struct Ack {
  std::string receipt;
  std::optional<Position> position;  // The last record that was handled. None means the delivery's last.
};
BOOST_DESCRIBE_STRUCT(Ack, (), (receipt, position))

struct Nack {
  std::string receipt;
  std::optional<Position> position;  // The record that failed. None means the delivery's first.
  std::string error;
  std::uint32_t retries = 8;  // Tries after the first, before the record is parked.
  Duration backoff = 1s;      // It doubles with each failure, up to kLongestBackoff.
  // The record has not failed, but is put off until then. So are the later ones of its stream.
  std::optional<Time> until;
};
BOOST_DESCRIBE_STRUCT(Nack, (), (receipt, position, error, retries, backoff, until))

inline constexpr Duration kLongestBackoff = 10min;

enum class Fate {
  kHandled,
  kRetrying,
  kParked,
  kStale,  // Nothing changed: the receipt was used, or the cursor has been sought or taken over.
  kPutOff,
};

constexpr auto names_of(Fate /*unused*/) {
  return std::to_array<std::string_view>({"handled", "retrying", "parked", "stale", "put_off"});
}

struct Settled {
  Fate outcome = Fate::kStale;
  std::uint32_t failures = 0;
  std::optional<Duration> retry_in;
};
BOOST_DESCRIBE_STRUCT(Settled, (), (outcome, failures, retry_in))

// `LocalCursors` implements it beside a store, and a remote one over the socket. Any call may throw kInvalid,
// kUnavailable or kDamaged, and is safe to repeat. All but `list` and `open` throw kNotFound for an unknown
// name. Every change is synced but an acknowledgement, which a power cut may take back.
class Cursors {
 public:
  virtual ~Cursors() = default;

  // The built-in subscribers, then the others by name.
  virtual std::vector<CursorStatus> list() = 0;

  // Creates the cursor unless it exists. Throws kConflict if it has another filter.
  virtual void open(const std::string& name, const Subscription& subscription) = 0;

  // Takes or renews the lease, and returns the records that are due. Until they are settled, a later fetch
  // gives them again. A stop ends the wait and gives up the lease. A remote one throws kStopped if the owner
  // is stopped.
  virtual Delivery fetch(const std::string& name, const Fetch& fetch, std::stop_token stop) = 0;

  // One of these settles a delivery. Its records before `position` count as handled, and those after it
  // come again.
  virtual Settled ack(const std::string& name, const Ack& ack) = 0;
  virtual Settled nack(const std::string& name, const Nack& nack) = 0;

  // Ends the lease, or gives back the stream, if `holder` has it.
  virtual void release(const std::string& name, const std::string& holder) = 0;

  // The first `limit` parked records after `after`.
  virtual std::vector<Parked> parked(const std::string& name, Position after, std::uint64_t limit) = 0;

  // Makes parked records due, with their failures forgotten, and returns how many: those at `positions`, or
  // all if it is empty. Throws kNotFound, and changes nothing, if one of them is not parked. One that was
  // put off becomes due too, if it is named.
  virtual std::uint64_t retry(const std::string& name, const std::vector<Position>& positions) = 0;

  // Makes `next` the next record. Those that are parked before it stay parked.
  virtual void seek(const std::string& name, Position next) = 0;

  // Forgets the cursor and its parked records. Of a built-in one that allows it, only those.
  virtual void drop(const std::string& name) = 0;
};

// What `Cursors::retry` throws.
Error not_parked(const std::string& name, Position position);

}  // namespace donelog
