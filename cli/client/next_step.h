#pragma once

#include <string>
#include <string_view>

#include "engine/base/error.h"

namespace donelog::cli {

// `error` with a hint that the user can act on. One with none is sent to the help of `command`, or to the
// doctor. The owner does not know how the store was named, so the commands in its hints are
// made to start with `program`, which is `Invocation::program`.
Error with_next_step(const Error& error, std::string_view command, const std::string& program);

}  // namespace donelog::cli
