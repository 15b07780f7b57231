#include "cli/serve/gateway.h"

#include <fcntl.h>
#include <poll.h>

#include <list>
#include <map>
#include <optional>
#include <utility>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <fmt/core.h>

#include "cli/serve/rights.h"
#include "engine/base/on_exit.h"
#include "engine/base/text.h"
#include "engine/client/log_routes.h"
#include "engine/client/owner_discovery.h"
#include "engine/http/parser.h"
#include "engine/http/server.h"

namespace donelog::serve {
namespace {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Protocol = asio::generic::stream_protocol;
using Socket = asio::basic_stream_socket<Protocol, Executor>;
template <class T = void>
using Job = asio::awaitable<T, Executor>;
constexpr asio::use_awaitable_t<Executor> kAwait;
using http::Instant;
using http::steady_now;

constexpr http::Limits kLimits;
// A stranger is a connection that has yet to show a token.
constexpr std::size_t kMostStrangers = 128;
constexpr std::size_t kStrangerBytes = 4 * 1024 * 1024;  // For all their headers that are over a block.
constexpr Duration kStrangerTime = 10s;
constexpr Duration kStrangerGrace = 500ms;  // After this, the oldest gives way when there are too many.
// Each takes one of the owner's connections, most of which must be left for this machine's commands.
constexpr std::size_t kMostCallers = 1024;
constexpr std::size_t kMostForOneToken = 512;
constexpr Duration kLongestRest = 5min;  // Between requests.
constexpr Duration kOwnerPatience = 20s;
constexpr Duration kSweepInterval = 100ms;
constexpr std::size_t kBlockBytes = 16 * 1024;

Job<> pause(Executor executor, Duration time) {
  asio::basic_waitable_timer<std::chrono::steady_clock, asio::wait_traits<std::chrono::steady_clock>,
                             Executor>
      timer(executor, time);
  co_await timer.async_wait(kAwait);
}

// What the connections have in common.
struct Shared {
  const std::string& store;
  Tokens& tokens;
  std::size_t callers = 0;
  std::map<std::string, std::size_t> callers_by_token;
  std::array<std::size_t, 2> buffered{};  // By callers, and by strangers.
};

// One client's connection, and the one to the owner that serves it.
class Session {
 public:
  Session(Socket client, Shared& shared, ssl_ctx_st* certificate)
      : client_(std::move(client)), owner_(client_.get_executor()), shared_(shared) {
    if (certificate == nullptr) return;
    SSL_CTX_up_ref(certificate);
    asio::ssl::context context(certificate);
    tls_.emplace(client_, context);
  }
  Session(const Session&) = delete;
  ~Session() {
    charge(0);
    forget_token();
  }

  // Throws when either connection is lost.
  Job<> run() {
    if (tls_) co_await tls_->async_handshake(asio::ssl::stream_base::server, kAwait);
    for (bool stays = true; stays;) {
      std::optional<http::Response> refusal;
      try {
        co_await read_request();
        stays = co_await pass_on();
      } catch (const Error& error) {
        refusal = http::error_response(error);
      }
      if (refusal) stays = co_await refuse(std::move(*refusal));
      parser_.reset();
      charge(0);
      allow(kLongestRest);
    }
    co_await say_goodbye();
  }

  bool is_stranger() const { return token_.empty() && client_.is_open(); }
  Instant stranger_since() const { return stranger_since_; }

  // Ends it if its time is up or its client is gone, or its answer is for a token that is no more.
  void sweep(Instant now) {
    const bool is_revoked = !token_.empty() && shared_.tokens.find(token_) == nullptr;
    if (is_revoked) forget_token();
    // A client that has only finished sending looks gone too, so a quick answer still reaches it.
    pollfd link{.fd = client_.native_handle(), .events = POLLRDHUP};
    const bool is_gone = asked_ && now > *asked_ + 1s && poll(&link, 1, 0) > 0;
    if (now >= deadline_ || is_gone || (is_revoked && asked_)) close();
  }

  void close() {
    boost::system::error_code ignored;
    std::ignore = client_.close(ignored);
    std::ignore = owner_.close(ignored);
  }

 private:
  Job<std::size_t> receive() {
    return tls_ ? tls_->async_read_some(asio::buffer(block_), kAwait)
                : client_.async_read_some(asio::buffer(block_), kAwait);
  }
  Job<std::size_t> send(std::string_view bytes) {
    return tls_ ? asio::async_write(*tls_, asio::buffer(bytes), kAwait)
                : asio::async_write(client_, asio::buffer(bytes), kAwait);
  }

