#pragma once

// The owner's side of a `Route`.

#include <string>
#include <string_view>
#include <vector>

#include "cli/owner/handlers/request_limits.h"
#include "cli/protocol/long_work.h"
#include "engine/client/route.h"
#include "engine/http/router.h"
#include "engine/log/log.h"

namespace donelog {

// Throws kInvalid for a parameter that is not a member of `Request`.
template <class Request>
http::Parameters parameters_of(const http::Request& sent) {
  std::vector<std::string_view> names;
  boost::mp11::mp_for_each<json::detail::MembersOf<Request>>(
      [&](auto each) { names.emplace_back(each.name); });
  return {sent.target, names};
}

template <class Request>
http::Parameters parameters_of(const http::Call& call) {
  return parameters_of<Request>(call.request());
}

// Leaves `value` as it is if the parameter is not given.
template <class T>
void read_parameter(const http::Parameters& parameters, std::string_view name, T& value) {
  if (parameters.all(name).empty()) return;
  if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    value = parameters.all(name);
  } else if constexpr (json::detail::Vector<T>) {
    value = json::decode<T>(json::View(json::compact(*parameters.text(name))), json::Unknown::kRefuse);
  } else if constexpr (json::detail::Optional<T>) {
    read_parameter(parameters, name, value.emplace());
  } else if constexpr (std::is_base_of_v<std::string, T>) {
    value = *parameters.text(name);
  } else if constexpr (std::is_same_v<T, bool>) {
    value = parameters.flag(name);
  } else if constexpr (std::is_same_v<T, Duration>) {
    value = *parameters.duration(name);
  } else if constexpr (std::is_same_v<T, Time>) {
    value = *parameters.time(name);
  } else {
    value =
        static_cast<T>(*parameters.number(name, sizeof(T) == sizeof(std::uint32_t) ? UINT32_MAX : INT64_MAX));
  }
}

// Adds a field that points to `stream_prefix`, if the filter takes a stream's name for a pattern.
void hint_at_prefix(http::Response& response, Log& log, const Filter& filter);

// Fills `named` from the path. Throws kInvalid if the body has named another.
void take_from_path(const std::string& in_path, std::string& named);

// Throws kInvalid for a field or a parameter that the request lacks, so that none is ignored. No body is an
// empty object. `envelope` is how deep the caller's own `data` lies in a body.
template <Method kMethod, class Request, class Reply>
Request request_of(const http::Request& sent, std::span<const std::string> arguments,
                   const Route<kMethod, Request, Reply>& route, std::size_t envelope = 1) {
  Request request{};
  if constexpr (has_body(kMethod)) {
    parameters_of<Nothing>(sent);
    const std::string_view body = sent.body;
    const std::string text = checked_body(trim(body).empty() ? "{}" : body, envelope);
    request = json::decode<Request>(json::View(text), json::Unknown::kRefuse);
  } else {
    const http::Parameters parameters = parameters_of<Request>(sent);
    boost::mp11::mp_for_each<json::detail::MembersOf<Request>>(
        [&](auto each) { read_parameter(parameters, each.name, request.*each.pointer); });
  }
  if (route.in_path != nullptr) take_from_path(arguments[0], route.in_path(request));
  return request;
}

template <Method kMethod, class Request, class Reply>
Request request_of(const http::Call& call, const Route<kMethod, Request, Reply>& route,
                   std::size_t envelope = 1) {
  return request_of(call.request(), call.arguments, route, envelope);
}

// For a handler that reads the request and writes the response itself.
template <Method kMethod, class Request, class Reply>
void serve_call(http::Router& router, const Route<kMethod, Request, Reply>& route, http::Handler handler) {
  router.add(std::string(name_of(kMethod)), route.path, std::move(handler));
}

// `handler` takes the request and the call, and returns the reply, or nothing if that is `Nothing`.
template <Method kMethod, class Request, class Reply, class Handler>
void serve(http::Router& router, const Route<kMethod, Request, Reply>& route, const Handler& handler) {
  serve_call(router, route, [route, handler](http::Call& call) {
    Reply reply{};
    if constexpr (std::is_same_v<Reply, Nothing>) {
      handler(request_of(call, route), call);
    } else {
      reply = handler(request_of(call, route), call);
    }
    set_json(call.response, json::encode(reply));
  });
}

// `work` takes the request and a `Progress`, and returns the reply.
template <Method kMethod, class Request, class Reply, class Work>
void serve_long_work(http::Router& router, const Route<kMethod, Request, Reply>& route, Work work) {
  serve_call(router, route, [route, work](http::Call& call) {
    const Request request = request_of(call, route);
    serve_long_work(call, [&](const Progress& progress, const RowSink& /*add_row*/) {
      return json::encode<Reply>(work(request, progress));
    });
  });
}

}  // namespace donelog
