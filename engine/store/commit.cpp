#include "engine/store/commit.h"

#include <algorithm>

#include <boost/unordered/unordered_flat_map.hpp>
#include <fmt/core.h>

#include "engine/base/unicode.h"
#include "engine/store/matches.h"
#include "engine/store/record_times.h"

namespace donelog::store {
namespace {

void require_equal(const Event& event, std::string_view original, Position position, std::string_view where) {
  if (event.text() == original ||
      json::canonical(json::View(event.text())) == json::canonical(json::View(original))) {
    return;
  }
  throw Error(Conflict{.reason = Conflict::Reason::kIdReused, .position = position},
              fmt::format("the id {} from source {} belongs to a different event {}", in_quotes(event.id()),
                          in_quotes(event.source()), where),
              "An id is used once for ever. Repeat the first event exactly, or give this one a new id.");
}

// The batches of one commit, as they are decided.
class Group {
 public:
  Group(Contents& contents, Time now)
      : contents_(contents),
        now_(now),
        base_(contents.head),
        writes_(contents.database),
        records_(writes_, contents.frontier) {
    recorded_ = format_time(std::max(contents.recorded, now));
  }

  void add(Batch& batch) {
    // Deciding changes nothing, so a batch that is refused leaves no trace.
    try {
      decide(batch);
    } catch (const Error& error) {
      batch.error = error;
      return;
    }
    batch.receipts.reserve(plans_.size());
    for (std::size_t i = 0; i < plans_.size(); ++i) {
      const Plan& plan = plans_[i];
      if (plan.original || plan.twin != i) {
        const Receipt original = plan.original ? *plan.original : batch.receipts[plan.twin];
        batch.receipts.push_back({original.position, original.version, /*duplicate=*/true});
      } else {
        batch.receipts.push_back(write(batch.events[i], plan.slot));
      }
    }
  }

  std::vector<const Event*> finish(ActivityMeter& meter, const std::function<void(Writes&)>& with_them) {
    if (added_.empty()) return {};
    if (with_them) with_them(writes_);
    records_.close_chunk();
    if (now_ < contents_.recorded) put_reading(writes_, base_ + added_.size(), now_);
    contents_.recorded = std::max(contents_.recorded, now_);
    if (!std::exchange(contents_.has_committed, true)) {
      put_end_marker(writes_);
      contents_.has_end_marker = true;
    }
    const auto start = std::chrono::steady_clock::now();
    writes_.commit(Durability::kSynced);
    meter.add_sync(added_.size(),
                   std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - start));
    contents_.acknowledge();
    // A store whose head is 0 may be made afresh, so that must not outlast its first record.
    if (base_ == Position{}) contents_.head_file.sync();
    contents_.head = base_ + added_.size();
    return std::move(added_);
  }

 private:
  struct Plan {
    IdSlot slot{};
    std::optional<Receipt> original;  // Set if the event is in the log, or in an earlier batch.
    std::size_t twin = 0;             // The first event of the batch with the same identity.
  };

  void decide(const Batch& batch) {
    plans_.clear();
    firsts_.clear();
    bool adds = batch.events.empty();
    for (const Event& event : batch.events) {
      Plan plan = look_up(event);
      if (!plan.original) plan.twin = find_twin(batch, plan.slot);
      adds = adds || !plan.original;
      plans_.push_back(plan);
    }
    if (!adds) return;
    for (const auto& [stream, expected] : batch.expectations) {
      if (const Version actual = contents_.index->version_of(stream); actual != expected) {
        throw Error(Conflict{Conflict::Reason::kWrongVersion, stream, expected, actual},
                    fmt::format("stream {} is at version {}, not {}", in_quotes(stream), number(actual),
                                number(expected)),
                    "Read the stream again, then retry.");
      }
    }
    if (const auto match = batch.condition != nullptr ? first_match(*batch.condition) : std::nullopt) {
      throw Error(Conflict{.reason = Conflict::Reason::kConditionFailed, .position = *match},
                  fmt::format("record {} matches the condition", number(*match)),
                  "Read the query again, then retry.");
    }
  }

  // Among the committed records, and then those of the batches ahead in this group.
  std::optional<Position> first_match(const Condition& condition) const {
    const Position from = std::min(condition.after, kLastPosition) + 1;
    if (const auto match = find_match(contents_, condition.unless, {from, base_})) return match;
    for (Position at = std::max(from, base_ + 1); at <= base_ + added_.size(); at = at + 1) {
      if (condition.unless.matches(*added_[number(at) - number(base_) - 1])) return at;
    }
    return std::nullopt;
  }

  Plan look_up(const Event& event) {
    std::optional<Receipt> original;
    const auto holds = [&](Position position) {
      if (position > base_) {
        const std::size_t index = number(position) - number(base_) - 1;
        if (added_[index]->id() != event.id() || added_[index]->source() != event.source()) return false;
        require_equal(event, added_[index]->text(), position, "that was sent at the same moment");
        original = {position, versions_[index]};
        return true;
      }
      if (!stored_) stored_.emplace(contents_.database);
      const Record record(stored_->line(position));
      if (record.event().text() != event.text()) {
        if (!has_identity(record, event.source(), event.id())) return false;
        // To tell an erased event from another would confirm a guess at it.
        if (!record.is_stub() && !record.is_remnant())
          require_equal(event, record.event().text(), position,
                        fmt::format("at position {}", number(position)));
      }
      original = {position, record.version()};
      return true;
    };
    const IdSlot slot = contents_.index->find_id(event.source(), event.id(), std::cref(holds)).slot;
    return {slot, original};
  }

  std::size_t find_twin(const Batch& batch, IdSlot slot) {
    const std::size_t index = plans_.size();
    if (batch.events.size() == 1) return index;
    const Event& event = batch.events[index];
    for (std::uint64_t key = number(slot);; ++key) {
      const std::size_t first = firsts_.emplace(key, index).first->second;
      if (first == index) return index;
      if (const Event& other = batch.events[first];
          other.id() == event.id() && other.source() == event.source()) {
        require_equal(event, other.text(), {}, "in the same batch");
        return first;
      }
    }
  }

  Receipt write(const Event& event, IdSlot slot) {
    const Version version = contents_.index->add(slot, event.stream(), event.type(), event.tags());
    records_.add(event.stream(), version, recorded_, event.text());
    contents_.unsealed_bytes += event.text().size();
    added_.push_back(&event);
    versions_.push_back(version);
    return {base_ + added_.size(), version};
  }

  Contents& contents_;
  Time now_;
  Position base_;
  std::string recorded_;
  Writes writes_;
  RecordWriter records_;
  std::optional<RecordReader> stored_;
  std::vector<const Event*> added_;
  std::vector<Version> versions_;
  std::vector<Plan> plans_;  // For the batch being decided.
  boost::unordered_flat_map<std::uint64_t, std::size_t> firsts_;
};

}  // namespace

std::vector<const Event*> commit(Contents& contents, std::span<Batch* const> batches, Time now,
                                 ActivityMeter& meter, const std::function<void(Writes&)>& with_them) {
  Group group(contents, now);
  for (Batch* batch : batches) group.add(*batch);
  return group.finish(meter, with_them);
}

}  // namespace donelog::store
