#include "cli/owner/handlers/event_stream.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "engine/client/log_routes.h"
#include "engine/http/socket.h"
#include "engine/log/bookmark.h"

namespace donelog {
namespace {

class EventStream {
 public:
  EventStream(LocalLog& log, const Query& query, http::Call& call)
      : log_(log), call_(call), rest_(query), end_(query.to) {
    rest_.from = std::max(rest_.from, Position{1});
    if (rest_.last) fix_start();
  }

  // Sends what is there. Returns whether more can come.
  bool catch_up() {
    const bool has_expired = rest_.until && SystemClock().now() > *rest_.until;
    if (has_expired) {
      // A record that was dated in time may not be visible yet. An empty batch returns only after it is, and
      // unlike `await_writable` does not throw on a store that can only be read.
      Batch nothing;
      log_.append_each({&nothing, 1});
    }
    const bool has_last_version =
        rest_.to_version && log_.count({.stream = rest_.filter.stream}, {}) >= number(*rest_.to_version);
    rest_.to = std::min(log_.head(), end_);
    const Position through = log_.read(rest_, [&](std::string_view lines) {
      while (!lines.empty()) add(Record(take_line(lines)));
      flush();
      return true;
    });
    rest_.from = std::max(rest_.from, through + 1);
    return !has_expired && !has_last_version && through >= rest_.to && rest_.from <= end_ &&
           rest_.limit != 0U;
  }

  void await_more(Duration keep_alive) {
    if (!std::exchange(has_caught_up_, true)) {
      pending_.append(kCaughtUpEvent) += '\n';
      flush();
    }
    Duration timeout = keep_alive - std::chrono::duration_cast<Duration>(http::steady_now() - flushed_);
    if (timeout <= 0s) {
      pending_ += ": keep-alive\n\n";
      flush();
      timeout = keep_alive;
    }
    if (rest_.until) timeout = std::clamp<Duration>(*rest_.until - SystemClock().now(), 0s, timeout);
    // A record that does not match may still be the last that was asked for.
    const Filter& awaited = rest_.to_version ? Filter{.stream = rest_.filter.stream} : rest_.filter;
    log_.wait(end_ < kLastPosition ? Filter{} : awaited, rest_.from - 1, timeout, call_.stop());
  }

  bool has_begun() const { return has_begun_; }

 private:
  // `last` counts back from the head, which moves. So the client is given a place to resume from at once.
  void fix_start() {
    Query first = rest_;
    first.limit = 1;
    first.archive = ArchiveUse::kNone;
    std::optional<Position> match;
    const Position through =
        for_each_record(log_, first, [&](const Record& found) { match = found.position(); });
    rest_.from = match.value_or(through + 1);
    rest_.last.reset();
    const Position before = std::min(rest_.from - 1, log_.head());
    pending_ += fmt::format(
        "event: start\nid: {}\ndata:\n\n",
        before == Position{} ? "0" : bookmark_of(Record(line_at(log_, before, ArchiveUse::kNone))));
  }

  void add(const Record& record) {
    pending_.append("id: ")
        .append(bookmark_of(rest_.corrected ? Record(line_at(log_, record.position(), ArchiveUse::kNone))
                                            : record))
        .append("\ndata: ")
        .append(record.line())
        .append("\n\n");
    if (rest_.limit) --*rest_.limit;
    rest_.since.reset();  // Every later record is late enough.
  }

  void flush() {
    if (!std::exchange(has_begun_, true)) {
      call_.response.fields.add("content-type", kEventStreamType);
      call_.response.fields.add("cache-control", "no-store");
    }
    call_.write(pending_);
    pending_.clear();
    flushed_ = http::steady_now();
  }

  LocalLog& log_;
  http::Call& call_;
  Query rest_;
  Position end_;
  std::string pending_ = "retry: 500\n\n";
  bool has_begun_ = false;
  bool has_caught_up_ = false;
  http::Instant flushed_;
};

}  // namespace

void stream_events(LocalLog& log, const Query& query, Duration keep_alive, const Departure& departure,
                   http::Call& call) {
  EventStream stream(log, query, call);
  while (stream.catch_up()) {
    stream.await_more(keep_alive);
    if (call.stop().stop_requested()) departure.end_wait();
  }
  // This is what tells an EventSource not to connect again.
  if (!stream.has_begun()) call.response.status = 204;
}

}  // namespace donelog
