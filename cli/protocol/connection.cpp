#include "cli/protocol/connection.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <thread>
#include <vector>

#include <fmt/core.h>

#include "cli/protocol/confinement.h"
#include "cli/protocol/owner_discovery.h"
#include "cli/protocol/owner_routes.h"
#include "cli/protocol/version.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/process/detach.h"
#include "engine/process/lock.h"

namespace donelog {
namespace {

using http::Instant;
using http::steady_now;

// The only variables that an owner inherits from its starter, since others may hold keys.
constexpr std::array kKeptVariables = {kIdleVariable,     "HOME",         "TMPDIR",       "TZ",
                                       "LD_LIBRARY_PATH", "ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"};
constexpr Duration kLongestPause = 50ms;

// Sleeps for longer each time, starting with no time at all.
class Backoff {
 public:
  void pause() {
    std::this_thread::sleep_for(next_);
    next_ = std::min(next_ + next_ / 4 + 1ms, kLongestPause);
  }

 private:
  Duration next_ = 0s;
};

Duration until(Instant deadline) {
  return std::chrono::duration_cast<Duration>(deadline - steady_now());
}

std::string foreground_hint(const std::string& directory) {
  return "See what it says in the foreground: donelogd --store " + shell_word(directory);
}

// Its pid is 0 if it has none in our PID namespace.
ucred owner_behind(const http::Client& client) {
  ucred owner{};
  socklen_t size = sizeof owner;
  getsockopt(client.socket(), SOL_SOCKET, SO_PEERCRED, &owner, &size);
  return owner;
}

// `folder` holds the owner's socket.
Replacement replacement_for(const http::Client& client, const std::string& folder,
                            const std::string& directory) {
  try {
    const auto text = read_file(folder + kConfinementName, 4096);
    if (!text) return Replacement::kNever;
    // Another user's owner would leave files that the store's own user cannot open.
    const ucred owner = owner_behind(client);
    if (owner.uid != geteuid() || !can_write_store(directory)) return Replacement::kNever;
    if (text->empty()) return Replacement::kAtOnce;
    return replacement_of(parse_confinement(*text), owner.pid > 0, directory);
  } catch (const Error&) {
    return Replacement::kNever;  // The owner may well serve a caller that cannot even look.
  }
}

Error hung(const std::string& directory, const http::Client& client, Duration patience) {
  const ucred owner = owner_behind(client);
  return {Code::kUnavailable,
          fmt::format("the owner of {} has not answered for {}", directory, format_duration(patience)),
          owner.pid > 0 ? fmt::format("If it is stuck, it is safe to end it: kill -9 {}", owner.pid)
                        : "If it is stuck, it is safe to kill that donelogd."};
}

// Returns once the new owner serves, has given way to another or was killed, or at the deadline.
void start_owner(const std::string& directory, Instant deadline, bool replaces = false) {
  std::vector<std::string> command = {sibling_program("donelogd"), "--store=" + directory,
                                      fmt::format("--started-by={}", program_version())};
  if (replaces) command.emplace_back("--replace");
  std::vector<std::string> environment = {
      fmt::format("{}={}", kConfinementVariable, format_confinement(measure_confinement(directory)))};
  for (const char* name : kKeptVariables) {
    if (const char* value = std::getenv(name)) environment.push_back(fmt::format("{}={}", name, value));
  }
  const Fd pipe = start_detached(command, environment);
  if (!http::wait_for(pipe.get(), POLLIN, until(deadline))) return;
  const std::string said = read_all(pipe.get(), "what donelogd said", 1024 * 1024);
  if (said.empty() || said.ends_with(kReadyLine)) return;
  const auto error = http::parse_error_json(split(trim(said), '\n').back());
  if (!error) {
    throw Error(Code::kUnavailable, "donelogd could not start: " + shorten(printable(trim(said)), 400),
                foreground_hint(directory));
  }
  if (error->code() != Code::kConflict) throw Error(*error);
}

bool is_owned(const std::string& directory) {
  const auto is_locked = [](const std::string& folder) {
    return stop_mark(folder) && !FileLock::try_acquire(owner_lock_path(folder));
  };
  const auto annex = find_fallback_folder(directory);
  return is_locked(directory) || (annex && is_locked(*annex));
}

// Returns whether the owner took the request, and is gone.
bool ask_to_stop(const std::string& directory, http::Client client) {
  try {
    http::check_response(client.exchange(request_to(kStopRoute), {kDefaultPatience}));
    // The owner holds this connection open until its process ends.
    if (!http::wait_for(client.socket(), POLLRDHUP, kDefaultPatience)) throw http::Silence();
    return true;
  } catch (const http::Silence&) {
    throw hung(directory, client, kDefaultPatience);
  } catch (const http::Disconnected&) {
    return false;
  } catch (const http::Refusal&) {
    return false;
  }
}

}  // namespace

Connection::Connection(std::string directory, IfMissing if_missing, Duration patience)
    : directory_(std::move(directory)), if_missing_(if_missing), patience_(patience) {
  if (directory_.starts_with('/')) return;
  std::error_code failure;
  directory_ = std::filesystem::absolute(directory_, failure).string();
  if (failure) throw Error(Code::kInvalid, "the store's path leads nowhere: " + failure.message());
}

void Connection::check_if_running(std::string target) {
  Fd socket = connect_to_owner(directory_);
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

void Connection::persist(Purpose purpose, const std::function<void(const Exchange&)>& attempt) {
  is_follower_ = is_follower_ || purpose == Purpose::kWait;
  if (!stop_mark_) stop_mark_ = stop_mark(directory_);
  std::string cause = "it did not start";
  std::string hint = foreground_hint(directory_);
  Instant deadline = steady_now() + patience_;
  for (Backoff backoff; steady_now() < deadline; backoff.pause()) {
    if (is_follower_ && purpose != Purpose::kWrite) check_for_stop();
    std::unique_ptr<http::Client> client = idle_ ? std::move(idle_) : connect(deadline);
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
      if (client->is_reusable()) idle_ = std::move(client);
      return;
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
      if (is_owners_fault && replaces_after_failure_ && replace_owner(*client, deadline)) {
        cause = error.what();
        continue;
      }
      if (error.code() == Code::kStopped) forget_owner();
      if (error.code() != Code::kStopped && client->is_reusable()) idle_ = std::move(client);
      throw;
    }
    if (advanced) deadline = steady_now() + patience_;
  }
  throw Error(
      Code::kUnavailable,
      fmt::format("cannot reach the owner of {} in {}: {}", directory_, format_duration(patience_), cause),
      hint);
}

http::Response Connection::exchange(http::Client& client, http::Request request,
                                    const http::ExchangeOptions& options) {
  request.fields.add(kVersionField, program_version());
  try {
    http::Response response = client.exchange(request, options);
    http::check_response(response);
    return response;
  } catch (const http::Silence&) {
    throw hung(directory_, client, patience_);
  }
}

std::unique_ptr<http::Client> Connection::connect(Instant deadline) {
  std::string folder;
  Fd socket = connect_to_owner(directory_, &folder);
  if (!socket) {
    if (if_missing_ == IfMissing::kRefuse && !store_exists(directory_)) {
      throw Error(Code::kNotFound, "there is no store at " + directory_,
                  "The first `donelog finish TASK done` creates one. If yours is elsewhere, set "
                  "DONELOG_STORE to its folder.");
    }
    make_private_directory(directory_);
    // One client starts the owner, and the others keep trying the socket.
    const auto starting = try_lock_in(directory_, "/start.lock");
    if (!starting) return nullptr;
    socket = connect_to_owner(directory_, &folder);
    if (!socket) {
      start_owner(directory_, deadline);
      socket = connect_to_owner(directory_, &folder);
    }
    if (!socket) return nullptr;
  }
  if (!stop_mark_) stop_mark_ = stop_mark(directory_);
  auto client = std::make_unique<http::Client>(std::move(socket));
  const Replacement replacement = replacement_for(*client, folder, directory_);
  replaces_after_failure_ = replacement == Replacement::kAfterFailure;
  if (replacement == Replacement::kAtOnce && replace_owner(*client, deadline)) return nullptr;
  return client;
}

bool Connection::replace_owner(const http::Client& client, Instant deadline) {
  try {
    // With this lock held, the old owner's followers cannot start another like it.
    const auto starting = try_lock_in(directory_, "/start.lock");
    pollfd link{.fd = client.socket(), .events = POLLRDHUP};
    const bool is_same_owner = poll(&link, 1, 0) == 0;
    if (starting && is_same_owner) start_owner(directory_, deadline, /*replaces=*/true);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void Connection::check_for_stop() {
  const auto mark = stop_mark(directory_);
  if (!stop_mark_ || mark == stop_mark_) return;
  forget_owner();
  throw Error(Code::kStopped, mark ? "the owner was stopped" : "the store was removed");
}

void Connection::forget_owner() {
  stop_mark_.reset();
  is_follower_ = false;
  idle_.reset();
}

bool store_exists(const std::string& directory) {
  // A store that is off limits is not a missing one.
  return std::ranges::any_of(std::array{"/head", "/db", "/unrecorded"}, [&](const char* name) {
    return access((directory + name).c_str(), F_OK) == 0 || errno == EACCES;
  });
}

bool stop_owner(const std::string& directory) {
  mark_stop(directory);  // For followers that are about to start an owner.
  bool was_running = false;
  const Instant deadline = steady_now() + kDefaultPatience;
  for (Backoff backoff; steady_now() < deadline; backoff.pause()) {
    if (Fd socket = connect_to_owner(directory)) {
      if (ask_to_stop(directory, http::Client(std::move(socket)))) return true;
    } else if (!is_owned(directory)) {
      return was_running;
    }
    was_running = true;  // It is starting or leaving.
  }
  throw Error(Code::kUnavailable,
              fmt::format("the owner of {} holds its lock but does not answer", directory),
              "It is safe to kill it: fuser -k " + shell_word(owner_lock_path(directory)));
}

}  // namespace donelog
