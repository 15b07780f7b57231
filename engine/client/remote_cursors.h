#pragma once

#include <string>
#include <string_view>

#include "engine/client/connection.h"
#include "engine/subscription/cursors.h"

namespace donelog {

// `Cursors` over the owner's socket. `connection` must outlive it.
// Once it has fetched, a stop ends any call with kStopped, so that a holder never starts the owner again.
class RemoteCursors final : public Cursors {
 public:
  explicit RemoteCursors(Connection& connection) : connection_(connection) {}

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

 private:
  Connection& connection_;
};

// The file that a `subscribe` process locks to hold a cursor. Unlike a lease, it outlasts the owner and ends
// with the process.
std::string cursor_lock_path(const std::string& directory, std::string_view name);

}  // namespace donelog
