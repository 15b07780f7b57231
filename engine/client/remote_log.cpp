#include "engine/client/remote_log.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/client/log_routes.h"
#include "engine/client/owner_discovery.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "engine/log/bookmark.h"

namespace donelog {
namespace {

using http::add_parameter;

std::string target_with(std::string target, const Filter& filter) {
  if (!filter.stream.empty()) add_parameter(target, "stream", filter.stream);
  for (const std::string& type : filter.types) add_parameter(target, "type", type);
  if (!filter.stream_prefix.empty()) add_parameter(target, "stream_prefix", filter.stream_prefix);
  for (const std::string& tag : filter.tags) add_parameter(target, "tag", tag);
  if (!filter.query.empty()) add_parameter(target, "query", json::encode(filter.query, json::Empty::kOmit));
  return target;
}

std::string target_of(const Query& query) {
  std::string target = target_with(std::string(kReadRoute.path), query.filter);
  add_parameter(target, "from", number(std::min(query.from, kLastPosition)));
  if (query.to < kLastPosition) add_parameter(target, "to", number(query.to));
  if (query.since) add_parameter(target, "since", format_time(*query.since));
  if (query.until) add_parameter(target, "until", format_time(*query.until));
  if (query.last) add_parameter(target, "last", *query.last);
  if (query.limit) add_parameter(target, "limit", *query.limit);
  if (query.from_version) add_parameter(target, "from_version", number(*query.from_version));
  if (query.to_version) add_parameter(target, "to_version", number(*query.to_version));
  if (query.order != Order::kAscending) add_parameter(target, "order", name_of(query.order));
  if (query.archive != ArchiveUse::kRequired) add_parameter(target, "archive", name_of(query.archive));
  if (query.corrected) add_parameter(target, "corrected", "true");
  return target;
}

// A condition travels as alternatives alone.
std::vector<Alternative> alternatives_of(const Filter& filter) {
  Alternative own{filter.stream, filter.types, filter.stream_prefix, filter.tags};
  if (filter.query.empty()) return {std::move(own)};
  if (own == Alternative{}) return filter.query;
  throw Error(Code::kInvalid, "a condition has either alternatives or terms of its own",
              "Put the terms in each alternative.");
}

// A read under way. `target` always asks for just what has not been delivered.
struct Reading {
  Query rest;
  const LineSink& sink;
  std::string bookmark;             // Of the record before `rest`.
  bool is_cut_short = false;        // By the sink or the limit.
  std::optional<Position> through;  // As the owner first gave it.
  bool has_delivered = false;
  std::function<void()> on_caught_up;

  std::string target() const {
    std::string target = target_of(rest);
    if (!bookmark.empty()) add_parameter(target, "after", bookmark);
    return target;
  }

  bool deliver(std::string_view lines) {
    if (lines.empty()) return true;
    has_delivered = true;
    const std::string_view but_newline = lines.substr(0, lines.size() - 1);
    const Record latest(but_newline.substr(but_newline.rfind('\n') + 1));
    const auto count = static_cast<std::uint64_t>(std::ranges::count(lines, '\n'));
    if (rest.order == Order::kAscending) {
      if (!rest.corrected) bookmark = bookmark_of(latest);  // A bookmark is of the line as stored.
      rest.from = latest.position() + 1;
      rest.to = through.value_or(rest.to);  // The head may move before a second try, and the read must not.
      rest.last.reset();                    // Every match from here on is among the last.
    } else {
      rest.to = latest.position() - 1;
      if (rest.last) *rest.last -= count;
    }
    if (rest.limit) *rest.limit -= count;
    const bool goes_on = sink(lines);
    is_cut_short = !goes_on || rest.limit == 0U;
    return goes_on;
  }

  bool take_lines(http::Response& so_far) {
    // A second try keeps the first one's end, unless that delivered nothing.
    const auto end = parse_number(so_far.fields.find(kThroughField).value_or(""));
    if (end && !has_delivered) through = Position{*end};
    const std::size_t size = so_far.body.rfind('\n') + 1;
    const bool goes_on = deliver(std::string_view(so_far.body).substr(0, size));
    so_far.body.erase(0, size);
    return goes_on;
  }

