#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/serve.h"
#include "cli/owner/store/copies.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/maintenance_routes.h"
#include "engine/base/text.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "engine/subscription/local_cursors.h"
#include "projections/secrets/key_watch.h"
#include "projections/tasks/views/erasure.h"

namespace donelog {
namespace {

void serve(http::Call& call, const std::function<std::string(const Progress&)>& work) {
  serve_long_work(call, [&](const Progress& progress, const RowSink& /*add_row*/) { return work(progress); });
}

Rebuilt rebuild(const Backend& backend, const Progress& progress) {
  backend.store.rebuild_indexes(progress);
  backend.tasks.rebuild(progress);
  return {number(backend.store.log().head())};
}

Redacted redact(const Backend& backend, const RedactRequest& request) {
  if (trim(request.reason).empty()) {
    throw Error(Code::kInvalid, "a redaction needs a reason",
                "It goes on the record, so do not quote the secret in it.");
  }
  const std::vector<Erasure> erasures = erasures_for(backend.store.log(), request.position);
  for (const Erasure& erasure : erasures) backend.cursors.erase_errors(erasure.position);
  Redacted redacted{.position = backend.store.redact(erasures, backend.keys.secrets()->mask(request.reason))};
  redacted.duplicate = !redacted.position;
  for (const Erasure& erasure : erasures) redacted.stubs.push_back(erasure.position);
  return redacted;
}

void add_routes(http::Router& router, const Backend& backend) {
  router.add("POST", "/v1/rebuild", [&](http::Call& call) {
    refuse_any_input(call);
    serve(call, [&](const Progress& progress) { return json::encode(rebuild(backend, progress)); });
  });
  router.add("POST", "/v1/redactions", [&](http::Call& call) {
    const auto request = body_of<RedactRequest>(call);
    serve(call, [&](const Progress& /*progress*/) { return json::encode(redact(backend, request)); });
  });
  router.add("POST", "/v1/backups", [&](http::Call& call) {
    const auto request = body_of<BackupRequest>(call);
    serve(call, [&](const Progress& progress) {
      return json::encode(back_up(backend.store, backend.directory, request.directory, progress));
    });
  });
}

const RouteGroup kGroup(add_routes);

}  // namespace
}  // namespace donelog
