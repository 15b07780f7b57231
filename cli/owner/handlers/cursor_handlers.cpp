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

constexpr std::uint64_t kParkedPage = 1000;

void answer_delivery(http::Call& call, Delivery delivery) {
  std::string head = json::encode(DeliveryHead{delivery.receipt, delivery.standby, delivery.done});
  if (call.request().fields.find("accept") == kDeliveryLinesType) {
    call.response.fields.add("content-type", kDeliveryLinesType);
    call.response.body = std::move(head.append(1, '\n').append(delivery.lines));
    return;
  }
  if (!delivery.lines.empty()) delivery.lines.pop_back();
  std::ranges::replace(delivery.lines, '\n', ',');
  head.pop_back();
  set_json(call.response, head.append(R"(,"records":[)").append(delivery.lines).append("]}"));
}

// Otherwise a handler would act on records that the cursor could never move past.
void refuse_backup(const Backend& backend) {
  if (!backend.store.is_read_only()) return;
  throw Error(Code::kUnavailable, "the store is a backup, which is only read, so no cursor can move in it",
              "Nothing was delivered. Read it with: donelog log --store " + shell_word(backend.directory));
}

void add_holders_routes(http::Router& router, const Backend& backend) {
  Cursors& cursors = backend.cursors;
  router.add("PUT", "/v1/cursors/{name}", [&](http::Call& call) {
    refuse_backup(backend);
    backend.keys.secrets()->refuse_in(call.arguments[0] + ' ' + call.request().body,
                                      "the cursor's name or filter");
    cursors.open(call.arguments[0], body_of<Subscription>(call));
    set_json(call.response, "{}");
  });
  router.add("POST", "/v1/cursors/{name}/fetch", [&](http::Call& call) {
    refuse_backup(backend);
    Delivery delivery = cursors.fetch(call.arguments[0], body_of<Fetch>(call), call.stop());
    if (call.stop().stop_requested()) backend.departure.end_wait();
    answer_delivery(call, std::move(delivery));
  });
  router.add("POST", "/v1/cursors/{name}/ack",
             [&](http::Call& call) { answer(call, cursors.ack(call.arguments[0], body_of<Ack>(call))); });
  router.add("POST", "/v1/cursors/{name}/nack",
             [&](http::Call& call) { answer(call, cursors.nack(call.arguments[0], body_of<Nack>(call))); });
  router.add("POST", "/v1/cursors/{name}/release", [&](http::Call& call) {
    const std::string holder = body_of<ReleaseBody>(call).holder;
    check_name("holder", holder);
    cursors.release(call.arguments[0], holder);
    set_json(call.response, "{}");
  });
}

void add_routes(http::Router& router, const Backend& backend) {
  Cursors& cursors = backend.cursors;
  add_holders_routes(router, backend);
  router.add("GET", "/v1/cursors", [&](http::Call& call) {
    const http::Parameters none(call.request().target, {});
    answer(call, cursors.list());
  });
  router.add("GET", "/v1/cursors/{name}/parked", [&](http::Call& call) {
    const http::Parameters parameters(call.request().target, {"after", "limit"});
    std::vector<Parked> page =
        cursors.parked(call.arguments[0], Position{parameters.number("after").value_or(0)},
                       parameters.number("limit", kParkedPage).value_or(kParkedPage));
    const auto secrets = backend.keys.secrets();  // An error may date from before a key was named.
    for (Parked& parked : page) parked.error = secrets->mask(parked.error);
    answer(call, page);
  });
  router.add("POST", "/v1/cursors/{name}/retry", [&](http::Call& call) {
    answer(call, RetryReply{cursors.retry(call.arguments[0], body_of<RetryBody>(call).positions)});
  });
  router.add("POST", "/v1/cursors/{name}/seek", [&](http::Call& call) {
    const auto position = body_of<SeekBody>(call).position;
    if (!position) throw Error(Code::kInvalid, "a seek needs the `position` of the next record");
    cursors.seek(call.arguments[0], *position);
    set_json(call.response, "{}");
  });
  router.add("DELETE", "/v1/cursors/{name}", [&](http::Call& call) {
    const http::Parameters none(call.request().target, {});
    cursors.drop(call.arguments[0]);
    set_json(call.response, "{}");
  });
}

const RouteGroup kGroup(add_routes);

}  // namespace
}  // namespace donelog
