#pragma once

#include <cstdint>

#include "projections/secrets/secrets.h"

namespace donelog {

// The values of the variables whose names say key, token, secret or password.
Secrets own_secret_variables();
// The same of another process, as it was started. None if /proc hides it.
Secrets secret_variables_of(std::int32_t pid);

}  // namespace donelog
