#pragma once

#include "engine/base/error.h"

namespace donelog {

// `error` with a hint that gives the command for its remedy, unless it has a hint already.
Error with_command_for_remedy(const Error& error);

}  // namespace donelog
