#pragma once

#include <memory>
#include <string>

#include "engine/log/log.h"
#include "engine/subscription/cursors.h"

namespace donelog {

// A store that its owner holds, so that other programs can use it meanwhile. Any thread may use it.
// A call that the owner's death cuts short starts another owner, and goes on. A wait throws kStopped if
// someone stops the owner.
class Connected {
 public:
  Connected(Connected&&) noexcept;
  Connected& operator=(Connected&&) noexcept;
  ~Connected();

  Log& log();
  Cursors& cursors();

 private:
  friend Connected connect(const std::string& directory, Duration patience);
  struct Parts;
  explicit Connected(std::unique_ptr<Parts> parts);
  std::unique_ptr<Parts> parts_;
};

// Reaches the owner of the store in `directory`. If none runs, it starts the `donelogd` on the PATH, which
// creates the store if it must. This and each later call throw kUnavailable once the owner has been silent or
// out of reach for `patience`.
Connected connect(const std::string& directory, Duration patience = 30s);

}  // namespace donelog
