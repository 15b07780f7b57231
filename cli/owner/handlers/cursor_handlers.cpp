#include <algorithm>

#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/serve.h"
#include "cli/protocol/cursor_routes.h"
#include "engine/base/text.h"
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

}  // namespace

void serve_cursors(http::Router& router, const Backend& backend) {
  Cursors& cursors = backend.cursors;
  serve(router, kListCursorsRoute, [&](Nothing, http::Call&) { return cursors.list(); });
  serve_call(router, kOpenCursorRoute, [&](http::Call& call) {
    refuse_backup(backend);
    backend.keys.secrets()->refuse_in(call.arguments[0] + ' ' + call.request().body,
                                      "the cursor's name or filter");
    cursors.open(call.arguments[0], request_of(call, kOpenCursorRoute));
    set_json(call.response, json::encode(Nothing{}));
  });
  serve(router, kDropCursorRoute, [&](Nothing, http::Call& call) { cursors.drop(call.arguments[0]); });
  serve_call(router, kFetchRoute, [&](http::Call& call) {
    refuse_backup(backend);
    const Delivery delivery = cursors.fetch(call.arguments[0], request_of(call, kFetchRoute), call.stop());
    if (call.stop().stop_requested()) backend.departure.end_wait();
    answer_delivery(call, delivery);
  });
  serve(router, kAckRoute,
        [&](const Ack& ack, http::Call& call) { return cursors.ack(call.arguments[0], ack); });
  serve(router, kNackRoute,
        [&](const Nack& nack, http::Call& call) { return cursors.nack(call.arguments[0], nack); });
  serve(router, kReleaseRoute, [&](const ReleaseBody& body, http::Call& call) {
    check_name("holder", body.holder);
    cursors.release(call.arguments[0], body.holder);
  });
  serve(router, kParkedRoute, [&](const ParkedQuery& query, http::Call& call) {
    parameters_of<ParkedQuery>(call).number("limit", ParkedQuery{}.limit);  // Refuses a larger one.
    std::vector<Parked> page = cursors.parked(call.arguments[0], query.after, query.limit);
    const auto secrets = backend.keys.secrets();  // An error may date from before a key was named.
    for (Parked& parked : page) parked.error = secrets->mask(parked.error);
    return page;
  });
  serve(router, kRetryRoute, [&](const RetryBody& body, http::Call& call) {
    return RetryReply{cursors.retry(call.arguments[0], body.positions)};
  });
  serve(router, kSeekRoute, [&](const SeekBody& body, http::Call& call) {
    if (!body.position) throw Error(Code::kInvalid, "a seek needs the `position` of the next record");
    cursors.seek(call.arguments[0], *body.position);
  });
}

}  // namespace donelog
