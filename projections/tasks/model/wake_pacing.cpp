#include "projections/tasks/model/wake_pacing.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"

namespace donelog {
namespace {

constexpr std::uint64_t kToken = Duration(1h).count();

}  // namespace

Time implausible_after(Duration longest_wait, Time now) {
  return now + longest_wait + 1s;
}

bool has_waited(Time since, Duration wait, Time now) {
  return since + wait <= now || since > implausible_after(wait, now);
}

std::size_t room_for_retries(const Backoffs& backoffs, Queue queue, std::uint32_t batch, Time now) {
  for (const Queue holding : {Queue::kRetries, queue}) {
    const auto found = backoffs.find(holding);
    if (found != backoffs.end() && !found->second.is_over(now)) return 0;
  }
  if (!backoffs.contains(queue)) return kAllTasks;
  const Backoff& backoff = backoffs.at(queue);
  // Each task in a try costs two records, and a parked wake may be tried for months.
  if (backoff.parked) return 1;
  if (queue == Queue::kRetries || queue == Queue::kReminderRetries || queue == Queue::kEscalationRetries)
    return batch;
  // Halved with each failure, until what the sender refuses is alone.
  return std::max<std::size_t>(std::min<std::size_t>(batch, backoff.tasks) >> std::min(backoff.failures, 63U),
                               1);
}

std::uint64_t Bucket::spent_at(std::uint32_t per_hour, Time now) const {
  if (at_ > implausible_after(1h, now)) return 0;
  const auto elapsed = static_cast<std::uint64_t>(std::clamp<Duration>(now - at_, {}, 1h).count());
  const std::uint64_t spent = std::min(spent_, per_hour * kToken);
  return spent - std::min(spent, elapsed * per_hour);
}

std::uint64_t Bucket::tokens(std::uint32_t per_hour, Time now) const {
  return (per_hour * kToken - spent_at(per_hour, now)) / kToken;
}

Time Bucket::next_token(std::uint32_t per_hour, Time now) const {
  const std::uint64_t lacking = (spent_at(per_hour, now) + kToken - 1) % kToken + 1;
  const Time from = at_ > implausible_after(1h, now) ? now : std::max(now, at_);
  return from + Duration(static_cast<Duration::rep>((lacking + per_hour - 1) / per_hour));
}

void Bucket::take(std::uint32_t per_hour, Time now) {
  spent_ = spent_at(per_hour, now) + kToken;
  at_ = now;
}

void Bucket::give_back() {
  spent_ -= std::min(spent_, kToken);
}

std::string Bucket::encode() const {
  return fmt::format("{} {}", spent_, format_time(at_));
}

Bucket Bucket::decode(std::string_view text) {
  const auto words = split(text, ' ');
  Bucket bucket;
  bucket.spent_ = parse_number(words.front()).value_or(0);
  bucket.at_ = parse_rfc3339(words.back()).value_or(Time{});
  return bucket;
}

}  // namespace donelog
