#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "engine/log/log.h"

namespace donelog {

// One atomic append, and what became of it.
struct Batch {
  std::span<const Event> events;
  std::span<const Expectation> expectations;
  const Condition* condition = nullptr;

  std::vector<Receipt> receipts;
  std::optional<Error> error;  // What `Log::append` would have thrown.
};

// What a log offers, besides `Log`, to the process that holds it.
class LocalLog : public Log {
 public:
  // Random hex, fixed when the store is created.
  virtual const std::string& id() const = 0;

  // Appends each batch in order and independently of the others, all with one sync.
  // This lets one thread serve many writers.
  virtual void append_each(std::span<Batch> batches) = 0;

  // Where the event with this source and id is.
  virtual std::optional<Position> find(std::string_view source, std::string_view id) = 0;

  // A query for the same records that has only a filter, two positions and an order, and perhaps a limit if
  // that is descending. Its `to` is what `read` would return, for a caller that must know that beforehand.
  virtual Query resolve(const Query& query) = 0;

  // How many records after `after` match.
  virtual std::uint64_t count(const Filter& filter, Position after) = 0;
};

}  // namespace donelog
