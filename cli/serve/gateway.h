#pragma once

#include <string>

#include "cli/serve/credentials.h"
#include "engine/base/file.h"

namespace donelog::serve {

// Passes the requests that come on `listener` to the owner of `store`, if their tokens allow them, and the
// answers back as they come. It runs on the calling thread, for ever. Without a `certificate` there is no
// TLS.
void run_gateway(const Fd& listener, const std::string& store, Tokens& tokens, Certificate* certificate);

}  // namespace donelog::serve
