#pragma once

#include "engine/base/error.h"

namespace donelog::cli {

// An `Error` that a command throws becomes the status for its code.
enum class Exit {
  kOk = 0,
  kNegative = 1,
  kInvalid = 2,
  kConflict = 3,
  kDamaged = 4,
  kUnavailable = 5,
  kDenied = 6
};

constexpr Exit exit_for(Code code) {
  switch (code) {
    case Code::kNotFound:
      return Exit::kNegative;
    case Code::kInvalid:
      return Exit::kInvalid;
    case Code::kConflict:
      return Exit::kConflict;
    case Code::kUnauthenticated:
    case Code::kForbidden:
      return Exit::kDenied;
    case Code::kDamaged:
      return Exit::kDamaged;
    case Code::kUnavailable:
    case Code::kStopped:
      break;
  }
  return Exit::kUnavailable;
}

}  // namespace donelog::cli