  // The body is read only once the header has been admitted.
  Job<> read_request() {
    http::Request& request = parser_.message();
    for (bool is_admitted = false;;) {
      input_.erase(0, parser_.feed(input_));
      if (parser_.has_header() && !std::exchange(is_admitted, true)) {
        const bool waits =
            request.is_http_1_1 && lower_case(request.fields.find("expect").value_or("")) == "100-continue";
        const Token& token = shared_.tokens.of(request);
        take_token(token.sha256);
        request.fields = admit(token, request);
        if (waits && !parser_.is_done()) co_await send("HTTP/1.1 100 Continue\r\n\r\n");
      }
      if (parser_.is_done()) break;
      charge(input_.size() + request.target.size() + request.fields.text().size() + request.body.size());
      if (charged_ > kBlockBytes && pool() > (token_.empty() ? kStrangerBytes : kLimits.buffered_bytes))
        throw http::Refusal(503, "too many large requests are under way");
      if (parser_.has_begun()) allow(kLimits.stall);
      const std::size_t size = co_await receive();
      input_.append(block_.data(), size);
    }
    if (input_.empty()) http::recycle(input_);
  }

  // Returns whether the connection can serve another request.
  Job<bool> pass_on() {
    http::Request& request = parser_.message();
    require_token();
    asked_ = steady_now();
    const OnExit answered([&] { asked_.reset(); });
    deadline_ = Instant::max();
    http::recycle(output_);
    http::append_request(output_, request);
    http::recycle(request.body);
    // An owner that has left since the last request takes nothing, so the next one can be given it.
    for (boost::system::error_code failure;; owner_.close()) {
      if (!owner_.is_open()) co_await find_owner();
      co_await asio::async_write(owner_, asio::buffer(output_), asio::redirect_error(kAwait, failure));
      if (!failure) break;
      if (steady_now() > *asked_ + kOwnerPatience) throw boost::system::system_error(failure);
    }
    http::recycle(output_);
    charge(0);

    // If the owner dies, so does the client's connection, and it repeats the request as it would on the
    // socket.
    answer_.reset();
    for (std::string unparsed; !answer_.is_done() && !(request.method == "HEAD" && answer_.has_header());) {
      boost::system::error_code failure;
      const std::size_t size =
          co_await owner_.async_read_some(asio::buffer(block_), asio::redirect_error(kAwait, failure));
      if (failure == asio::error::eof && !request.is_http_1_1) co_return false;
      // Nothing that was recorded after a revocation may go out.
      shared_.tokens.refresh();
      if (failure || shared_.tokens.find(token_) == nullptr)
        throw boost::system::system_error(asio::error::connection_aborted);
      unparsed.erase(0, answer_.feed(unparsed.append(block_.data(), size)));
      answer_.message().body.clear();
      // A follower may rightly be frozen.
      if (answer_.message().fields.find("content-length")) allow(kLimits.stall);
      co_await send({block_.data(), size});
    }
    co_return request.keep_alive&& answer_.message().keep_alive;
  }

  // Another thread starts an owner whenever there is none.
  Job<> find_owner() {
    while (client_.is_open() && steady_now() < *asked_ + kOwnerPatience) {
      if (const Fd socket = connect_to_owner(shared_.store)) {
        owner_.assign(Protocol(AF_UNIX, 0), fcntl(socket.get(), F_DUPFD_CLOEXEC, 0));
        co_return;
      }
      co_await pause(client_.get_executor(), 10ms);
    }
    // An EventSource tries again after a lost connection, but never after an error.
    if (parser_.message().fields.find("accept") == kEventStreamType)
      throw boost::system::system_error(asio::error::timed_out);
    throw http::Refusal(503, "the store's owner does not start", "See the server's own output.");
  }

  // Returns whether the connection can serve another request.
  Job<bool> refuse(http::Response refusal) {
    http::Request& request = parser_.message();
    if (refusal.status == 401) refusal.fields.add("www-authenticate", "Bearer");
    if (refusal.status == 415) refusal.fields.add("accept-encoding", "identity");
    request.keep_alive = request.keep_alive && parser_.is_done() && refusal.status == 403;
    http::recycle(output_);
    http::append_response(output_, refusal, request);
    allow(kLimits.stall);
    co_await send(output_);
    co_return request.keep_alive;
  }

  // What the client still sends is dropped, since a close would hide the answer from it.
  Job<> say_goodbye() {
    deadline_ = std::min(deadline_, steady_now() + 2s);
    owner_.close();
    http::recycle(input_);
    if (tls_) {
      SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);  // So that it waits for no reply.
      co_await tls_->async_shutdown(kAwait);
    }
    client_.shutdown(Socket::shutdown_send);
    for (;;) co_await client_.async_read_some(asio::buffer(block_), kAwait);
  }

