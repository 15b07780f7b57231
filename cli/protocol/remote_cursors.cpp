#include "cli/protocol/remote_cursors.h"

#include <algorithm>

#include <boost/crc.hpp>
#include <fmt/core.h>

#include "cli/protocol/cursor_routes.h"
#include "engine/base/text.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"

namespace donelog {
namespace {

std::string target_of(const std::string& name, std::string_view action = {}) {
  check_name("cursor's name", name);
  return "/v1/cursors/" + http::percent_encode(name) + std::string(action);
}

template <class Reply>
Reply read_as(std::string_view body) {
  return json::decode<Reply>(json::View(trim(body)));
}

Delivery delivery_of(std::string body) {
  const std::size_t end = body.find('\n');
  auto head = read_as<DeliveryHead>(std::string_view(body).substr(0, end));
  return {std::move(head.receipt), head.standby, head.done, std::move(body.erase(0, end + 1))};
}

}  // namespace

std::string RemoteCursors::send(std::string method, std::string target, std::string body) {
  http::Request request{.method = std::move(method), .target = std::move(target), .body = std::move(body)};
  request.fields.add("content-type", http::kJson);
  std::string reply;
  connection_.persist(Purpose::kRead,
                      [&](const Connection::Exchange& exchange) { reply = exchange(request, {}).body; });
  return reply;
}

std::vector<CursorStatus> RemoteCursors::list() {
  return read_as<std::vector<CursorStatus>>(connection_.get("/v1/cursors"));
}

void RemoteCursors::open(const std::string& name, const Subscription& subscription) {
  send("PUT", target_of(name), json::encode(subscription));
}

Delivery RemoteCursors::fetch(const std::string& name, const Fetch& fetch, std::stop_token stop) {
  const http::Instant start = http::steady_now();
  const auto left = [&] { return fetch.wait - std::chrono::floor<Duration>(http::steady_now() - start); };
  Delivery delivery;
  do {
    connection_.persist(Purpose::kWait, [&](const Connection::Exchange& exchange) {
      // Short waits, so that a hung owner can be told from a quiet log.
      Fetch part = fetch;
      part.wait = std::chrono::ceil<std::chrono::milliseconds>(
          std::clamp<Duration>(left(), 0s, connection_.patience() / 3));
      http::Request request{
          .method = "POST", .target = target_of(name, "/fetch"), .body = json::encode(part)};
      request.fields.add("accept", kDeliveryLinesType);
      try {
        delivery = delivery_of(exchange(std::move(request), {.stop = stop}).body);
      } catch (const http::Disconnected&) {
        if (!stop.stop_requested()) throw;
      }
    });
  } while (delivery.lines.empty() && !delivery.done && !stop.stop_requested() && left() > 0s);
  return delivery;
}

Settled RemoteCursors::ack(const std::string& name, const Ack& ack) {
  return read_as<Settled>(send("POST", target_of(name, "/ack"), json::encode(ack)));
}

Settled RemoteCursors::nack(const std::string& name, const Nack& nack) {
  return read_as<Settled>(send("POST", target_of(name, "/nack"), json::encode(nack)));
}

void RemoteCursors::release(const std::string& name, const std::string& holder) {
  send("POST", target_of(name, "/release"), json::encode(ReleaseBody{holder}));
}

std::vector<Parked> RemoteCursors::parked(const std::string& name, Position after, std::uint64_t limit) {
  std::string target = target_of(name, "/parked");
  http::add_parameter(target, "after", number(after));
  http::add_parameter(target, "limit", limit);
  return read_as<std::vector<Parked>>(connection_.get(std::move(target)));
}

std::uint64_t RemoteCursors::retry(const std::string& name, const std::vector<Position>& positions) {
  return read_as<RetryReply>(send("POST", target_of(name, "/retry"), json::encode(RetryBody{positions})))
      .retried;
}

void RemoteCursors::seek(const std::string& name, Position next) {
  send("POST", target_of(name, "/seek"), json::encode(SeekBody{next}));
}

void RemoteCursors::drop(const std::string& name) {
  send("DELETE", target_of(name));
}

std::string cursor_lock_path(const std::string& directory, std::string_view name) {
  // A name may be longer than a file's, and hold any character. This is ECMA's CRC-64.
  boost::crc_optimal<64, 0x42F0E1EBA9EA3693, UINT64_MAX, UINT64_MAX, true, true> crc;
  crc.process_bytes(name.data(), name.size());
  return fmt::format("{}/cursor-{:016x}.lock", directory, crc.checksum());
}

}  // namespace donelog
