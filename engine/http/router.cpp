#include "engine/http/router.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/http/target.h"

namespace donelog::http {
namespace {

// Such a body would be ignored, and with it any filter that its sender put there.
void refuse_body(const Request& request) {
  if (const std::string_view body = trim(request.body); body.empty() || body == "{}") return;
  throw Error(Code::kInvalid, fmt::format("{} takes no body", request.method),
              "Put parameters in the query.");
}

}  // namespace

void Router::add(std::string method, std::string_view path, Handler handler) {
  const std::vector<std::string_view> segments = split(path.substr(1), '/');
  routes_.push_back({std::move(method), {segments.begin(), segments.end()}, std::move(handler)});
  if (path == "/") routes_.back().segments.clear();
}

void Router::add_grouped(std::string method, std::string_view path, Thread thread, GroupHandler handler) {
  // A request that spells the path in another way is served alone, as a group of one.
  add(method, path, [handler](Call& call) {
    Exchange exchange{call.request(), call.arguments};
    handler(std::array{&exchange});
    if (exchange.failure) std::rethrow_exception(exchange.failure);
    call.response = std::move(exchange.response);
  });
  GroupedRoute route{
      std::move(method), std::string(path.substr(0, path.find('{'))), {}, thread, std::move(handler)};
  if (route.before != path) route.after = path.substr(path.find('}') + 1);
  grouped_.push_back(std::move(route));
}

void Router::add_shortcut(std::string path, Shortcut shortcut) {
  shortcuts_.emplace(std::move(path), std::move(shortcut));
}

void Router::add_screen(std::function<void(const Request&)> screen) {
  screens_.push_back(std::move(screen));
}

std::vector<std::string> Router::routes() const {
  std::vector<std::string> names;
  names.reserve(routes_.size());
  for (const Route& route : routes_) names.push_back(route.method + " /" + join(route.segments, "/"));
  return names;
}

bool Router::GroupedRoute::matches(const Request& request) const {
  const std::string_view path = path_of(request.target);
  if (request.method != method || !path.starts_with(before)) return false;
  if (!after) return path == before;
  const std::size_t end = path.find('/', before.size());
  return path.substr(std::min(end, path.size())) == *after;
}

std::optional<std::size_t> Router::grouped_route(const Request& request, Thread thread) const {
  if (thread == Thread::kServer && would_wait_()) return std::nullopt;
  for (std::size_t i = 0; i < grouped_.size(); ++i) {
    if (grouped_[i].thread == thread && grouped_[i].matches(request)) return i;
  }
  return std::nullopt;
}

void Router::pass_screens(const Request& request) const {
  for (const auto& screen : screens_) screen(request);
}

Response Router::response_to(const std::exception& failure) const {
  const auto* error = dynamic_cast<const Error*>(&failure);
  const bool needs_words = word_ && error != nullptr && error->remedy() != Remedy::kNone;
  return needs_words ? error_response(word_(*error)) : error_response(failure);
}

void Router::serve(std::span<Exchange> group) const {
  for (const GroupedRoute& route : grouped_) {
    std::vector<Exchange*> admitted;
    for (Exchange& exchange : group) {
      if (!route.matches(exchange.request)) continue;
      admitted.reserve(group.size());  // Not before, since most routes have no request.
      try {
        pass_screens(exchange.request);
        if (route.after) {
          const auto index = static_cast<std::size_t>(std::ranges::count(route.before, '/') - 1);
          exchange.arguments = {path_segments(exchange.request.target).at(index)};
        }
        admitted.push_back(&exchange);
      } catch (const std::exception&) {
        exchange.failure = std::current_exception();
      }
    }
    try {
      if (!admitted.empty()) route.handler(admitted);
    } catch (const std::exception&) {
      for (Exchange* exchange : admitted) exchange->failure = std::current_exception();
    }
  }
  for (Exchange& exchange : group) {
    try {
      if (exchange.failure) std::rethrow_exception(std::exchange(exchange.failure, nullptr));
    } catch (const std::exception& failure) {
      exchange.response = response_to(failure);
    }
  }
}

std::optional<Response> Router::try_shortcut(const Request& request) const {
  const auto shortcut = shortcuts_.find(path_of(request.target));
  if (shortcut == shortcuts_.end() || request.method != "GET" || !request.body.empty() || would_wait_())
    return std::nullopt;
  try {
    pass_screens(request);
    Response response;
    return shortcut->second(request, response) ? std::optional(std::move(response)) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

bool Router::serve(Call& call) const {
  try {
    pass_screens(call.request());
    dispatch(call);
    return call.finish();
  } catch (const std::exception& failure) {
    return call.fail(response_to(failure));
  }
}

void Router::dispatch(Call& call) const {
  const Request& request = call.request();
  const std::vector<std::string> path = path_segments(request.target);
  std::vector<std::string> methods;
  for (const Route& route : routes_) {
    auto arguments = match_path(route.segments, path);
    if (!arguments) continue;
    if (route.method == request.method || (route.method == "GET" && request.method == "HEAD")) {
      if (route.method == "GET" || route.method == "DELETE") refuse_body(request);
      call.arguments = std::move(*arguments);
      route.handler(call);
      return;
    }
    methods.push_back(route.method);
    if (route.method == "GET") methods.emplace_back("HEAD");
  }
  const std::string name = in_quotes(path_of(request.target));
  if (methods.empty())
    throw Error(Code::kNotFound, "there is no route " + name, "Check the path's spelling.");
  call.response =
      error_response(Refusal(405, fmt::format("{} does not take {}", name, in_quotes(request.method)),
                             fmt::format("Use {}.", join(methods, " or "))));
  call.response.fields.add("allow", join(methods, ", "));
}

}  // namespace donelog::http
