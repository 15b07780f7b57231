#include "projections/fleet/relay/reader.h"

#include <fmt/core.h>

#include "engine/base/error.h"

namespace donelog::relay {
namespace {

constexpr std::size_t kRecentMarks = 16'384;

InboundMessage lost(std::uint64_t sequence) {
  return {.mark = {sequence},
          .fault =
              "the stream lacks this message, and perhaps the next ones: delete the stream, and the relays "
              "will fill a new one",
          .is_lost = true};
}

InboundMessage arrival_of(Message message) {
  if (message.events.size() > kMaxBatchBytes) {
    return {.mark = message.mark,
            .fault = fmt::format("the message is over the limit of {} bytes", kMaxBatchBytes)};
  }
  return {.mark = message.mark, .events = std::move(message.events), .refills = message.refills};
}

}  // namespace

Error stream_changed() {
  return {Code::kUnavailable, "the stream has lost messages, or was made anew"};
}

bool Reader::holds(const Mark& mark) {
  if (mark.sequence == 0) return true;
  const std::optional<Message> message = stream_.get(mark.sequence);
  return message && message->mark == mark;
}

// `later` is a message that has just come.
std::optional<std::int64_t> Reader::stamp_at(std::uint64_t sequence, const Mark& later) {
  if (sequence == 0) return 0;
  if (sequence >= later.sequence) return std::nullopt;
  if (const auto known = recent_.find(sequence); known != recent_.end()) return known->second;
  std::optional<Message> message = stream_.get(sequence);
  if (!message) {
    // A server that has just become the leader may not have caught up.
    if (!holds(later)) throw stream_changed();
    message = stream_.get(sequence);
  }
  return message ? std::optional(message->mark.stamp) : std::nullopt;
}

InboundBatch Reader::sift(Reading reading) {
  // The last message may be large, and a quiet fleet should not fetch it again and again.
  const bool is_in_doubt = reading.is_resumed || (reading.is_idle && stream_.last() != place_);
  if (is_in_doubt && !holds(place_)) throw stream_changed();
  InboundBatch arrivals{.after = place_.sequence, .pending = reading.pending};
  recent_.emplace(place_.sequence, place_.stamp);
  for (Message& message : reading.messages) {
    const Mark mark = message.mark;
    if (mark.sequence <= place_.sequence) continue;
    if (const std::uint64_t next = place_.sequence + 1; mark.sequence > next) {
      if (stamp_at(next, mark) || stamp_at(mark.sequence - 1, mark))
        throw Error(Code::kUnavailable, "the consumer has skipped a message");
      arrivals.messages.push_back(lost(next));
    }
    const bool counts = stamp_at(message.follows.sequence, mark) == message.follows.stamp;
    arrivals.messages.push_back(counts ? arrival_of(std::move(message)) : InboundMessage{.mark = mark});
    place_ = mark;
    recent_.emplace(mark.sequence, mark.stamp);
    if (recent_.size() > kRecentMarks) recent_.erase(recent_.begin());
  }
  return arrivals;
}

InboundBatch Reader::again(std::uint64_t sequence) {
  std::optional<Message> message = stream_.get(sequence);
  if (!holds(place_)) throw stream_changed();
  return {.messages = {message ? arrival_of(std::move(*message)) : lost(sequence)}};
}

}  // namespace donelog::relay
