#include <fcntl.h>
#include <unistd.h>

#include <fmt/core.h>

#include "cli/owner/handlers/handlers.h"
#include "cli/protocol/owner_discovery.h"
#include "cli/protocol/version.h"
#include "engine/json/codec.h"
#include "engine/store/store.h"

namespace donelog {
namespace {

void add_routes(http::Router& router, const Backend& backend) {
  router.add_screen([&](const http::Request& request) {
    if (!is_newer(request.fields.find(kVersionField).value_or(""), program_version())) return;
    backend.departure.request(Departure::Reason::kOutdated);
    throw http::Refusal(503, fmt::format("its version is {}, and it is leaving", program_version()));
  });

  router.add("GET", "/v1/owner", [&](http::Call& call) {
    set_json(call.response, fmt::format(R"({{"version":"{}","pid":{},"store":"{}"}})", program_version(),
                                        getpid(), backend.store.log().id()));
  });

  router.add("POST", "/v1/stop", [&](http::Call& call) {
    // Never closed, so the client sees the connection end just when this process does.
    fcntl(call.socket(), F_DUPFD_CLOEXEC, 0);
    mark_stop(backend.directory);
    backend.departure.request(Departure::Reason::kStopped);
    set_json(call.response, "{}", 202);
  });
}

const RouteGroup kGroup(add_routes);

}  // namespace

http::Router RouteGroup::router_for(const Backend& backend) {
  http::Router router;
  for (const Add add : all()) add(router, backend);
  std::vector<std::string> routes = router.routes();
  routes.emplace_back("GET /v1/routes");
  router.add("GET", "/v1/routes",
             [list = json::encode(routes)](http::Call& call) { set_json(call.response, list); });
  return router;
}

}  // namespace donelog
