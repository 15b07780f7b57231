#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/time.h"
#include "engine/http/client.h"
#include "engine/http/socket.h"

namespace donelog {

// What to do where there is no store yet.
enum class IfMissing {
  kCreate,
  kRefuse,  // Throw kNotFound.
};

inline constexpr Duration kDefaultPatience = 30s;

// What a call is for, which decides what a stop does to it.
enum class Purpose {
  kWrite,  // It starts the owner again.
  kRead,   // Likewise, unless this connection has been waiting: then it throws kStopped.
  kWait,   // It throws kStopped if there was a stop since the connection's first call, or its last kStopped.
};

// The way to a store's owner. It connects at the first call, and starts the owner if none runs
// or the one that runs is more confined than this process. It serves one thread at a time.
class Connection {
 public:
  // A call throws kUnavailable once the owner has been silent or out of reach for `patience`.
  Connection(std::string directory, IfMissing if_missing, Duration patience = kDefaultPatience);

  // Returns the body of the reply, or throws the owner's error. It sends the request again if the owner dies,
  // so the request must be safe to repeat. On `stop` it returns an empty object.
  std::string call(Purpose purpose, const http::Request& request, const std::stop_token& stop = {});

  // The same for a request that changes from try to try, or streams. `attempt` makes one try with `exchange`.
  // Patience starts anew after each try whose `sink` took a part of the body.
  using Exchange = std::function<http::Response(http::Request, http::ExchangeOptions)>;
  void persist(Purpose purpose, const std::function<void(const Exchange&)>& attempt);

  // One try at a GET that starts no owner. Throws the error of an owner that answers with one.
  void check_if_running(std::string target);

  Duration patience() const { return patience_; }

 private:
  http::Response exchange(http::Client& client, http::Request request, const http::ExchangeOptions& options);
  // Nothing if another try is needed.
  std::unique_ptr<http::Client> connect(http::Instant deadline);
  // Starts an owner in the place of the one behind `client`. Returns false if this process cannot start one.
  bool replace_owner(const http::Client& client, http::Instant deadline);
  void check_for_stop();
  void forget_owner();

  std::string directory_;
  IfMissing if_missing_;
  Duration patience_;
  std::unique_ptr<http::Client> idle_;  // Taken for each call, so a call from within a sink makes its own.
  std::optional<std::int64_t> stop_mark_;
  bool is_follower_ = false;
  bool replaces_after_failure_ = false;  // Holds for the owner of the latest connection.
};

// Whether `directory` holds a store, whole or not. Saved endings make one, and settings alone do not.
bool store_exists(const std::string& directory);

// Ends the store's owner and its followers, and waits until it is gone. Returns whether one was running.
bool stop_owner(const std::string& directory);

}  // namespace donelog
