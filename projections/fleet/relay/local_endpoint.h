#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/log/local_log.h"
#include "engine/log/state_store.h"
#include "engine/subscription/local_cursors.h"
#include "projections/fleet/election/membership.h"
#include "projections/fleet/relay/endpoint.h"
#include "projections/secrets/secrets.h"

namespace donelog::relay {

// All that the relay endpoint keeps. Erasing it loses nothing: the relay then reads the stream from its
// start.
inline constexpr std::string_view kRelayKeys = "relay/";

// The relay endpoint of a store, of which there must be one such object. Any thread may call it. The
// arguments must outlive it.
class LocalEndpoint final : public RelayEndpoint {
 public:
  struct Neighbours {
    std::function<std::shared_ptr<const Secrets>()> secrets;
    // Told of each `fleet.*` event of the store's own that has come in the stream, before the place moves.
    std::function<void(const CaughtUp&)> caught_up;
    // Told of each event of the store's own source that the log lacks, before it is appended.
    std::function<void(const Event&)> heard_as_own = [](const Event& /*event*/) {};
  };

  LocalEndpoint(LocalLog& log, StateStore& state, const Clock& clock, Neighbours neighbours);

  std::vector<Mark> trail() override;
  void rewind(std::uint64_t sequence) override;
  OutboundBatch take(std::uint64_t room) override;
  Received receive(const InboundBatch& arrivals) override;
  bool wait(std::optional<Position> head, Duration timeout, std::stop_token stop) override;

  // kOutCursor and kInCursor, for the store in `directory`.
  std::vector<BuiltIn> cursors(const std::string& directory);

 private:
  void retry_after_upgrade();
  void tell_of_own(const std::vector<Span>& read);
  CursorStatus status(std::string_view cursor);
  std::uint64_t retry(std::string_view cursor, const std::vector<Position>& positions);

  LocalLog& log_;
  StateStore& state_;
  const Clock& clock_;
  const Neighbours neighbours_;
  std::atomic<bool> has_checked_version_ = false;
  std::mutex mutex_;
  std::stop_source bell_;  // Rung by a retry, and made anew by the next `take`.
};

}  // namespace donelog::relay
