#include <algorithm>

#include "cli/owner/handlers/event_stream.h"
#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/posted_events.h"
#include "cli/owner/handlers/serve.h"
#include "cli/protocol/remedies.h"
#include "engine/base/text.h"
#include "engine/client/log_routes.h"
#include "engine/client/owner_discovery.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "engine/log/bookmark.h"
#include "engine/log/moment.h"
#include "engine/store/store.h"
#include "projections/secrets/key_watch.h"

namespace donelog {
namespace {

constexpr Duration kDefaultWait = 30s;
constexpr Duration kKeepAlive = 15s;

void answer(http::Response& response, const PostedEvents& posted, const Batch& batch) {
  if (batch.error) {
    response = http::error_response(with_command_for_remedy(*batch.error));
    return;
  }
  const bool added = !std::ranges::all_of(batch.receipts, &Receipt::duplicate);
  set_json(response, posted.is_batch ? json::encode(batch.receipts) : json::encode(batch.receipts[0]),
           added ? 201 : 200);
}

void append_events(LocalLog& log, const Secrets& secrets, std::span<http::Exchange* const> group) {
  struct Accepted {
    http::Response* response;
    PostedEvents posted;
  };
  std::vector<Accepted> accepted;
  accepted.reserve(group.size());
  for (http::Exchange* exchange : group) {
    try {
      PostedEvents posted = read_posted_events(exchange->request);
      for (const Event& event : posted.events) secrets.refuse_in(event);
      for (const Expectation& expected : posted.expectations)
        secrets.refuse_in(expected.stream, "the stream");
      accepted.push_back({&exchange->response, std::move(posted)});
    } catch (const http::Refusal& refusal) {
      exchange->response =
          http::error_response(http::Refusal(refusal.status(), secrets.mask(refusal.what()), refusal.hint()));
    } catch (const Error& error) {
      exchange->response = http::error_response(secrets.mask(error));
    }
  }
  std::vector<Batch> batches;
  batches.reserve(accepted.size());
  for (const Accepted& one : accepted)
    batches.push_back({one.posted.events, one.posted.expectations,
                       one.posted.condition ? &*one.posted.condition : nullptr});
  log.append_each(batches);
  for (std::size_t i = 0; i < accepted.size(); ++i) {
    const auto& [response, posted] = accepted[i];
    answer(*response, posted, batches[i]);
    if (posted.condition) hint_at_prefix(*response, log, posted.condition->unless);
  }
}

Filter filter_of(const http::Parameters& parameters) {
  Filter filter{.types = parameters.all("type"),
                .stream_prefix = parameters.text("stream_prefix").value_or(""),
                .tags = parameters.all("tag")};
  if (const auto stream = parameters.text("stream")) check_name("stream", filter.stream = *stream);
  if (const auto query = parameters.text("query")) filter.query = parse_query(*query);
  check_filter(filter);
  return filter;
}

// An EventSource asks for the same target each time, and says in a header which record it had last. What it
// has had by then counts against the target's limit, or it would never end.
void resume(Log& log, Query& query, Position last_had, bool follows) {
  if (follows && query.limit) {
    if (query.last) {
      throw Error(Code::kInvalid, "a stream with both `last` and `limit` cannot be resumed",
                  "Follow from a position, with `after`.");
    }
    Query had = query;
    had.archive = ArchiveUse::kNone;
    had.to = std::min(query.to, last_had);
    for_each_record(log, had, [&](const Record& /*record*/) { --*query.limit; });
  }
  query.from = std::max(query.from, last_had + 1);
  query.last.reset();
}

Query query_of(Log& log, const http::Request& request, const http::Parameters& parameters, bool follows) {
  const std::string_view last_id = request.fields.find("last-event-id").value_or("");
  Query query{
      .filter = filter_of(parameters),
      .from = Position{parameters.number("from").value_or(1)},
      .to = Position{parameters.number("to").value_or(number(kLastPosition))},
      .since = parameters.time("since"),
      .until = parameters.time("until"),
      .last = parameters.number("last", UINT64_MAX),
      .limit = parameters.number("limit", UINT64_MAX),
      .corrected = parameters.flag("corrected"),
  };
  if (const auto version = parameters.number("from_version")) query.from_version = Version{*version};
  if (const auto version = parameters.number("to_version")) query.to_version = Version{*version};
  if (const auto order = parameters.text("order")) query.order = parse_order(*order);
  if (const auto archive = parameters.text("archive")) {
    const auto use = from_name<ArchiveUse>(lower_case(*archive));
    if (!use) throw Error(Code::kInvalid, "archive must be required, optional or none");
    query.archive = *use;
  }
  if (follows && query.order == Order::kDescending)
    throw Error(Code::kInvalid, "records can be followed only in ascending order",
                "To start with the newest few, give `last`.");
  if (query.until) query.until = last_instant_of(*parameters.text("until"), *query.until);
  if (const auto after = parameters.text("after"); after && (last_id.empty() || query.limit))
    query.from = std::max(query.from, find_bookmark(log, *after) + 1);
  if (!last_id.empty()) resume(log, query, find_bookmark(log, last_id), follows);
  return query;
}

bool asks_to_follow(const http::Request& request) {
  return lower_case(request.fields.find("accept").value_or("")).find(kEventStreamType) != std::string::npos;
}

// `query` is resolved.
void describe_lines(http::Response& response, const Query& query) {
  response.fields.add("content-type", kLinesType);
  response.fields.add(kThroughField, std::to_string(number(query.to)));
}

// Loading an aggregate costs less than handing the request to a worker and back.
bool read_short_stream(LocalLog& log, const http::Request& request, http::Response& response) {
  constexpr std::uint64_t kMostRecords = 32;
  constexpr std::size_t kMostBytes = 64 * 1024;
  if (request.target.find("stream=") == std::string::npos || asks_to_follow(request)) return false;
  const http::Parameters parameters(request.target, {"stream", "from_version", "from"});
  Query query = log.resolve(query_of(log, request, parameters, /*follows=*/false));
  if (log.count(query.filter, query.from - 1) > kMostRecords) return false;
  query.archive = ArchiveUse::kNone;
  bool is_short = true;
  log.read(query, [&](std::string_view lines) {
    is_short = response.body.append(lines).size() <= kMostBytes;
    while (is_short && !lines.empty()) is_short = !is_remnant(take_line(lines));
    return is_short;
  });
  hint_at_prefix(response, log, query.filter);
  describe_lines(response, query);
  return is_short;
}

void read_events(LocalLog& log, const Departure& departure, http::Call& call) {
  const http::Request& request = call.request();
  const http::Parameters parameters(
      request.target,
      {"stream", "type", "stream_prefix", "tag", "query", "from_version", "to_version", "order", "from",
       "after", "to", "since", "until", "last", "limit", "corrected", "archive", "keep_alive"});
  const bool follows = asks_to_follow(request);
  Query query = query_of(log, request, parameters, follows);
  const Duration keep_alive =
      std::max<Duration>(parameters.duration("keep_alive").value_or(kKeepAlive), 10ms);
  hint_at_prefix(call.response, log, query.filter);
  if (follows) {
    stream_events(log, query, keep_alive, departure, call);
    return;
  }
  query = log.resolve(query);
  describe_lines(call.response, query);
  log.read(query, [&](std::string_view lines) {
    call.write(lines);
    return true;
  });
}

void wait_for_event(Log& log, const Departure& departure, http::Call& call) {
  const http::Parameters parameters(call.request().target,
                                    {"stream", "type", "stream_prefix", "tag", "query", "after", "timeout"});
  const Position head = log.head();
  const Position after{parameters.number("after").value_or(number(head))};
  const Filter filter = filter_of(parameters);
  hint_at_prefix(call.response, log, filter);
  const bool matched =
      log.wait(filter, after, parameters.duration("timeout").value_or(kDefaultWait), call.stop());
  if (!matched && call.stop().stop_requested()) departure.end_wait();
  set_json(call.response, json::encode(WaitReply{matched, matched ? after : std::max(after, head)}));
}

}  // namespace

void serve_log(http::Router& router, const Backend& backend) {
  LocalLog& log = backend.store.log();
  router.spare_server_while([&store = backend.store] { return store.is_reopening(); });
  router.add_grouped(
      std::string(name_of(kPost)), kAppendRoute.path, http::Thread::kServer,
      [&](std::span<http::Exchange* const> group) { append_events(log, *backend.keys.secrets(), group); });
  serve_call(router, kReadRoute, [&](http::Call& call) { read_events(log, backend.departure, call); });
  router.add_shortcut(std::string(kReadRoute.path), std::bind_front(read_short_stream, std::ref(log)));
  serve_call(router, kWaitRoute, [&](http::Call& call) { wait_for_event(log, backend.departure, call); });
  serve(router, kStreamsRoute, [&](const NamePage& listing, http::Call&) { return log.streams(listing); });
  serve(router, kTypesRoute, [&](const NamePage& listing, http::Call&) { return log.types(listing); });
  serve_call(router, kHeadRoute,
             [&](http::Call& call) { set_json(call.response, json::encode(HeadReply{log.head()})); });
}

}  // namespace donelog
