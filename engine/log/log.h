#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/log/event.h"
#include "engine/log/filter.h"
#include "engine/log/record.h"

namespace donelog {

// The version that a stream must have for an append to go ahead.
struct Expectation {
  std::string stream;
  Version version{};
};

// Where an event is. A duplicate was there already.
struct Receipt {
  Position position{};
  Version version{};
  bool duplicate = false;
  bool operator==(const Receipt&) const = default;
};
BOOST_DESCRIBE_STRUCT(Receipt, (), (position, version, duplicate))

// An append goes ahead only if no record after `after` matches `unless`.
struct Condition {
  Filter unless;
  Position after{};  // What `Log::read` returned for that filter. With 0, no record at all may match.
};

enum class Order { kAscending, kDescending };

constexpr auto names_of(Order /*unused*/) {
  return std::to_array<std::string_view>({"asc", "desc"});
}

// In any letter case. Throws kInvalid.
Order parse_order(std::string_view text);

// What a read gives for a record that has been archived.
enum class ArchiveUse {
  kRequired,  // The record. If its file is gone, the read gives all before it, and throws kNotFound.
  kOptional,  // The record if it can be had, and else its remnant.
  kNone,      // Its remnant.
};

constexpr auto names_of(ArchiveUse /*unused*/) {
  return std::to_array<std::string_view>({"required", "optional", "none"});
}

// Which records to read. Every bound is inclusive. The times are those of the commits, which are `recorded`
// unless the clock has been ahead.
struct Query {
  Filter filter;
  Position from{1};
  Position to = kLastPosition;
  std::optional<Time> since;
  std::optional<Time> until;
  std::optional<std::uint64_t> last;   // Only the newest so many of those that match.
  std::optional<std::uint64_t> limit;  // Stop after so many.
  // Put the time of its commit in each record's `recorded`. Such lines are for people, and prove nothing.
  bool corrected = false;
  std::optional<Version> from_version;  // These two need the filter's `stream`.
  std::optional<Version> to_version;
  Order order = Order::kAscending;
  ArchiveUse archive = ArchiveUse::kRequired;
};

// A page of the names of streams or of types, in the order of their bytes.
struct NamePage {
  static constexpr std::uint64_t kMostRows = 10'000;

  std::string prefix;
  std::string after;  // The last name of the page before.
  std::uint64_t limit = 1000;
};
BOOST_DESCRIBE_STRUCT(NamePage, (), (prefix, after, limit))

struct StreamRow {
  std::string stream;
  Version version{};
};
BOOST_DESCRIBE_STRUCT(StreamRow, (), (stream, version))

struct TypeRow {
  std::string type;
  std::uint64_t count = 0;
};
BOOST_DESCRIBE_STRUCT(TypeRow, (), (type, count))

// Takes one or more whole lines, each a record and a newline. Returns whether to go on.
using LineSink = std::function<bool(std::string_view lines)>;

// An append-only log of CloudEvents. A store implements it in its own process, and a remote one over the
// socket. Any thread may call a store at any time; a remote log serves one call at a time. Any call may throw
// kUnavailable or kDamaged.
class Log {
 public:
  virtual ~Log() = default;

  // Adds all of `events` or none, and returns a receipt for each.
  // On return they are synced to disk and visible to readers.
  // An event with the source and id of an earlier one is a duplicate, and is not added again. If all are
  // duplicates, the expectations and the condition are not checked.
  // Throws kConflict, with its `conflict()`, if one of those fails or a duplicate differs from its original;
  // nothing was written. Throws kUnavailable if the outcome is unknown; repeating the call is safe.
  virtual std::vector<Receipt> append(std::span<const Event> events,
                                      std::span<const Expectation> expectations,
                                      const std::optional<Condition>& condition = {}) = 0;

  // Gives `sink` the matching records in order, up to the head at the time of the call.
  // `sink` may block or call the log: nothing is locked or held for it but the lines that it was given.
  // Returns the position through which it has looked, so the next read starts one later. A read in descending
  // order has looked through the one that it started from.
  virtual Position read(const Query& query, const LineSink& sink) = 0;

  // Blocks until a record after `after` matches, and returns true; or returns false at the timeout or on
  // `stop`. A remote one throws kStopped if the owner is stopped meanwhile.
  virtual bool wait(const Filter& filter, Position after, Duration timeout, std::stop_token stop) = 0;

  virtual std::vector<StreamRow> streams(const NamePage& listing) = 0;
  virtual std::vector<TypeRow> types(const NamePage& listing) = 0;

  // The position of the newest record, or 0.
  virtual Position head() = 0;

  // Throws kUnavailable unless an append would go ahead now. After a failed write, this reopens the store.
  // That write may turn out to be there, so call this before reading the state that a decision rests on.
  // Every append that began earlier is visible on return.
  void await_writable() { append({}, {}); }
};

// `Log::read`, a record at a time.
Position for_each_record(Log& log, const Query& query, const std::function<void(const Record&)>& visit);

// A stream's name is never a pattern. If the filter's looks like one and has no record, this is the prefix
// that was probably meant.
std::optional<std::string> prefix_meant_by(Log& log, const Filter& filter);

// The line of one record, without its newline. Throws kNotFound.
std::string line_at(Log& log, Position position, ArchiveUse archive = ArchiveUse::kRequired);

}  // namespace donelog
