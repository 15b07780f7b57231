#pragma once

// For routes that take a struct and answer with one.

#include <string>

#include "cli/owner/handlers/request_limits.h"
#include "engine/base/text.h"
#include "engine/http/call.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"

namespace donelog {

// No body is an empty object. Throws kInvalid for an unknown field, and for any parameter.
template <class Request>
Request body_of(const http::Call& call, std::size_t envelope = 1) {
  const http::Parameters none(call.request().target, {});
  const std::string_view body = call.request().body;
  const std::string text = checked_body(body.empty() ? "{}" : body, envelope);
  return json::decode<Request>(json::View(text), json::Unknown::kRefuse);
}

// For a route that takes nothing, so that a field such as "dry_run" is not ignored.
inline void refuse_any_input(const http::Call& call) {
  const http::Parameters none(call.request().target, {});
  if (trim(call.request().body).empty()) return;
  const std::string text = checked_body(call.request().body);
  if (json::Items member{json::View(text)}; member.next()) json::detail::refuse_member(member.name());
}

template <class Reply>
void answer(http::Call& call, const Reply& reply) {
  set_json(call.response, json::encode(reply));
}

}  // namespace donelog
