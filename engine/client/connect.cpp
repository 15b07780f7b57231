#include "engine/client/connect.h"

#include "engine/client/owner_connection.h"
#include "engine/client/remote_cursors.h"
#include "engine/client/remote_log.h"

namespace donelog {

struct Connected::Parts {
  Parts(const std::string& directory, Duration patience) : connection(directory, patience) {}

  OwnerConnection connection;
  RemoteLog log{connection};
  RemoteCursors cursors{connection};
};

Connected::Connected(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Connected::Connected(Connected&&) noexcept = default;
Connected& Connected::operator=(Connected&&) noexcept = default;
Connected::~Connected() = default;

Log& Connected::log() {
  return parts_->log;
}

Cursors& Connected::cursors() {
  return parts_->cursors;
}

Connected connect(const std::string& directory, Duration patience) {
  Connected connected(std::make_unique<Connected::Parts>(directory, patience));
  connected.log().head();
  return connected;
}

}  // namespace donelog
