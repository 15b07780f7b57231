#include <algorithm>

#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/serve.h"
#include "cli/protocol/grant.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/client/cursor_routes.h"
#include "engine/store/store.h"
#include "engine/subscription/local_cursors.h"
#include "projections/secrets/key_watch.h"

namespace donelog {
namespace {

void answer_delivery(http::Call& call, const Delivery& delivery) {
  const std::string head = json::encode(DeliveryHead{delivery.receipt, delivery.standby, delivery.done});
  if (call.request().fields.find("accept") == kDeliveryLinesType) {
    call.response.fields.add("content-type", kDeliveryLinesType);
    call.response.body = head + '\n' + delivery.lines;
    return;
  }
  std::vector<json::Raw> records;
  for (std::string_view lines = delivery.lines; !lines.empty();)
    records.push_back({std::string(take_line(lines))});
  set_json(call.response, json::Object().add_all(json::View(head)).add("records", records).text());
}

// A backup cannot be written, so a handler would act on records that its cursor could never move past.
void refuse_backup(const Backend& backend) {
  if (!backend.store.is_read_only()) return;
  throw Error(Code::kUnavailable, "the store is a backup, which is only read, so no cursor can move in it",
              "Nothing was delivered. Read it with: donelog log --store " + shell_word(backend.directory));
}

// The name in the path. Throws kForbidden if that cursor is not the caller's to use.
const std::string& cursor_in(const http::Call& call, const Backend& backend) {
  const std::string& name = call.arguments[0];
  if (const Grant grant = grant_of(call.request());
      !grant.has_any_cursor && backend.cursors.is_anothers(name, grant.token))
    throw grant.refusal("use the cursor " + in_quotes(name),
                        "It did not create that one. Choose another name.");
  return name;
}

// An error may date from before a key was named.
void mask_error(Parked& failure, const Secrets& secrets) {
  failure.error = secrets.mask(failure.error);
  failure.whole_error = secrets.mask(failure.whole_error);
}

std::vector<CursorStatus> list_for(const Grant& grant, Cursors& cursors) {
  std::vector<CursorStatus> listed = cursors.list();
  if (!grant.has_any_cursor)
    std::erase_if(listed, [&](const CursorStatus& cursor) { return cursor.creator != grant.token; });
  return listed;
}

void open_cursor(http::Call& call, const Backend& backend) {
  refuse_backup(backend);
  backend.keys.secrets()->refuse_in(call.arguments[0] + ' ' + call.request().body,
                                    "the cursor's name or filter");
  Subscription subscription = request_of(call, kOpenCursorRoute);
  if (Grant grant = grant_of(call.request()); !grant.token.empty())
    subscription.creator = std::move(grant.token);
  backend.cursors.open(cursor_in(call, backend), subscription);
  cursor_in(call, backend);  // Another may have created it just then.
  if (subscription.filter) hint_at_prefix(call.response, backend.store.log(), *subscription.filter);
  set_json(call.response, json::encode(Nothing{}));
}

}  // namespace

void serve_cursors(http::Router& router, const Backend& backend) {
  Cursors& cursors = backend.cursors;
  serve(router, kListCursorsRoute, [&](Nothing, http::Call& call) {
    std::vector<CursorStatus> listed = list_for(grant_of(call.request()), cursors);
    for (CursorStatus& cursor : listed) {
      if (cursor.retrying) mask_error(*cursor.retrying, *backend.keys.secrets());
    }
    return listed;
  });
  serve_call(router, kOpenCursorRoute, [&](http::Call& call) { open_cursor(call, backend); });
  serve(router, kDropCursorRoute, [&](Nothing, http::Call& call) { cursors.drop(cursor_in(call, backend)); });
  serve_call(router, kFetchRoute, [&](http::Call& call) {
    refuse_backup(backend);
    const Fetch fetch = request_of(call, kFetchRoute);
    if (fetch.holder.starts_with(kLockHolder))
      grant_of(call.request()).require_local("hold a cursor by a lock");
    const Delivery delivery = cursors.fetch(cursor_in(call, backend), fetch, call.stop());
    if (call.stop().stop_requested()) backend.departure.end_wait();
    answer_delivery(call, delivery);
  });
  serve(router, kAckRoute,
        [&](const Ack& ack, http::Call& call) { return cursors.ack(cursor_in(call, backend), ack); });
  serve(router, kNackRoute,
        [&](const Nack& nack, http::Call& call) { return cursors.nack(cursor_in(call, backend), nack); });
  serve(router, kReleaseRoute, [&](const ReleaseBody& body, http::Call& call) {
    check_name("holder", body.holder);
    cursors.release(cursor_in(call, backend), body.holder);
  });
  serve(router, kParkedRoute, [&](const ParkedQuery& query, http::Call& call) {
    parameters_of<ParkedQuery>(call).number("limit", ParkedQuery{}.limit);  // Refuses a larger one.
    std::vector<Parked> page = cursors.parked(cursor_in(call, backend), query.after, query.limit);
    const auto secrets = backend.keys.secrets();
    for (Parked& parked : page) mask_error(parked, *secrets);
    return page;
  });
  serve(router, kRetryRoute, [&](const RetryBody& body, http::Call& call) {
    return RetryReply{cursors.retry(cursor_in(call, backend), body.positions)};
  });
  serve(router, kSeekRoute, [&](const SeekBody& body, http::Call& call) {
    if (!body.position) throw Error(Code::kInvalid, "a seek needs the `position` of the next record");
    cursors.seek(cursor_in(call, backend), *body.position);
  });
}

}  // namespace donelog
