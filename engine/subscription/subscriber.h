#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "engine/base/text.h"
#include "engine/subscription/cursors.h"

namespace donelog {

// One watcher of a cursor that is open.
struct Subscriber {
  std::string name;
  Fetch fetch{.holder = random_hex(8)};  // With `to`, the run ends once all through there is settled.
  std::optional<std::uint64_t> max;      // It ends once so many records are handled or parked.
  std::uint32_t retries = Nack().retries;
  Duration backoff = Nack().backoff;

  // Told what became of each failure.
  std::function<void(const Record& record, const Settled& settled)> on_failure;
  // Told when the store is unavailable. It returns whether to try again, after a pause of its own.
  std::function<bool(const Error& error)> on_trouble;
};

// What a handler made of a delivery. Records that it neither handled nor failed come again.
struct Handling {
  std::uint64_t handled = 0;         // From the first.
  std::optional<std::string> error;  // Of the record after those.
  std::optional<Time> until;         // In place of an error: that record is put off until then.
};

// What a handler throws to get its record again at that time. It counts as no failure.
struct PutOff {
  Time until;
};

// Fetches, handles and settles until `stop` or an end that `subscriber` sets. While another holder has the
// cursor it stands by. What is in hand at a stop is settled first.
void deliver_lines(Cursors& cursors, const Subscriber& subscriber,
                   const std::function<Handling(std::string_view lines)>& handle,
                   const std::stop_token& stop = {});

// The same, a record at a time. `handle` fails a record by throwing an exception, and puts it off by throwing
// PutOff.
void deliver(Cursors& cursors, const Subscriber& subscriber, const std::function<void(const Record&)>& handle,
             const std::stop_token& stop = {});

}  // namespace donelog
