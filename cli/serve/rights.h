#pragma once

#include "engine/http/message.h"
#include "projections/secrets/tokens.h"

namespace donelog::serve {

// The header that the owner is to get for `request`: the fields that a caller may set, and the token's grant.
// Throws kForbidden unless one of the token's scopes names the route.
http::Fields admit(const Token& token, const http::Request& request);

}  // namespace donelog::serve
