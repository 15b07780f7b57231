#include "cli/protocol/remote_endpoint.h"

#include <algorithm>

#include "cli/protocol/relay_routes.h"
#include "engine/json/codec.h"

namespace donelog {

std::vector<relay::Mark> RemoteEndpoint::trail() {
  return json::decode<std::vector<relay::Mark>>(json::View(post("trail", "")));
}

void RemoteEndpoint::rewind(std::uint64_t sequence) {
  post("rewind", json::encode(RewindBody{sequence}));
}

relay::OutboundBatch RemoteEndpoint::take(std::uint64_t room) {
  return json::decode<relay::OutboundBatch>(json::View(post("take", json::encode(TakeBody{room}))));
}

relay::Received RemoteEndpoint::receive(const relay::InboundBatch& arrivals) {
  ArrivalsHead head{arrivals};
  for (const relay::InboundMessage& message : arrivals.messages) head.sizes.push_back(message.events.size());
  std::string body = json::encode(head, json::Empty::kOmit) + '\n';
  for (const relay::InboundMessage& message : arrivals.messages) body += message.events;
  return json::decode<relay::Received>(json::View(post("receive", body)));
}

bool RemoteEndpoint::wait(std::optional<Position> head, Duration timeout, std::stop_token stop) {
  const RelayWaitBody body{head, std::min(timeout, connection_.patience() / 3)};
  return json::decode<RelayWaitReply>(json::View(post("wait", json::encode(body), stop))).news;
}

std::string RemoteEndpoint::post(std::string_view action, const std::string& body,
                                 const std::stop_token& stop) {
  std::string reply = "{}";
  connection_.persist(Purpose::kWait, [&](const Connection::Exchange& exchange) {
    try {
      const std::string target = "/v1/relay/" + std::string(action);
      reply = exchange({.method = "POST", .target = target, .body = body}, {.stop = stop}).body;
    } catch (const http::Disconnected&) {
      if (!stop.stop_requested()) throw;
    }
  });
  if (reply.ends_with('\n')) reply.pop_back();
  return reply;
}

}  // namespace donelog
