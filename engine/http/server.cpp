#include "engine/http/server.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <unordered_map>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/http/handoff.h"

namespace donelog::http {
namespace {

constexpr std::size_t kReadBytes = 128 * 1024;  // From one connection in one turn.
constexpr std::size_t kSmallRequestBytes = 64 * 1024;
constexpr std::size_t kKeptExchanges = 256;
constexpr Duration kSweepInterval = 100ms;
constexpr Duration kLongestGathering = 250us;
constexpr Instant kNever = Instant::max();

using Phase = Peer::Phase;

// On a Unix socket, a client that has only finished sending can be told from one that is gone. On TCP it
// cannot.
std::uint32_t hang_up_events(int listener) {
  int domain = 0;
  socklen_t size = sizeof domain;
  getsockopt(listener, SOL_SOCKET, SO_DOMAIN, &domain, &size);
  return EPOLLONESHOT | (domain == AF_UNIX ? EPOLLHUP : EPOLLRDHUP);
}

void append_refusal(std::string& out, const Response& refusal) {
  append_response(out, refusal, {.keep_alive = false});
}

// Returns whether all is sent. A peer that is gone has nothing left to send, and is closing.
bool flush(Peer& peer) {
  if (peer.output.empty()) return true;
  std::string_view left = peer.output;
  if (!send_some(peer.socket.get(), left)) {
    peer.phase = Phase::kClosing;
    peer.refusal.reset();
  } else if (!left.empty()) {
    peer.output.erase(0, peer.output.size() - left.size());
    return false;
  }
  recycle(peer.output);
  return true;
}

// Adds what the server itself has to say about the request that is being read.
void add_notices(Peer& peer) {
  if (peer.refusal) {
    append_refusal(peer.output, *std::exchange(peer.refusal, std::nullopt));
    peer.phase = Phase::kDraining;
  } else if (peer.parser.has_header() && !peer.parser.is_done() && !std::exchange(peer.was_invited, true)) {
    const Request& request = peer.parser.message();
    if (request.is_http_1_1 && lower_case(request.fields.find("expect").value_or("")) == "100-continue") {
      peer.output += "HTTP/1.1 100 Continue\r\n\r\n";
    }
  }
}

void start_next_request(Peer& peer) {
  peer.parser.reset();
  peer.was_invited = false;
}

void refuse(Peer& peer, const std::exception& reason) {
  peer.refusal = error_response(reason);
  // This tells a client that the fault is the body's coding, and not its type.
  if (peer.refusal->status == 415) peer.refusal->fields.add("accept-encoding", "identity");
  peer.phase = Phase::kClosing;
  recycle(peer.input);
  start_next_request(peer);
}

}  // namespace

// A turn reads every ready connection, serves the grouped requests that this completed, and then settles each
// connection: sends its replies, and hands it to a worker, closes it or goes on watching it. One that a
// shortcut has answered is settled at once.
class Server::Loop {
 public:
  Loop(Fd listener, const Router& router, const Limits& limits);
  ~Loop();

  Duration idle_for() const {
    const Instant since = idle_since_;
    return since == kNever ? 0s : std::chrono::duration_cast<Duration>(steady_now() - since);
  }

 private:
  void turn();
  void read_ready(int timeout_ms);
  void accept_one();
  void on_event(Peer& peer);
  void collect(Peer& peer, std::string_view fresh);
  bool take_shortcut(Peer& peer);
  void take_back();
  void serve_group();
  void settle(Peer& peer);
  void hand_over(Peer& peer);
  void sweep();

  // Whether the peer that is being read has a request in this turn's group.
  bool is_asking(const Peer& peer) const { return !askers_.empty() && askers_.back() == &peer; }
  void touch(Peer& peer);
  void watch(Peer& peer, std::uint32_t events);
  bool control(int operation, const Fd& fd, std::uint32_t events, void* tag) const;
  void charge(Peer& peer, std::size_t bytes);
  void plan_sweep() { next_sweep_ = std::min(next_sweep_, now_ + kSweepInterval); }
  void close(Peer& peer);

