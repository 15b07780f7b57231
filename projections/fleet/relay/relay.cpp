#include "projections/fleet/relay/relay.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <random>
#include <thread>

#include "engine/base/pause.h"
#include "projections/fleet/relay/reader.h"
#include "projections/fleet/relay/spans.h"

namespace donelog::relay {
namespace {

using Steady = std::chrono::steady_clock;

constexpr Duration kFirstPause = 100ms;
constexpr Duration kLongestPause = 2s;
// The time allowed grows with failures in a row, or a slow link would never carry a large message.
constexpr Duration kFirstPatience = 3s;
constexpr unsigned kFailuresToDouble = 4;
constexpr unsigned kMostDoublings = 4;
constexpr unsigned kFailuresOfOnce = 6;

// Rings the stream when the store has more to publish.
class Lookout {
 public:
  Lookout(RelayEndpoint& endpoint, Stream& stream)
      : thread_([this, &endpoint, &stream](const std::stop_token& stop) { watch(endpoint, stream, stop); }) {}

  void watch_after(Position head) {
    const std::lock_guard lock(mutex_);
    head_ = head;
    asked_.notify_one();
  }

  bool take_news() { return has_news_.exchange(false); }

 private:
  void watch(RelayEndpoint& endpoint, Stream& stream, const std::stop_token& stop) {
    for (std::unique_lock lock(mutex_); asked_.wait(lock, stop, [&] { return head_.has_value(); });
         lock.lock()) {
      const std::optional<Position> head = std::exchange(head_, std::nullopt);
      lock.unlock();
      try {
        while (!endpoint.wait(head, 1h, stop) && !stop.stop_requested()) {
        }
      } catch (const std::exception&) {
        // The relay's own next call meets the same fault, and reports it.
        pause_for(kFirstPause, stop);
      }
      has_news_ = true;
      stream.ring();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any asked_;
  std::optional<Position> head_;
  std::atomic<bool> has_news_ = false;
  std::jthread thread_;
};

// The state that is kept from one connection to the next.
struct Run {
  const Relay& relay;
  Lookout lookout;
  Totals totals;
  unsigned failures = 0;  // Since it last got somewhere.

  Duration patience() const {
    return kFirstPatience * (1U << std::min(failures / kFailuresToDouble, kMostDoublings));
  }
};

// The work from one connection to the next failure. It checks the stream afresh, since that may have changed
// in between.
class Session {
 public:
  explicit Session(Run& run) : run_(run), relay_(run.relay), reader_(relay_.stream, find_place()) {
    awaited_ = relay_.stream.last().sequence;
    relay_.stream.read_after(reader_.place().sequence);
  }

  void exchange(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      relay_.observer.on_step(run_.patience() * 8);
      has_work_ = run_.lookout.take_news() || has_work_;
      if (may_publish() && Steady::now() >= yields_until_) {
        publish();
        if (relay_.once && !has_work_) return;
      }
      const Duration yield = std::chrono::ceil<Duration>(yields_until_ - Steady::now());
      read(relay_.stream.next(may_publish() ? std::max<Duration>(yield, 0s) : 1h));
    }
  }

 private:
  Mark find_place() {
    Reader reader(relay_.stream, {});
    const std::vector<Mark> trail = relay_.endpoint.trail();
    const auto held = std::ranges::find_if(trail, [&](const Mark& mark) { return reader.holds(mark); });
    const Mark place = held == trail.end() ? Mark{} : *held;
    if (held != trail.begin()) {
      relay_.endpoint.rewind(place.sequence);
      relay_.observer.on_loss(place.sequence);
      is_refilling_ = true;
      yield();
    }
    return place;
  }

  // Every store holds what the stream lost, and one copy is enough. Whoever starts first goes on alone.
  void yield() {
    std::random_device dice;
    yields_until_ = Steady::now() + std::chrono::milliseconds(std::uniform_int_distribution(200, 1000)(dice));
  }

  bool may_publish() const { return has_work_ && reader_.place().sequence >= awaited_; }

  void publish() {
    OutboundBatch batch = relay_.endpoint.take(relay_.stream.room());
    if (batch.parked > 0) relay_.observer.on_parked(kOutCursor, batch.parked);
    is_refilling_ = batch.refills.has_value();
    for (const std::uint64_t sequence : batch.due) receive(reader_.again(sequence));
    if (!batch.due.empty()) return;
    if (batch.spans.empty()) {
      has_work_ = false;
      got_somewhere();
      if (!std::exchange(was_level_, true)) relay_.observer.on_level();
      run_.lookout.watch_after(batch.head);
      return;
    }
    sent_ = {.follows = reader_.place(), .refills = batch.refills, .events = std::move(batch.events.text)};
    sent_spans_ = std::move(batch.spans);
    awaited_ = relay_.stream.publish(sent_);
    if (awaited_ <= reader_.place().sequence) throw stream_changed();
  }

  void read(Reading reading) {
    const bool is_idle = reading.is_idle;
    InboundBatch arrivals = reader_.sift(std::move(reading));
    for (InboundMessage& arrival : arrivals.messages) {
      if (!arrival.events.empty() && arrival.events == sent_.events) {
        arrival.events.clear();
        arrival.own = sent_spans_;
        run_.totals.published += size_of(sent_spans_);
        sent_ = {};
      } else if (arrival.refills && is_refilling_) {
        yield();
      }
    }
    if (!arrivals.messages.empty()) {
      receive(arrivals);
      got_somewhere();
      run_.failures = 0;
    }
    if (is_idle) check_for_stall();
  }

  void receive(const InboundBatch& arrivals) {
    const Received received = relay_.endpoint.receive(arrivals);
    run_.totals.received += received.added;
    if (received.parked > 0) relay_.observer.on_parked(kInCursor, received.parked);
  }

  // A consumer that is ahead of its stream looks like a quiet fleet.
  void check_for_stall() {
    const std::uint64_t overdue = std::max(awaited_, last_at_idle_);
    if (overdue > reader_.place().sequence && relay_.stream.get(overdue))
      throw Error(Code::kUnavailable, "the consumer delivers nothing, though the stream has more");
    awaited_ = 0;
    last_at_idle_ = relay_.stream.last().sequence;
    run_.failures = 0;
  }

  // A server that answers, and then refuses every message, does not count as connected.
  void got_somewhere() {
    if (!std::exchange(is_connected_, true)) relay_.observer.on_connected();
  }

  Run& run_;
  const Relay& relay_;
  bool is_refilling_ = false;
  Steady::time_point yields_until_;
  Reader reader_;
  bool is_connected_ = false;
  bool was_level_ = false;
  bool has_work_ = true;
  std::uint64_t awaited_ = 0;  // Nothing is published until this message has been read.
  std::uint64_t last_at_idle_ = 0;
  Message sent_;
  Spans sent_spans_;
};

// The owner's wait, unlike a sleep, ends when the store is stopped.
void pause(RelayEndpoint& endpoint, unsigned failures, const std::stop_token& stop) {
  const Duration time = std::min(kFirstPause * (1U << std::min(failures - 1, 10U)), kLongestPause);
  try {
    endpoint.wait(std::nullopt, time, stop);
  } catch (const Error& error) {
    if (error.code() != Code::kUnavailable) throw;
    pause_for(time, stop);
  }
}

}  // namespace

Totals Relay::run(const std::stop_token& stop) const {
  Run run{*this, {lookout, stream}};
  const std::stop_callback on_stop(stop, [&] { stream.ring(); });
  while (!stop.stop_requested()) {
    try {
      observer.on_step(run.patience() * 8);
      stream.open(run.patience());
      observer.on_reached();
      Session session(run);
      session.exchange(stop);
      stream.acknowledge();
      break;
    } catch (const Error& error) {
      if (error.code() != Code::kUnavailable && error.code() != Code::kConflict) throw;
      if (stop.stop_requested()) break;
      if (++run.failures >= kFailuresOfOnce && once) throw;
      observer.on_trouble(error);
    }
    pause(endpoint, run.failures, stop);
  }
  return run.totals;
}

}  // namespace donelog::relay
