#include "cli/protocol/remote_endpoint.h"

#include <algorithm>

#include "cli/protocol/relay_routes.h"

namespace donelog {
namespace {

// Each counts as a wait, so that a relay never starts an owner that was stopped.
template <Method kMethod, class Request, class Reply>
Reply await(Connection& owner, const Route<kMethod, Request, Reply>& route,
            const std::type_identity_t<Request>& request, const std::stop_token& stop = {}) {
  return json::decode<Reply>(json::View(owner.call(Purpose::kWait, encode_request(route, request), stop)));
}

}  // namespace

std::vector<relay::Mark> RemoteEndpoint::trail() {
  return await(connection_, kTrailRoute, {});
}

void RemoteEndpoint::rewind(std::uint64_t sequence) {
  await(connection_, kRewindRoute, {sequence});
}

relay::OutboundBatch RemoteEndpoint::take(std::uint64_t room) {
  return await(connection_, kTakeRoute, {room});
}

relay::Received RemoteEndpoint::receive(const relay::InboundBatch& arrivals) {
  ArrivalsHead head{arrivals};
  for (const relay::InboundMessage& message : arrivals.messages) head.sizes.push_back(message.events.size());
  http::Request request = request_to(kReceiveRoute);
  request.body = json::encode(head, json::Empty::kOmit) + '\n';
  for (const relay::InboundMessage& message : arrivals.messages) request.body += message.events;
  return json::decode<relay::Received>(json::View(connection_.call(Purpose::kWait, request)));
}

bool RemoteEndpoint::wait(std::optional<Position> head, Duration timeout, std::stop_token stop) {
  return await(connection_, kRelayWaitRoute, {head, std::min(timeout, connection_.patience() / 3)}, stop)
      .news;
}

}  // namespace donelog