  Fd listener_;
  const Router& router_;
  const Limits limits_;
  const std::uint32_t hang_up_events_;
  Fd epoll_{epoll_create1(EPOLL_CLOEXEC)};
  Fd bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};

  std::unordered_map<Peer*, std::unique_ptr<Peer>> peers_;
  std::vector<Peer*> touched_;
  std::vector<Peer*> askers_;    // Of this turn's grouped requests.
  std::vector<Exchange> group_;  // One for each asker, then spares that keep their memory.
  std::vector<char> buffer_ = std::vector<char>(kReadBytes);
  std::size_t buffered_ = 0;
  Instant now_ = steady_now();
  Instant next_sweep_ = kNever;
  std::uint64_t groups_ = 0;
  std::size_t awaited_ = 0;  // Those whom the last group answered, and who have not been heard from since.
  Instant awaited_until_;
  bool has_awaited_read_ = false;  // One of them has taken a shortcut in this turn, so the wait starts again.
  std::atomic<Instant> idle_since_ = now_;

  Handoff handoff_{router_, bell_.get(), limits_.stall};
  std::jthread thread_;
};

Server::Loop::Loop(Fd listener, const Router& router, const Limits& limits)
    : listener_(std::move(listener)),
      router_(router),
      limits_(limits),
      hang_up_events_(hang_up_events(listener_.get())) {
  if (!control(EPOLL_CTL_ADD, listener_, EPOLLIN, &listener_) ||
      !control(EPOLL_CTL_ADD, bell_, EPOLLIN, &bell_)) {
    throw system_error("cannot start the server");
  }
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) turn();
  });
}

Server::Loop::~Loop() {
  thread_.request_stop();
  eventfd_write(bell_.get(), 1);
  thread_.join();
  listener_ = Fd();
  for (const auto& [peer, owned] : peers_) peer->stop.request_stop();
  handoff_.finish();
  for (const Handoff::Returned& returned : handoff_.take_back()) flush(*returned.peer);
}

void Server::Loop::turn() {
  read_ready(next_sweep_ == kNever ? -1 : static_cast<int>(kSweepInterval / 1ms));
  if (has_awaited_read_)
    awaited_until_ = std::max<Instant>(awaited_until_, steady_now() + kLongestGathering / 2);
  // Busy clients would otherwise fall into two halves that take turns, and pay for two syncs.
  while (!askers_.empty() && awaited_ > 0 && now_ < awaited_until_) read_ready(0);
  has_awaited_read_ = false;
  if (now_ >= next_sweep_) sweep();
  const Instant start = now_;
  const bool has_group = !askers_.empty();
  serve_group();
  for (Peer* peer : touched_) settle(*peer);
  touched_.clear();
  if (!has_group) return;
  const Instant end = steady_now();
  awaited_until_ = end + std::min<Instant::duration>((end - start) / 2, kLongestGathering);
}

void Server::Loop::read_ready(int timeout_ms) {
  std::array<epoll_event, 256> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), timeout_ms);
  now_ = steady_now();
  const auto ready = std::span(events).first(static_cast<std::size_t>(std::max(count, 0)));
  // First, since a client whom a worker has answered may have sent its next request already.
  if (std::ranges::any_of(ready, [&](const epoll_event& event) { return event.data.ptr == &bell_; }))
    take_back();
  for (const epoll_event& event : ready) {
    if (event.data.ptr == &listener_) {
      accept_one();
    } else if (event.data.ptr != &bell_) {
      if (Peer& peer = *static_cast<Peer*>(event.data.ptr); !peer.is_touched) on_event(peer);
    }
  }
}