  bool take_events(http::Response& so_far) {
    constexpr std::string_view kId = "id: ";
    constexpr std::string_view kData = "data: ";
    constexpr std::string_view kStart = "event: start\nid: ";
    std::string lines;
    std::string_view left = so_far.body;
    for (std::size_t end = 0; (end = left.find("\n\n")) != std::string_view::npos;
         left.remove_prefix(end + 2)) {
      std::string_view event = left.substr(0, end + 1);
      if (event.starts_with(kStart)) {
        event.remove_prefix(kStart.size());
        bookmark = take_line(event);
        rest.last.reset();
      } else if (event == kCaughtUpEvent) {
        if (!deliver(std::exchange(lines, {}))) return false;
        if (on_caught_up) on_caught_up();
      } else if (const auto id = take_line(event); id.starts_with(kId) && event.starts_with(kData)) {
        bookmark = id.substr(kId.size());
        lines += event.substr(kData.size());
      }
    }
    so_far.body.erase(0, so_far.body.size() - left.size());
    return deliver(lines);
  }
};

}  // namespace

std::vector<Receipt> RemoteLog::append(std::span<const Event> events,
                                       std::span<const Expectation> expectations,
                                       const std::optional<Condition>& condition) {
  http::Request request = request_to(kAppendRoute);
  if (condition) {
    add_parameter(request.target, "unless",
                  json::encode(alternatives_of(condition->unless), json::Empty::kOmit));
    add_parameter(request.target, "after", number(condition->after));
  }
  for (const Expectation& expectation : expectations) {
    add_parameter(request.target, "expect",
                  fmt::format("{}@{}", expectation.stream, number(expectation.version)));
  }
  const bool is_one = events.size() == 1;
  std::vector<json::Raw> batch;
  for (const Event& event : events) batch.push_back({event.text()});
  request.body = is_one ? json::encode(batch[0]) : json::encode(batch);
  request.fields.add("content-type", is_one ? kStructuredType : kBatchType);
  const std::string reply = connection_.call(Purpose::kWrite, request);
  return is_one ? std::vector{json::decode<Receipt>(json::View(reply))}
                : json::decode<std::vector<Receipt>>(json::View(reply));
}

Position RemoteLog::read(const Query& query, const LineSink& sink) {
  Reading reading{.rest = query, .sink = sink, .is_cut_short = query.limit == 0U};
  connection_.persist(Purpose::kRead, [&](const Connection::Exchange& exchange) {
    exchange({.method = "GET", .target = reading.target()},
             {.sink = [&](http::Response& so_far) { return reading.take_lines(so_far); },
              .probe = probe_for(query.filter)});
  });
  if (query.order == Order::kDescending || (!reading.has_delivered && !reading.is_cut_short))
    return reading.through.value_or(Position{});
  const Position delivered = std::max(reading.rest.from, Position{1}) - 1;
  return reading.is_cut_short ? delivered : std::max(delivered, reading.through.value_or(Position{}));
}

void RemoteLog::follow(const Query& query, const LineSink& sink, const std::function<void()>& on_caught_up) {
  Reading reading{.rest = query, .sink = sink, .on_caught_up = on_caught_up};
  try {
    connection_.persist(Purpose::kWait, [&](const Connection::Exchange& exchange) {
      http::Request request{.method = "GET", .target = reading.target()};
      add_parameter(request.target, "keep_alive", format_duration(connection_.patience() / 3));
      request.fields.add("accept", kEventStreamType);
      exchange(std::move(request),
               {.sink = [&](http::Response& so_far) { return reading.take_events(so_far); },
                .probe = probe_for(query.filter)});
    });
  } catch (const Error& error) {
    // A store that was replaced looks like one that was stopped, and its reader must learn which it is.
    reading.rest = {.limit = 0};
    if (error.code() == Code::kStopped) connection_.check_if_running(reading.target());
    throw;
  }
}

std::function<void()> RemoteLog::probe_for(const Filter& filter) {
  if (filter == Filter{}) return {};
  return [this] { head(); };
}

bool RemoteLog::wait(const Filter& filter, Position after, Duration timeout, std::stop_token stop) {
  const http::Instant start = http::steady_now();
  const auto left = [&] {
    return timeout - std::chrono::duration_cast<Duration>(http::steady_now() - start);
  };
  WaitReply reply{.after = after};
  do {
    connection_.persist(Purpose::kWait, [&](const Connection::Exchange& exchange) {
      // Short polls, so that a hung owner can be told from a quiet log.
      const Duration poll = std::clamp<Duration>(left(), 0s, connection_.patience() / 3);
      std::string target = target_with(std::string(kWaitRoute.path), filter);
      add_parameter(target, "after", number(reply.after));
      add_parameter(target, "timeout", format_duration(std::chrono::ceil<std::chrono::milliseconds>(poll)));
      try {
        const http::Response response = exchange({.method = "GET", .target = target}, {.stop = stop});
        reply = json::decode<WaitReply>(json::View(trim(response.body)));
      } catch (const http::Disconnected&) {
        if (!stop.stop_requested()) throw;
      }
    });
  } while (!reply.matched && !stop.stop_requested() && left() > 0s);
  return reply.matched;
}

std::vector<StreamRow> RemoteLog::streams(const NamePage& listing) {
  return ask(connection_, kStreamsRoute, listing);
}

std::vector<TypeRow> RemoteLog::types(const NamePage& listing) {
  return ask(connection_, kTypesRoute, listing);
}

Position RemoteLog::head() {
  return json::decode<HeadReply>(json::View(connection_.call(Purpose::kRead, request_to(kHeadRoute)))).head;
}

}  // namespace donelog
