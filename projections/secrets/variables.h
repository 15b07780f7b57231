#pragma once

#include <cstdint>
#include <span>

#include "projections/secrets/secrets.h"

namespace donelog {

// The values of the variables whose names say key, token, secret or password.
Secrets own_secret_variables();
// The same of another process, as it was started. None if /proc hides it.
Secrets secret_variables_of(std::int32_t pid);
// The same among the words of a command, such as `API_KEY=…` after `env`, or `--token=…`.
Secrets secret_variables_in(std::span<const std::string> words);

}  // namespace donelog
