#pragma once

#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/http/call.h"
#include "engine/http/message.h"

namespace donelog::http {

struct Exchange {
  Request request;
  std::vector<std::string> arguments;  // As in `Call`.
  Response response;
  std::exception_ptr failure;  // A handler may set this in place of the response.
};

// Where a grouped route is served.
enum class Thread {
  kServer,  // This spares two hand-offs. But nothing is read meanwhile, so the handler must never wait long.
  kWorker,
};

using Handler = std::function<void(Call&)>;
// Fills each response. If it throws, the error is the response to them all.
using GroupHandler = std::function<void(std::span<Exchange* const>)>;
// Fills the response and returns true, or leaves the request to its route's handler, as it does by throwing.
using Shortcut = std::function<bool(const Request&, Response&)>;

// Gives each request to its handler, and turns errors into responses. Add all routes before serving.
class Router {
 public:
  // A segment of `path` in braces, as in /v1/cursors/{name}, matches any one segment.
  // The handler runs on a worker thread, beside others.
  void add(std::string method, std::string_view path, Handler handler);

  // The handler is given all of its requests that are ready, in the order of their arrival. Those that come
  // while it runs make the next group. `path` has at most one segment in braces.
  void add_grouped(std::string method, std::string_view path, Thread thread, GroupHandler handler);

  // `shortcut` is tried first for a GET of `path`, on the server's thread, so it must never wait long.
  void add_shortcut(std::string path, Shortcut shortcut);

  // While `would_wait` is true, what is meant for the server's thread goes to workers, a request at a time.
  void spare_server_while(std::function<bool()> would_wait) { would_wait_ = std::move(would_wait); }

  // `screen` sees every request before its handler does, on any thread, and may throw to refuse it.
  void add_screen(std::function<void(const Request&)> screen);

  // Each error that a handler or a screen throws passes through `word`, which may add a hint.
  void word_errors_with(std::function<Error(const Error&)> word) { word_ = std::move(word); }

  // Each as "PUT /v1/cursors/{name}".
  std::vector<std::string> routes() const;

  // The server calls these.
  // The number of the request's route, if that is grouped on `thread`.
  std::optional<std::size_t> grouped_route(const Request& request, Thread thread) const;
  void serve(std::span<Exchange> group) const;
  std::optional<Response> try_shortcut(const Request& request) const;
  // Returns whether the connection can serve another request.
  bool serve(Call& call) const;

 private:
  struct Route {
    std::string method;
    std::vector<std::string> segments;
    Handler handler;
  };
  struct GroupedRoute {
    std::string method;
    std::string before;  // The path up to its braces, or all of it.
    std::optional<std::string> after;
    Thread thread;
    GroupHandler handler;
    bool matches(const Request& request) const;
  };

  void pass_screens(const Request& request) const;
  void dispatch(Call& call) const;
  Response response_to(const std::exception& failure) const;

  std::vector<Route> routes_;
  std::vector<GroupedRoute> grouped_;
  std::map<std::string, Shortcut, std::less<>> shortcuts_;  // By path.
  std::vector<std::function<void(const Request&)>> screens_;
  std::function<bool()> would_wait_ = [] { return false; };
  std::function<Error(const Error&)> word_;
};

}  // namespace donelog::http
