#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "engine/log/local_log.h"
#include "engine/store/activity.h"
#include "engine/store/archive.h"
#include "engine/store/counts.h"
#include "engine/store/gate.h"
#include "engine/store/waiters.h"

namespace donelog::store {

// There is no committer thread. A writer that finds no commit under way commits for all who are waiting, so a
// lone writer pays for no hand-off, and a test can drive everything from one thread.
class StoredLog final : public LocalLog {
 public:
  StoredLog(Gate& gate, Waiters& waiters, const Clock& clock, rocksdb::Env& env)
      : gate_(gate), waiters_(waiters), clock_(clock), archive_(*this, gate, env) {}

  Archive& archive() { return archive_; }

  // Appends one event in a commit of its own, to which `with_it` may add.
  Receipt append_with(const Event& event, const std::function<void(Contents&, Writes&)>& with_it);

  Activity activity() const { return meter_.read(); }

  // Saves the readings of the clock that the newest records lack. No other call may be under way.
  void add_missing_readings();

  // Leaves little for the next start to do. No other call may be under way.
  void close() noexcept;

  std::vector<Receipt> append(std::span<const Event> events, std::span<const Expectation> expectations,
                              const std::optional<Condition>& condition = {}) override;
  void append_each(std::span<Batch> batches) override;
  Position read(const Query& query, const LineSink& sink) override;
  bool wait(const Filter& filter, Position after, Duration timeout, std::stop_token stop) override;
  Query resolve(const Query& query) override;
  std::vector<StreamRow> streams(const NamePage& listing) override;
  std::vector<TypeRow> types(const NamePage& listing) override;
  Position head() override;
  const std::string& id() const override { return gate_.id(); }
  std::optional<Position> find(std::string_view source, std::string_view id) override;
  std::uint64_t count(const Filter& filter, Position after) override;

 private:
  bool is_free() const { return finished_ == started_ && !is_taken_; }
  void commit_group(std::span<Batch* const> batches);

  Gate& gate_;
  Waiters& waiters_;
  const Clock& clock_;
  ActivityMeter meter_;
  Counts counts_;
  Archive archive_;

  std::mutex mutex_;
  std::condition_variable group_done_;
  std::vector<Batch*> queued_;  // For group number `started_ + 1`.
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
  bool is_taken_ = false;  // By `append_with`.
};

}  // namespace donelog::store
