#include "engine/subscription/subscriber.h"

#include <algorithm>

namespace donelog {
namespace {

template <class Call>
auto persist(const Subscriber& subscriber, Call call) {
  for (;;) {
    try {
      return call();
    } catch (const Error& error) {
      if (error.code() != Code::kUnavailable || !subscriber.on_trouble || !subscriber.on_trouble(error))
        throw;
    }
  }
}

// Returns how many records are now handled or parked.
std::uint64_t settle(Cursors& cursors, const Subscriber& subscriber, const Delivery& delivery,
                     const Handling& handling) {
  std::string_view lines = delivery.lines;
  std::string_view line;
  const bool is_left = handling.error || handling.until;
  for (std::uint64_t i = 0; i < handling.handled + (is_left ? 1 : 0); ++i) line = take_line(lines);
  if (line.empty()) return 0;
  const Record record(line);
  if (!is_left) {
    persist(subscriber, [&] { return cursors.ack(subscriber.name, {delivery.receipt, record.position()}); });
    return handling.handled;
  }
  const Nack nack{delivery.receipt,   record.position(),  handling.error.value_or(""),
                  subscriber.retries, subscriber.backoff, handling.until};
  const Settled settled = persist(subscriber, [&] { return cursors.nack(subscriber.name, nack); });
  if (handling.error && subscriber.on_failure) subscriber.on_failure(record, settled);
  return handling.handled + (settled.outcome == Fate::kParked ? 1 : 0);
}

}  // namespace

void deliver_lines(Cursors& cursors, const Subscriber& subscriber,
                   const std::function<Handling(std::string_view lines)>& handle,
                   const std::stop_token& stop) {
  Fetch fetch = subscriber.fetch;
  fetch.wait = 1h;
  for (std::uint64_t left = subscriber.max.value_or(UINT64_MAX); left > 0 && !stop.stop_requested();) {
    fetch.limit = std::min(fetch.limit, left);
    const Delivery delivery =
        persist(subscriber, [&] { return cursors.fetch(subscriber.name, fetch, stop); });
    if (delivery.done || stop.stop_requested()) break;
    if (!delivery.lines.empty()) left -= settle(cursors, subscriber, delivery, handle(delivery.lines));
  }
  if (fetch.holder != kLockHolder) cursors.release(subscriber.name, fetch.holder);
}

void deliver(Cursors& cursors, const Subscriber& subscriber, const std::function<void(const Record&)>& handle,
             const std::stop_token& stop) {
  const auto each = [&](std::string_view lines) {
    Handling handling;
    try {
      for (; !lines.empty() && !stop.stop_requested(); ++handling.handled) handle(Record(take_line(lines)));
    } catch (const PutOff& put_off) {
      handling.until = put_off.until;
    } catch (const std::exception& failure) {
      handling.error = failure.what();
    }
    return handling;
  };
  deliver_lines(cursors, subscriber, each, stop);
}

}  // namespace donelog