void Server::Loop::accept_one() {
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket) {
    if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) return;
    // Out of descriptors or memory. Clients wait in the backlog until the next sweep.
    control(EPOLL_CTL_MOD, listener_, 0, &listener_);
    plan_sweep();
    return;
  }
  if (peers_.size() >= limits_.connections) {
    const Refusal full(503, fmt::format("the limit of {} connections is reached", limits_.connections));
    std::string reply;
    append_refusal(reply, error_response(full));
    std::string_view left = reply;
    send_some(socket.get(), left);
    return;
  }
  auto owned = std::make_unique<Peer>(
      Peer{std::move(socket), Parser(Parser::Kind::kRequest, limits_.header_bytes, limits_.body_bytes)});
  Peer& peer = *owned;
  peer.watched = EPOLLIN;
  if (!control(EPOLL_CTL_ADD, peer.socket, peer.watched, &peer)) return;
  peers_.emplace(&peer, std::move(owned));
  idle_since_ = kNever;
  on_event(peer);  // Its request is often there already.
}

void Server::Loop::on_event(Peer& peer) {
  if (peer.phase == Phase::kWorking) {
    // Most clients are silent until they are answered, so the watch is changed only for one that is not.
    peer.watched == hang_up_events_ ? void(peer.stop.request_stop()) : watch(peer, hang_up_events_);
    return;
  }
  touch(peer);
  const bool was_awaited = std::exchange(peer.answered_in, 0) == groups_ && awaited_ > 0;
  if (was_awaited) --awaited_;
  if (peer.phase != Phase::kDraining) peer.deadline.reset();
  // Nothing is read from a client that is behind with its replies.
  if (!peer.output.empty()) return;

  const ssize_t size = recv(peer.socket.get(), buffer_.data(), buffer_.size(), 0);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size <= 0) peer.phase = Phase::kClosing;
  if (peer.phase != Phase::kReading) return;

  const std::string_view fresh(buffer_.data(), static_cast<std::size_t>(size));
  charge(peer, peer.charged + fresh.size());
  if (buffered_ > limits_.buffered_bytes && peer.charged > kSmallRequestBytes) {
    refuse(peer, Refusal(503, "too many large requests are under way"));
  } else {
    collect(peer, fresh);
  }
  if (peer.output.empty() || is_asking(peer)) return;
  // A shortcut's answer need not wait for the group. A writer that has read is about to write again.
  if (was_awaited) {
    peer.answered_in = groups_;
    ++awaited_;
    has_awaited_read_ = true;
  }
  touched_.pop_back();
  settle(peer);
}

// Parses up to the first request that needs a worker, which waits in the parser.
void Server::Loop::collect(Peer& peer, std::string_view fresh) {
  const bool had_input = !peer.input.empty();
  std::string_view bytes = had_input ? peer.input.append(fresh) : fresh;
  try {
    while (peer.phase == Phase::kReading && !bytes.empty()) {
      bytes.remove_prefix(peer.parser.feed(bytes));
      Request& request = peer.parser.message();
      if (!peer.parser.is_done()) break;
      const bool stays_open = request.keep_alive;
      if (router_.grouped_route(request, Thread::kServer)) {
        if (group_.size() == askers_.size()) group_.emplace_back();
        std::swap(group_[askers_.size()].request, request);
        askers_.push_back(&peer);
      } else if (!take_shortcut(peer)) {
        break;
      }
      if (!stays_open) peer.phase = Phase::kClosing;
      start_next_request(peer);
    }
  } catch (const std::exception& failure) {
    refuse(peer, failure);
    return;
  }
  if (bytes.empty()) {
    recycle(peer.input);
  } else if (had_input) {
    peer.input.erase(0, peer.input.size() - bytes.size());
  } else {
    peer.input = bytes;
  }
}

// Answers the request in the parser at once, if it has a shortcut and no earlier answer is still due.
bool Server::Loop::take_shortcut(Peer& peer) {
  if (!peer.output.empty() || is_asking(peer)) return false;
  const std::optional<Response> response = router_.try_shortcut(peer.parser.message());
  if (response) append_response(peer.output, *response, peer.parser.message());
  return response.has_value();
}

void Server::Loop::take_back() {
  eventfd_t rings = 0;
  eventfd_read(bell_.get(), &rings);
  for (const auto& [peer, stays_open] : handoff_.take_back()) {
    peer->phase = stays_open ? Phase::kReading : Phase::kClosing;
    start_next_request(*peer);
    touch(*peer);
    collect(*peer, {});
  }
}

