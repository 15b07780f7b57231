#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/serve.h"
#include "cli/protocol/relay_routes.h"

namespace donelog {
namespace {

relay::InboundBatch arrivals_of(const http::Request& request) {
  const http::Parameters none(request.target, {});
  std::string_view rest = request.body;
  const std::string text = checked_body(take_line(rest));
  auto [arrivals, sizes] = json::decode<ArrivalsHead>(json::View(text), json::Unknown::kRefuse);
  if (sizes.size() != arrivals.messages.size()) throw Error(Code::kInvalid, "each message needs a size");
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] > rest.size()) throw Error(Code::kInvalid, "the body is shorter than its sizes say");
    arrivals.messages[i].events = rest.substr(0, sizes[i]);
    rest.remove_prefix(sizes[i]);
  }
  return std::move(arrivals);
}

void add_routes(http::Router& router, const Backend& backend) {
  relay::RelayEndpoint& endpoint = backend.endpoint;
  router.add("POST", "/v1/relay/trail", [&](http::Call& call) {
    refuse_any_input(call);
    answer(call, endpoint.trail());
  });
  router.add("POST", "/v1/relay/rewind", [&](http::Call& call) {
    const auto sequence = body_of<RewindBody>(call).sequence;
    if (!sequence) throw Error(Code::kInvalid, "a rewind needs the `sequence` to go back to");
    endpoint.rewind(*sequence);
    set_json(call.response, "{}");
  });
  router.add("POST", "/v1/relay/take", [&](http::Call& call) {
    const std::uint64_t room = body_of<TakeBody>(call).room;
    if (room == 0) throw Error(Code::kInvalid, "a message needs `room`, in bytes");
    answer(call, endpoint.take(room));
  });
  router.add("POST", "/v1/relay/receive",
             [&](http::Call& call) { answer(call, endpoint.receive(arrivals_of(call.request()))); });
  router.add("POST", "/v1/relay/wait", [&](http::Call& call) {
    const auto body = body_of<RelayWaitBody>(call);
    const bool news = endpoint.wait(body.head, body.timeout, call.stop());
    if (!news && call.stop().stop_requested()) backend.departure.end_wait();
    answer(call, RelayWaitReply{news});
  });
}

const RouteGroup kGroup(add_routes);

}  // namespace
}  // namespace donelog
