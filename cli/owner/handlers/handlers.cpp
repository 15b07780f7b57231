#include "cli/owner/handlers/handlers.h"

#include <fcntl.h>
#include <unistd.h>

#include <memory>

#include <fmt/core.h>

#include "cli/owner/handlers/serve.h"
#include "cli/protocol/owner_routes.h"
#include "cli/protocol/remedies.h"
#include "cli/protocol/version.h"
#include "engine/client/owner_discovery.h"
#include "engine/store/store.h"

namespace donelog {
namespace {

void serve_owner(http::Router& router, const Backend& backend) {
  router.add_screen([&](const http::Request& request) {
    if (!is_newer(request.fields.find(kVersionField).value_or(""), program_version())) return;
    backend.departure.request(Departure::Reason::kOutdated);
    throw http::Refusal(503, fmt::format("its version is {}, and it is leaving", program_version()));
  });
  serve(router, kOwnerRoute, [&](Nothing, http::Call&) {
    return OwnerInfo{std::string(program_version()), getpid(), backend.store.log().id()};
  });
  serve_call(router, kStopRoute, [&](http::Call& call) {
    // Never closed, so the client sees the connection end just when this process does.
    fcntl(call.socket(), F_DUPFD_CLOEXEC, 0);
    mark_stop(backend.directory);
    backend.departure.request(Departure::Reason::kStopped);
    set_json(call.response, json::encode(Nothing{}), 202);
  });
}

}  // namespace

http::Router router_for(const Backend& backend) {
  http::Router router;
  router.word_errors_with(with_command_for_remedy);
  for (const auto add : {serve_owner, refuse_lost_plus, serve_cursors, serve_fleet, serve_imports, serve_log,
                         serve_maintenance, serve_metrics, serve_proofs, serve_relay, serve_tasks}) {
    add(router, backend);
  }
  const auto routes = std::make_shared<std::vector<std::string>>();
  serve(router, kRoutesRoute, [routes](Nothing, http::Call&) { return *routes; });
  *routes = router.routes();
  return router;
}

}  // namespace donelog