  // A stranger's time is not extended.
  void allow(Duration time) {
    deadline_ = token_.empty() ? stranger_since_ + kStrangerTime : steady_now() + time;
  }

  void require_token() const {
    if (token_.empty()) throw Error(Code::kUnauthenticated, "the token was revoked or has expired");
  }

  void take_token(const std::string& hash) {
    if (hash == token_) return;
    forget_token();
    const auto others = shared_.callers_by_token.find(hash);
    if (shared_.callers >= kMostCallers ||
        (others != shared_.callers_by_token.end() && others->second >= kMostForOneToken)) {
      throw http::Refusal(503, fmt::format("the limit of {} connections, and {} for one token, is reached",
                                           kMostCallers, kMostForOneToken));
    }
    charge(0);
    token_ = hash;
    ++shared_.callers;
    ++shared_.callers_by_token[token_];
  }

  void forget_token() {
    if (token_.empty()) return;
    charge(0);
    --shared_.callers;
    if (--shared_.callers_by_token[token_] == 0) shared_.callers_by_token.erase(token_);
    token_.clear();
    stranger_since_ = steady_now();
    allow({});
  }

  std::size_t& pool() { return shared_.buffered.at(token_.empty() ? 1 : 0); }
  void charge(std::size_t bytes) { pool() += bytes - std::exchange(charged_, bytes); }

  Socket client_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  Socket owner_;
  Shared& shared_;
  http::Parser parser_{http::Parser::Kind::kRequest, kLimits.header_bytes, kLimits.body_bytes};
  http::Parser answer_{http::Parser::Kind::kResponse, kLimits.header_bytes, UINT64_MAX};
  std::array<char, kBlockBytes> block_;
  std::string input_;  // Received, and not yet taken by the parser.
  std::string output_;
  std::size_t charged_ = 0;
  std::string token_;  // The hash of the one that it showed last.
  Instant stranger_since_ = steady_now();
  Instant deadline_ = stranger_since_ + kStrangerTime;
  std::optional<Instant> asked_;  // Set while the owner has a request of it.
};

class Gateway {
 public:
  Gateway(Executor executor, const std::string& store, Tokens& tokens, Certificate* certificate)
      : executor_(std::move(executor)), shared_{store, tokens}, certificate_(certificate) {}

  Job<> accept(int listener) {
    asio::basic_socket_acceptor<Protocol, Executor> acceptor(executor_, Protocol(AF_UNSPEC, 0), listener);
    for (;;) {
      co_await acceptor.async_wait(Socket::wait_read, kAwait);
      for (;;) {
        while (!make_room()) co_await pause(executor_, 10ms);
        const int client = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (client < 0 && errno == EAGAIN) break;
        if (client >= 0)
          asio::co_spawn(executor_, serve(Socket(executor_, Protocol(AF_UNSPEC, 0), client)), asio::detached);
        // Out of descriptors, clients wait in the backlog. Else this only gives the others a turn.
        co_await pause(executor_, client < 0 ? 10ms : 0ms);
      }
    }
  }

  Job<> sweep() {
    for (;;) {
      co_await pause(executor_, sessions_.empty() ? 5 * kSweepInterval : kSweepInterval);
      shared_.tokens.refresh();
      for (const Instant now = steady_now(); Session & session : sessions_) session.sweep(now);
    }
  }

 private:
  Job<> serve(Socket client) {
    const auto session = sessions_.emplace(sessions_.end(), std::move(client), shared_,
                                           certificate_ != nullptr ? certificate_->context() : nullptr);
    const OnExit remove([&] { sessions_.erase(session); });
    co_await session->run();
  }

  // For one more stranger. If all had their full time, a few idle ones could shut every caller out.
  bool make_room() {
    if (sessions_.size() - shared_.callers < kMostStrangers) return true;
    const auto oldest = std::ranges::find_if(sessions_, &Session::is_stranger);
    if (oldest != sessions_.end() && steady_now() < oldest->stranger_since() + kStrangerGrace) return false;
    if (oldest != sessions_.end()) oldest->close();
    return true;
  }

  Executor executor_;
  Shared shared_;
  Certificate* certificate_;
  std::list<Session> sessions_;  // Oldest first.
};

}  // namespace

void run_gateway(const Fd& listener, const std::string& store, Tokens& tokens, Certificate* certificate) {
  asio::io_context context(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE);
  Gateway gateway(context.get_executor(), store, tokens, certificate);
  const auto fail = [](const std::exception_ptr& failure) { std::rethrow_exception(failure); };
  asio::co_spawn(context.get_executor(), gateway.accept(listener.get()), fail);
  asio::co_spawn(context.get_executor(), gateway.sweep(), fail);
  context.run();
}

}  // namespace donelog::serve
