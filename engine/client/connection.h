#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/base/time.h"
#include "engine/http/client.h"
#include "engine/http/socket.h"

namespace donelog {

inline constexpr Duration kDefaultPatience = 30s;

// What a call is for, which decides what a stop does to it.
enum class Purpose {
  kWrite,  // It starts the owner again.
  kRead,   // Likewise, unless this connection has been waiting: then it throws kStopped.
  kWait,   // It throws kStopped if there was a stop since the connection's first call, or its last kStopped.
};

// The way to a store's owner. It connects at the first call, and again whenever it must. Any thread may call
// it, and calls that overlap each get a socket.
class Connection {
 public:
  virtual ~Connection() = default;

  // Returns the body of the reply, or throws the owner's error. It sends the request again if the owner dies,
  // so the request must be safe to repeat. On `stop` it returns an empty object.
  std::string call(Purpose purpose, const http::Request& request, const std::stop_token& stop = {});

  // The same for a read that may rightly take longer than the patience. It waits while the owner answers
  // others.
  std::string call_at_length(const http::Request& request);

  // The same for a request that changes from try to try, or streams. `attempt` makes one try with `exchange`.
  // Patience starts anew after each try whose `sink` took a part of the body.
  using Exchange = std::function<http::Response(http::Request, http::ExchangeOptions)>;
  void persist(Purpose purpose, const std::function<void(const Exchange&)>& attempt);

  // One try at a GET that starts no owner. Throws the error of an owner that answers with one.
  void check_if_running(std::string target);

  Duration patience() const { return patience_; }

 protected:
  // A call throws kUnavailable once the owner has been silent or out of reach for `patience`.
  explicit Connection(Duration patience) : patience_(patience) {}

 private:
  // No descriptor if nobody listens.
  virtual Fd connect_if_running() = 0;
  // Nothing if another try is needed.
  virtual std::unique_ptr<http::Client> connect(http::Instant deadline) = 0;
  // Adds the fields that each request has.
  virtual void sign(http::Request& /*request*/) const {}
  // As `stop_mark`, where that can be seen.
  virtual std::optional<std::int64_t> last_stop() const { return std::nullopt; }
  // For an owner that has failed a request: starts another in its place, and says whether it did.
  virtual bool replace_failed(const http::Client& /*client*/, http::Instant /*deadline*/) { return false; }
  // The errors for when patience runs out. `cause` is empty if nobody ever answered.
  virtual Error unreachable(const std::string& cause) const = 0;
  virtual Error hung(const http::Client& client) const = 0;

  http::Response exchange(http::Client& client, http::Request request, const http::ExchangeOptions& options);
  std::unique_ptr<http::Client> take_client(Purpose purpose, http::Instant deadline);
  void give_back(std::unique_ptr<http::Client> client);
  // The caller holds the mutex.
  void forget_owner();

  const Duration patience_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<http::Client>> idle_;
  std::optional<std::int64_t> stop_mark_;
  bool is_follower_ = false;
};

// Sleeps for longer each time, starting with no time at all.
class RetryPauses {
 public:
  void pause();

 private:
  Duration next_ = 0s;
};

}  // namespace donelog
