#include <malloc.h>

#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/serve.h"
#include "cli/owner/store/archiving.h"
#include "cli/owner/store/copies.h"
#include "cli/protocol/grant.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/maintenance_routes.h"
#include "engine/base/on_exit.h"
#include "engine/base/text.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "engine/log/moment.h"
#include "engine/subscription/local_cursors.h"
#include "projections/secrets/key_watch.h"
#include "projections/tasks/task_service.h"
#include "projections/tasks/views/audit/audit.h"
#include "projections/tasks/views/erasure.h"

namespace donelog {
namespace {

Rebuilt rebuild(const Backend& backend, const Progress& progress) {
  backend.store.rebuild_indexes(progress);
  backend.tasks.rebuild(progress);
  return {number(backend.store.log().head())};
}

void check(const RedactRequest& request) {
  if (request.position.has_value() == request.filter.has_value() || request.filter == Filter{}) {
    throw Error(Code::kInvalid, "a redaction needs either a position or a filter that is not empty",
                "Name a record, or a stream or a tag.");
  }
  if (request.filter) check_filter(*request.filter);
  if (trim(request.reason).empty() && !request.dry_run) {
    throw Error(Code::kInvalid, "a redaction needs a reason",
                "It goes on the record, so do not quote the secret in it.");
  }
}

Redacted redact(const Backend& backend, const RedactRequest& request, const Grant& grant,
                const Progress& progress) {
  check(request);
  Redacted redacted;
  bool has_notes = false;
  const auto erase = [&](const Erasures& erasures) {
    std::vector<Position> positions;
    for (const Erasure& erasure : erasures.list) {
      positions.push_back(erasure.position);
      if (redacted.stubs.size() < kMostListed) redacted.stubs.push_back(erasure.position);
      has_notes = has_notes || !erasure.note.text.empty();
    }
    redacted.records += erasures.fresh;
    redacted.guessable += erasures.guessable;
    if (request.dry_run) return;
    backend.cursors.erase_errors(positions);
    const Erased erased = backend.store.redact(erasures.list, backend.keys.secrets()->mask(request.reason),
                                               grant.token, progress);
    if (erased.event) redacted.position = erased.event;
    redacted.unreached += erased.unreached;
  };
  Log& log = backend.store.log();
  request.position ? erase(erasures_for(log, *request.position))
                   : each_erasures(log, request.filter.value(), erase);
  if (!request.dry_run) backend.store.settle_archive();
  // Task state has digests of the text.
  if (has_notes && !request.dry_run) {
    backend.tasks.maintain();
    backend.store.purge_state();
  }
  redacted.duplicate = !redacted.stubs.empty() && redacted.records == 0 && !redacted.position;
  return redacted;
}

AuditQuery audit_query_of(const http::Call& call) {
  AuditQuery query = request_of(call, kAuditRoute);
  if (query.until)
    query.until = last_instant_of(*parameters_of<AuditQuery>(call).text("until"), *query.until);
  return query;
}

void answer_comparison(Log& log, http::Call& call) {
  const AuditQuery query = audit_query_of(call);
  serve_long_work(call, [&](const Progress& progress, const RowSink& add_row) {
    return json::encode(
        compare(log, query, [&](const ComparedEnding& ending) { add_row(json::encode(ending)); }, progress));
  });
}

void answer_audit(Log& log, const Secrets& secrets, http::Call& call) {
  const AuditQuery query = audit_query_of(call);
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

}  // namespace

void serve_maintenance(http::Router& router, const Backend& backend) {
  serve_long_work(router, kRebuildRoute,
                  [&](Nothing, const Progress& progress) { return rebuild(backend, progress); });
  serve_call(router, kRedactRoute, [&](http::Call& call) {
    const RedactRequest request = request_of(call, kRedactRoute);
    serve_long_work(call, [&](const Progress& progress, const RowSink& /*add_row*/) {
      return json::encode(redact(backend, request, grant_of(call.request()), progress));
    });
  });
  serve_long_work(router, kArchiveRoute, [&](const ArchiveRequest& request, const Progress& progress) {
    return archive_old(backend.store, backend.directory, backend.tasks, backend.cursors, request, progress);
  });
  serve_long_work(router, kBackupRoute, [&](const BackupRequest& request, const Progress& progress) {
    return back_up(backend.store, backend.directory, request.directory, progress);
  });
  serve_call(router, kComparisonRoute,
             [&](http::Call& call) { answer_comparison(backend.store.log(), call); });
  serve_call(router, kAuditRoute,
             [&](http::Call& call) { answer_audit(backend.store.log(), *backend.keys.secrets(), call); });
}

}  // namespace donelog
