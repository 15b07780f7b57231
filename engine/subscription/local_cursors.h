#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/log/local_log.h"
#include "engine/log/state_store.h"
#include "engine/subscription/cursors.h"

namespace donelog {

// A subscriber that keeps its own place. It is listed with the cursors, and cannot be held, sought or
// dropped.
struct BuiltIn {
  std::string name;
  std::function<CursorStatus()> status;  // All but `name` and `built_in`.
  // As in `Cursors`. One that parks nothing leaves them empty.
  std::function<std::vector<Parked>(Position after, std::uint64_t limit)> parked;
  std::function<std::uint64_t(const std::vector<Position>& positions)> retry;
  std::function<void()> dismiss;    // If set, a drop calls it to forget what is parked.
  std::function<bool()> is_listed;  // Empty means always.
};

struct CursorOptions {
  std::vector<BuiltIn> built_ins;
  // Whether some process has the lock of a cursor, or of one of its workers, all to itself, or else with
  // others if `or_shared`. See kLockHolder.
  std::function<bool(const std::string& name, bool or_shared)> is_locked;
  // Takes secrets out of an error before it is kept.
  std::function<std::string(std::string_view error)> mask;
};

// The cursors of a store, of which there must be one such object. Any thread may call it. It runs no thread
// of its own, so fetches that do not wait can step it. The arguments must outlive it.
class LocalCursors final : public Cursors {
 public:
  LocalCursors(LocalLog& log, StateStore& state, const Clock& clock, CursorOptions options = {});
  ~LocalCursors() override;

  std::vector<CursorStatus> list() override;
  void open(const std::string& name, const Subscription& subscription) override;
  Delivery fetch(const std::string& name, const Fetch& fetch, std::stop_token stop) override;
  Settled ack(const std::string& name, const Ack& ack) override;
  Settled nack(const std::string& name, const Nack& nack) override;
  void release(const std::string& name, const std::string& holder) override;
  std::vector<Parked> parked(const std::string& name, Position after, std::uint64_t limit) override;
  std::uint64_t retry(const std::string& name, const std::vector<Position>& positions) override;
  void seek(const std::string& name, Position next) override;
  void drop(const std::string& name) override;

  // Whether a cursor or a built-in subscriber has this name, and was not made by `creator`.
  bool is_anothers(const std::string& name, const std::string& creator);

  // Erases the error of each cursor that has failed one of these records, since a handler's error may quote
  // it.
  void erase_errors(std::span<const Position> positions);

 private:
  struct Slot;
  struct Look;
  enum class Access { kRead, kWrite };  // Only a read works while the store cannot be written.

  const BuiltIn* built_in(const std::string& name) const;
  std::shared_ptr<Slot> slot_of(const std::string& name);
  template <class Use>
  auto with_cursor(const std::string& name, Access access, Use use);
  Look look(const std::string& name, const Fetch& fetch);

  LocalLog& log_;
  StateStore& state_;
  const Clock& clock_;
  const CursorOptions options_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Slot>> slots_;
};

}  // namespace donelog
