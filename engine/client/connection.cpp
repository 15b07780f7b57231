#include "engine/client/connection.h"

#include <algorithm>
#include <thread>

#include "engine/client/log_routes.h"

namespace donelog {

using http::Instant;
using http::steady_now;

void RetryPauses::pause() {
  constexpr Duration kLongestPause = 50ms;
  std::this_thread::sleep_for(next_);
  next_ = std::min(next_ + next_ / 4 + 1ms, kLongestPause);
}

void Connection::check_if_running(std::string target) {
  Fd socket = connect_if_running();
  if (!socket) return;
  http::Client client(std::move(socket));
  try {
    exchange(client, {.method = "GET", .target = std::move(target)}, {.silence = patience_});
  } catch (const Error& error) {
    if (error.code() != Code::kUnavailable) throw;
  }
}

std::string Connection::call(Purpose purpose, const http::Request& request, const std::stop_token& stop) {
  std::string body = "{}";
  persist(purpose, [&](const Exchange& exchange) {
    try {
      body = exchange(request, {.stop = stop}).body;
    } catch (const http::Disconnected&) {
      if (!stop.stop_requested()) throw;
    }
  });
  if (body.ends_with('\n')) body.pop_back();
  return body;
}

std::string Connection::call_at_length(const http::Request& request) {
  std::string body;
  const auto probe = [this] { call(Purpose::kRead, request_to(kHeadRoute)); };
  persist(Purpose::kRead, [&](const Exchange& exchange) { body = exchange(request, {.probe = probe}).body; });
  return body;
}

void Connection::persist(Purpose purpose, const std::function<void(const Exchange&)>& attempt) {
  std::string cause;
  std::string hint;
  Instant deadline = steady_now() + patience_;
  for (RetryPauses pauses; steady_now() < deadline; pauses.pause()) {
    std::unique_ptr<http::Client> client = take_client(purpose, deadline);
    if (!client) continue;
    bool advanced = false;
    try {
      attempt([&](http::Request request, http::ExchangeOptions options) {
        options.silence = patience_;
        if (options.sink) {
          options.sink = [&advanced, sink = std::move(options.sink)](http::Response& so_far) {
            const std::size_t before = so_far.body.size();
            const bool goes_on = sink(so_far);
            advanced = advanced || so_far.body.size() < before;
            return goes_on;
          };
        }
        return exchange(*client, std::move(request), options);
      });
      return give_back(std::move(client));
    } catch (const http::Disconnected&) {
      cause = "it keeps dropping the connection";
    } catch (const http::Refusal& refusal) {
      // An owner whose refusals keep changing is getting on with what holds it up. A caller that has
      // shortened its patience has something better to do than to wait.
      advanced = advanced || (patience_ >= kDefaultPatience && cause != refusal.what());
      cause = refusal.what();
      if (!refusal.hint().empty()) hint = refusal.hint();
    } catch (const Error& error) {
      const bool is_owners_fault = error.code() == Code::kUnavailable && client->is_reusable();
      if (is_owners_fault && replace_failed(*client, deadline)) {
        cause = error.what();
        continue;
      }
      give_back(std::move(client));
      const std::scoped_lock lock(mutex_);
      if (error.code() == Code::kStopped) forget_owner();
      throw;
    }
    if (advanced) deadline = steady_now() + patience_;
  }
  throw hint.empty() ? unreachable(cause) : unreachable(cause).with_hint(hint);
}

http::Response Connection::exchange(http::Client& client, http::Request request,
                                    const http::ExchangeOptions& options) {
  sign(request);
  try {
    http::Response response = client.exchange(request, options);
    http::check_response(response);
    return response;
  } catch (const http::Silence&) {
    throw hung(client);
  }
}

std::unique_ptr<http::Client> Connection::take_client(Purpose purpose, Instant deadline) {
  std::unique_lock lock(mutex_);
  is_follower_ = is_follower_ || purpose == Purpose::kWait;
  if (!stop_mark_) {
    stop_mark_ = last_stop();
  } else if (is_follower_ && purpose != Purpose::kWrite) {
    if (const auto mark = last_stop(); mark != stop_mark_) {
      forget_owner();
      throw Error(Code::kStopped, mark ? "the owner was stopped" : "the store was removed");
    }
  }
  std::unique_ptr<http::Client> client;
  if (!idle_.empty()) {
    client = std::move(idle_.back());
    idle_.pop_back();
    return client;
  }
  lock.unlock();
  client = connect(deadline);
  lock.lock();
  if (!stop_mark_) stop_mark_ = last_stop();
  return client;
}

void Connection::give_back(std::unique_ptr<http::Client> client) {
  const std::scoped_lock lock(mutex_);
  if (client->is_reusable()) idle_.push_back(std::move(client));
}

void Connection::forget_owner() {
  stop_mark_.reset();
  is_follower_ = false;
  idle_.clear();
}

}  // namespace donelog
