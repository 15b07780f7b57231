#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "engine/client/connection.h"

namespace donelog {

// A connection on the socket in a store's folder. It starts an owner if none runs.
class OwnerConnection : public Connection {
 public:
  explicit OwnerConnection(std::string directory, Duration patience = kDefaultPatience);

 protected:
  const std::string& directory() const { return directory_; }
  // No descriptor if another try is needed. `folder` is told where the socket is.
  Fd connect_or_start(http::Instant deadline, std::string* folder = nullptr);
  // Runs an owner's `command`, with these variables and the few that it may inherit. Returns once the new
  // owner serves, has given way to another or was killed, or at the deadline.
  void launch(std::vector<std::string> command, std::vector<std::string> environment,
              http::Instant deadline) const;

 private:
  // Starts the `donelogd` that is on the PATH.
  virtual void start_owner(http::Instant deadline) const;

  Fd connect_if_running() override;
  std::unique_ptr<http::Client> connect(http::Instant deadline) override;
  std::optional<std::int64_t> last_stop() const override;
  Error unreachable(const std::string& cause) const override;
  Error hung(const http::Client& client) const override;

  std::string directory_;
};

// Its pid is 0 if it has none in our PID namespace.
ucred owner_behind(const http::Client& client);

Error hung_owner(const std::string& directory, const http::Client& client, Duration patience);

}  // namespace donelog
