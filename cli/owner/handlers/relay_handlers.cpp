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

}  // namespace

void serve_relay(http::Router& router, const Backend& backend) {
  relay::RelayEndpoint& endpoint = backend.endpoint;
  serve(router, kTrailRoute, [&](Nothing, http::Call&) { return endpoint.trail(); });
  serve(router, kRewindRoute, [&](const RewindBody& body, http::Call&) {
    if (!body.sequence) throw Error(Code::kInvalid, "a rewind needs the `sequence` to go back to");
    endpoint.rewind(*body.sequence);
  });
  serve(router, kTakeRoute, [&](const TakeBody& body, http::Call&) {
    if (body.room == 0) throw Error(Code::kInvalid, "a message needs `room`, in bytes");
    return endpoint.take(body.room);
  });
  serve_call(router, kReceiveRoute, [&](http::Call& call) {
    set_json(call.response, json::encode(endpoint.receive(arrivals_of(call.request()))));
  });
  serve(router, kRelayWaitRoute, [&](const RelayWaitBody& body, http::Call& call) {
    const bool news = endpoint.wait(body.head, body.timeout, call.stop());
    if (!news && call.stop().stop_requested()) backend.departure.end_wait();
    return RelayWaitReply{news};
  });
}

}  // namespace donelog
