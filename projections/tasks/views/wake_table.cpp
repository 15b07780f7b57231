#include "projections/tasks/views/wake_table.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "projections/tasks/views/task_keys.h"

namespace donelog {

BOOST_DESCRIBE_STRUCT(WakePart, (), (task, intents, round, collector, took_token, step, stamp, is_replaced))
BOOST_DESCRIBE_STRUCT(Backoff, (), (failures, retry_at, parked))

namespace {

constexpr std::string_view kWakes = "wake/";
constexpr std::string_view kInFlight = "flight/";
constexpr std::string_view kBuckets = "bucket/";
constexpr std::string_view kBackoffs = "backoff/";
constexpr std::string_view kRetries = "retries/";

using task_keys::key;

std::string key(std::string_view prefix, Queue queue, std::string_view collector) {
  return fmt::format("{}{}/{}", prefix, number(queue), collector);
}

std::uint64_t retries_in(const State& state, Queue queue, std::string_view collector) {
  return parse_number(state.get(key(kRetries, queue, collector)).value_or("")).value_or(0);
}

std::optional<Backoff> backoff_of(const State& state, Queue queue, std::string_view collector) {
  const auto stored = state.get(key(kBackoffs, queue, collector));
  return stored ? std::optional(json::decode<Backoff>(json::View(*stored))) : std::nullopt;
}

void apply_to_backoffs(const Fact& fact, const Moved& outcome, State& state) {
  const std::string& collector = outcome.collector;
  const bool suspect = outcome.suspect == true;
  const Queue queue = retry_queue(outcome.round(), suspect);
  if (outcome.step == Step::kSent) {
    for (const Queue released :
         {Queue::kRetries, Queue::kReminderRetries, Queue::kEscalationRetries, queue}) {
      if (backoff_of(state, released, collector)) state.erase(key(kBackoffs, released, collector));
    }
    return;
  }
  const auto set = [&](Queue of, const Backoff& backoff) {
    if (retries_in(state, of, collector) > 0) state.put(key(kBackoffs, of, collector), json::encode(backoff));
  };
  const std::optional<Backoff> before = backoff_of(state, queue, collector);
  if (before && before->failures == outcome.failures) return;
  set(queue, {std::max(outcome.failures, 1U), outcome.retry_at.value_or(fact.time),
              outcome.pickup == Pickup::kParked});
  // The sender may be down again, so the next retry is not one that follows a success.
  const Queue others = retry_queue(outcome.round(), /*suspect=*/false);
  if (suspect && !backoff_of(state, others, collector)) set(others, {1, fact.time});
}

void mark_replaced(const std::string& wake, const std::string& task, State& state) {
  const std::string name = key(kWakes, wake + '/' + task);
  const auto text = state.get(name);
  if (!text) return;
  auto part = json::decode<WakePart>(json::View(*text));
  part.is_replaced = true;
  state.put(name, json::encode(part, json::Empty::kOmit));
}

}  // namespace

std::vector<Moved> intents_of(Log& log, const WakePart& part) {
  std::vector<Moved> intents;
  intents.reserve(part.intents.size());
  for (const Position position : part.intents)
    intents.push_back(
        std::get<Moved>(to_fact(Record(line_at(log, position, ArchiveUse::kNone))).value().change));
  return intents;
}

void apply_to_wake(const Fact& fact, const Moved& moved, State& state) {
  for (const std::string& wake : moved.replaces) mark_replaced(wake, fact.task, state);
  const std::string name = moved.wake + '/' + fact.task;
  WakePart part = json::decode<WakePart>(json::View(state.get(key(kWakes, name)).value_or("{}")));
  // A sender retries the wakes of the one before it, whose facts may arrive later.
  Stamp stamp = stamp_of(fact);
  if (stamp < part.stamp) return;
  const bool is_intent = moved.step == Step::kBuilt;
  const bool begins_try = is_intent && (part.step != Step::kBuilt || part.stamp.writer != stamp.writer);
  if (begins_try) part = {fact.task, {}, moved.round(), moved.collector, moved.wakes_per_hour > 0U};
  if (is_intent) part.intents.push_back(fact.position);
  if (part.took_token && (begins_try || moved.step == Step::kFailed)) {
    Bucket bucket = WakeTable(state).bucket(part.collector);
    begins_try ? bucket.take(*moved.wakes_per_hour, fact.time) : bucket.give_back();
    part.took_token = begins_try;
    state.put(key(kBuckets, part.collector), bucket.encode());
  }
  is_intent ? state.put(key(kInFlight, name), stamp.writer) : state.erase(key(kInFlight, name));
  part.step = moved.step;
  part.stamp = std::move(stamp);
  state.put(key(kWakes, name), json::encode(part, json::Empty::kOmit));
  if (moved.step == Step::kSent || moved.step == Step::kFailed) apply_to_backoffs(fact, moved, state);
}

void count_retries(State& state, Queue queue, const std::string& collector, std::int64_t more) {
  const std::int64_t count = static_cast<std::int64_t>(retries_in(state, queue, collector)) + more;
  state.put(key(kRetries, queue, collector), std::to_string(count));
  if (count == 0) state.erase(key(kBackoffs, queue, collector));
}

std::vector<WakePart> WakeTable::parts_of(const std::string& wake) const {
  std::vector<WakePart> parts;
  state_.scan(key(kWakes, wake) + '/', {}, [&](std::string_view /*listing*/, std::string_view value) {
    parts.push_back(json::decode<WakePart>(json::View(value)));
    return true;
  });
  return parts;
}

std::vector<std::string> WakeTable::in_flight(std::string_view writer) const {
  std::vector<std::string> wakes;
  state_.scan(kInFlight, {}, [&](std::string_view listing, std::string_view builder) {
    if (!writer.empty() && builder != writer) return true;
    listing.remove_prefix(kInFlight.size());
    const std::string_view wake = listing.substr(0, listing.find('/'));
    if (wakes.empty() || wakes.back() != wake) wakes.emplace_back(wake);
    return true;
  });
  return wakes;
}

Backoffs WakeTable::backoffs(std::string_view collector) const {
  Backoffs backoffs;
  for (const Queue queue : kRetryQueues) {
    std::optional<Backoff> backoff = backoff_of(state_, queue, collector);
    if (!backoff) continue;
    backoff->tasks = retries_in(state_, queue, collector);
    backoffs[queue] = *backoff;
  }
  return backoffs;
}

Bucket WakeTable::bucket(std::string_view collector) const {
  return Bucket::decode(state_.get(key(kBuckets, collector)).value_or(""));
}

}  // namespace donelog
