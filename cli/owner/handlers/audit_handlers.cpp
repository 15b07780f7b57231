#include <malloc.h>

#include "cli/owner/handlers/handlers.h"
#include "cli/protocol/long_work.h"
#include "engine/base/on_exit.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "engine/store/store.h"
#include "projections/secrets/key_watch.h"
#include "projections/tasks/views/audit/audit.h"

namespace donelog {
namespace {

void serve_audit(Log& log, const Secrets& secrets, http::Call& call) {
  const http::Parameters parameters(call.request().target, {"since", "until", "limit"});
  AuditQuery query{parameters.time("since"), parameters.time("until"), parameters.number("limit")};
  if (query.until) query.until = last_instant_of(*parameters.text("until"), *query.until);
  // Otherwise each worker thread that ever ran an audit would keep its memory.
  const OnExit trim([] { malloc_trim(0); });
  serve_long_work(call, [&](const Progress& progress, const RowSink& add_row) {
    const auto list = [&](AuditException exception) {
      if (exception.file) exception.file = secrets.mask(*exception.file);
      add_row(json::encode(exception));
    };
    return json::encode(audit(log, query, list, progress));
  });
}

void add_routes(http::Router& router, const Backend& backend) {
  router.add("GET", "/v1/audit",
             [&](http::Call& call) { serve_audit(backend.store.log(), *backend.keys.secrets(), call); });
}

const RouteGroup kGroup(add_routes);

}  // namespace
}  // namespace donelog
