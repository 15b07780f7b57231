#pragma once

// Work that may take longer than a client's patience. Its answer is JSON Lines: any number of
// {"progress":{"stage","done","total"}} and {"row":…}, then one {"result":…} or an error's body.

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "engine/base/progress.h"
#include "engine/client/route.h"

namespace donelog {

namespace http {
class Call;
}

// Takes one value of compact JSON.
using RowSink = std::function<void(std::string_view row)>;
// Returns its result as compact JSON.
using LongWork = std::function<std::string(const Progress& progress, const RowSink& add_row)>;

// The owner's side. Runs `work` on this thread and answers `call`, with a line at least every second however
// seldom the work reports. `progress` never waits for the client, while `add_row` does. Both throw once the
// client has hung up or the owner is leaving. A failure before the first line has its usual HTTP status.
void serve_long_work(http::Call& call, const LongWork& work);

// The client's side. Returns the result, or throws the work's error. If the owner dies before the first row,
// the request is sent again, so it must be safe to repeat. A later death, or a stop, throws kUnavailable.
std::string await_long_work(Connection& connection, const http::Request& request, const Progress& progress,
                            const RowSink& take_row = {});

template <Method kMethod, class Request, class Reply>
Reply await_long_work(Connection& owner, const Route<kMethod, Request, Reply>& route,
                      const std::type_identity_t<Request>& request, const Progress& progress,
                      const RowSink& take_row = {}) {
  return json::decode<Reply>(
      json::View(await_long_work(owner, encode_request(route, request), progress, take_row)));
}

// The same two sides for work that has no owner to run in, and so runs in a program of its own. The lines go
// through its stdout. It stays in the caller's process group, so an interrupt ends both.
void print_long_work(const std::function<std::string(const Progress&)>& work);
std::string await_long_work(std::span<const std::string> argv, const Progress& progress);

}  // namespace donelog
