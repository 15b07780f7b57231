#include "engine/client/remote_cursors.h"

#include <algorithm>

#include <boost/crc.hpp>
#include <fmt/core.h>

#include "engine/client/cursor_routes.h"
#include "engine/http/socket.h"

namespace donelog {
namespace {

// Each counts as a read, even if it writes, so that a subscriber never starts an owner that was stopped.
template <Method kMethod, class Request, class Reply>
Reply ask_about(Connection& owner, const std::string& name, const Route<kMethod, Request, Reply>& route,
                const std::type_identity_t<Request>& request) {
  check_name("cursor's name", name);
  return json::decode<Reply>(json::View(owner.call(Purpose::kRead, encode_request(route, request, name))));
}

Delivery delivery_of(std::string body) {
  const std::size_t end = body.find('\n');
  auto head = json::decode<DeliveryHead>(json::View(std::string_view(body).substr(0, end)));
  return {std::move(head.receipt), head.standby, head.done, std::move(body.erase(0, end + 1))};
}

}  // namespace

std::vector<CursorStatus> RemoteCursors::list() {
  return json::decode<std::vector<CursorStatus>>(
      json::View(trim(connection_.call_at_length(request_to(kListCursorsRoute)))));
}

void RemoteCursors::open(const std::string& name, const Subscription& subscription) {
  ask_about(connection_, name, kOpenCursorRoute, subscription);
}

Delivery RemoteCursors::fetch(const std::string& name, const Fetch& fetch, std::stop_token stop) {
  check_name("cursor's name", name);
  const http::Instant start = http::steady_now();
  const auto left = [&] { return fetch.wait - std::chrono::floor<Duration>(http::steady_now() - start); };
  Delivery delivery;
  do {
    // Short waits, so that a hung owner can be told from a quiet log.
    Fetch part = fetch;
    part.wait = std::chrono::ceil<std::chrono::milliseconds>(
        std::clamp<Duration>(left(), 0s, connection_.patience() / 3));
    http::Request request = encode_request(kFetchRoute, part, name);
    request.fields.add("accept", kDeliveryLinesType);
    delivery = delivery_of(connection_.call(Purpose::kWait, request, stop) + '\n');
  } while (delivery.lines.empty() && !delivery.done && !stop.stop_requested() && left() > 0s);
  return delivery;
}

Settled RemoteCursors::ack(const std::string& name, const Ack& ack) {
  return ask_about(connection_, name, kAckRoute, ack);
}

Settled RemoteCursors::nack(const std::string& name, const Nack& nack) {
  return ask_about(connection_, name, kNackRoute, nack);
}

void RemoteCursors::release(const std::string& name, const std::string& holder) {
  ask_about(connection_, name, kReleaseRoute, {holder});
}

std::vector<Parked> RemoteCursors::parked(const std::string& name, Position after, std::uint64_t limit) {
  return ask_about(connection_, name, kParkedRoute, {after, limit});
}

std::uint64_t RemoteCursors::retry(const std::string& name, const std::vector<Position>& positions) {
  return ask_about(connection_, name, kRetryRoute, {positions}).retried;
}

void RemoteCursors::seek(const std::string& name, Position next) {
  ask_about(connection_, name, kSeekRoute, {next});
}

void RemoteCursors::drop(const std::string& name) {
  ask_about(connection_, name, kDropCursorRoute, {});
}

std::string cursor_lock_path(const std::string& directory, std::string_view name) {
  // A name may be longer than a file's, and hold any character. This is ECMA's CRC-64.
  boost::crc_optimal<64, 0x42F0E1EBA9EA3693, UINT64_MAX, UINT64_MAX, true, true> crc;
  crc.process_bytes(name.data(), name.size());
  return fmt::format("{}/cursor-{:016x}.lock", directory, crc.checksum());
}

}  // namespace donelog
