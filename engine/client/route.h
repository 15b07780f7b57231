#pragma once

// Each call on the owner is declared once, as a `Route` in a *_routes.h, here or in cli/protocol. A client
// makes it with `ask`, and the owner answers it with `serve`, so a search for the route's name finds both.

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "engine/base/text.h"
#include "engine/client/connection.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"

namespace donelog {

enum class Method { kGet, kPost, kPut, kDelete };
using enum Method;

constexpr auto names_of(Method /*unused*/) {
  return std::to_array<std::string_view>({"GET", "POST", "PUT", "DELETE"});
}

// If not, the request travels in the query.
constexpr bool has_body(Method method) {
  return method == kPost || method == kPut;
}

// The request or the reply of a route that has none.
struct Nothing {};
BOOST_DESCRIBE_STRUCT(Nothing, (), ())

// A request or a reply whose bytes the two sides read and write themselves.
struct Custom {};

// One call on the owner. Its request and its reply are structs that the JSON codec knows.
template <Method kMethod, class Request, class Reply>
struct Route {
  std::string_view path;  // At most one segment is in braces.
  // The member of the request that fills that segment, as in `kPathFrom<&Finish::task>`. Without one, the
  // caller gives the segment beside the request.
  std::string& (*in_path)(Request&) = nullptr;
};

template <auto kMember>
inline constexpr auto kPathFrom = [](auto& request) -> std::string& { return request.*kMember; };

// The method and the target, with no query or body yet.
http::Request request_to(std::string_view method, std::string_view path, std::string_view argument);

template <Method kMethod, class Request, class Reply>
http::Request request_to(const Route<kMethod, Request, Reply>& route, std::string_view argument = {}) {
  return request_to(name_of(kMethod), route.path, argument);
}

// Adds each member that is set as a parameter of the same name, which a list of strings repeats.
template <class Request>
void add_parameters(std::string& target, const Request& request) {
  boost::mp11::mp_for_each<json::detail::MembersOf<Request>>([&](auto each) {
    const auto& value = request.*each.pointer;
    if constexpr (std::is_same_v<decltype(value), const std::vector<std::string>&>) {
      for (const std::string& text : value) http::add_parameter(target, each.name, text);
    } else if (!json::detail::is_empty(value)) {
      const std::string text = json::encode(value, json::Empty::kOmit);
      http::add_parameter(target, each.name, text.starts_with('"') ? json::View(text).string() : text);
    }
  });
}

// A request with an empty `id` gets one here, before the first try, so that every try has the same.
template <Method kMethod, class Request, class Reply>
// NOLINTNEXTLINE(performance-unnecessary-value-param): only some kinds of request have an id to fill in.
http::Request encode_request(const Route<kMethod, Request, Reply>& route, Request request,
                             std::string_view argument = {}) {
  if constexpr (requires { request.id; }) {
    if (request.id.empty()) request.id = random_hex(16);
  }
  http::Request encoded = request_to(route, route.in_path != nullptr ? route.in_path(request) : argument);
  if constexpr (has_body(kMethod)) {
    encoded.body = json::encode(request, json::Empty::kOmit);
    encoded.fields.add("content-type", http::kJson);
  } else {
    add_parameters(encoded.target, request);
  }
  return encoded;
}

// Returns the owner's reply, or throws its error. If the owner dies meanwhile, the next one is asked.
template <Method kMethod, class Request, class Reply>
Reply ask(Connection& owner, const Route<kMethod, Request, Reply>& route,
          std::type_identity_t<Request> request = {}) {
  const Purpose purpose = has_body(kMethod) ? Purpose::kWrite : Purpose::kRead;
  return json::decode<Reply>(json::View(owner.call(purpose, encode_request(route, std::move(request)))));
}

}  // namespace donelog