void Server::Loop::serve_group() {
  if (askers_.empty()) return;
  router_.serve(std::span(group_).first(askers_.size()));
  ++groups_;
  awaited_ = 0;
  for (std::size_t i = 0; i < askers_.size(); ++i) {
    awaited_ += std::exchange(askers_[i]->answered_in, groups_) == groups_ ? 0U : 1U;
    append_response(askers_[i]->output, group_[i].response, group_[i].request);
    group_[i].request.clear();
    group_[i].response.clear();
  }
  askers_.clear();
  if (group_.size() > kKeptExchanges) group_.resize(kKeptExchanges);
}

void Server::Loop::settle(Peer& peer) {
  peer.is_touched = false;
  add_notices(peer);
  const bool had_output = !peer.output.empty();
  const bool is_flushed = flush(peer);
  if (is_flushed && peer.phase == Phase::kClosing) return close(peer);
  const Request& request = peer.parser.message();
  charge(peer, peer.input.size() + peer.output.size() + request.fields.text().size() + request.body.size());
  if (is_flushed && peer.parser.is_done()) return hand_over(peer);

  if (is_flushed && had_output && peer.phase == Phase::kDraining) shutdown(peer.socket.get(), SHUT_WR);
  watch(peer, is_flushed ? EPOLLIN : EPOLLOUT);
  if (!is_flushed || peer.parser.has_begun() || peer.phase == Phase::kDraining) {
    if (!peer.deadline) peer.deadline = now_ + limits_.stall;
    plan_sweep();
  }
}

void Server::Loop::hand_over(Peer& peer) {
  peer.phase = Phase::kWorking;
  watch(peer, EPOLLIN);
  try {
    handoff_.lend(peer);
  } catch (const std::system_error&) {
    refuse(peer, Refusal(503, "there is no thread to spare"));
    settle(peer);
  }
}

void Server::Loop::sweep() {
  next_sweep_ = kNever;
  control(EPOLL_CTL_MOD, listener_, EPOLLIN, &listener_);
  for (const auto& [peer, owned] : peers_) {
    if (!peer->deadline) continue;
    plan_sweep();
    if (now_ < *peer->deadline) continue;
    peer->deadline.reset();
    touch(*peer);
    if (peer->phase == Phase::kReading && peer->output.empty()) {
      refuse(*peer,
             Refusal(408, "the rest of the request did not come in " + format_duration(limits_.stall)));
    } else {
      peer->output.clear();
      peer->phase = Phase::kClosing;
    }
  }
}

void Server::Loop::touch(Peer& peer) {
  if (!std::exchange(peer.is_touched, true)) touched_.push_back(&peer);
}

void Server::Loop::watch(Peer& peer, std::uint32_t events) {
  if (std::exchange(peer.watched, events) != events) control(EPOLL_CTL_MOD, peer.socket, events, &peer);
}

bool Server::Loop::control(int operation, const Fd& fd, std::uint32_t events, void* tag) const {
  epoll_event event{.events = events, .data = {.ptr = tag}};
  return epoll_ctl(epoll_.get(), operation, fd.get(), &event) == 0;
}

void Server::Loop::charge(Peer& peer, std::size_t bytes) {
  buffered_ += bytes - std::exchange(peer.charged, bytes);
}

void Server::Loop::close(Peer& peer) {
  // Closing alone would leave it watched, if a handler has kept a copy of the socket.
  control(EPOLL_CTL_DEL, peer.socket, 0, nullptr);
  charge(peer, 0);
  peers_.erase(&peer);
  if (peers_.empty()) idle_since_ = now_;
}

Server::Server(Fd listener, const Router& router, const Limits& limits)
    : loop_(std::make_unique<Loop>(std::move(listener), router, limits)) {}

Server::~Server() = default;

Duration Server::idle_for() const {
  return loop_->idle_for();
}

}  // namespace donelog::http
