#include "engine/client/owner_connection.h"

#include <poll.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/client/owner_discovery.h"
#include "engine/process/detach.h"

namespace donelog {
namespace {

using http::Instant;

// The only variables that an owner inherits from its starter, since others may hold keys.
constexpr std::array kKeptVariables = {kIdleVariable,     "HOME",         "TMPDIR",       "TZ",
                                       "LD_LIBRARY_PATH", "ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"};

std::string foreground_hint(const std::string& directory) {
  return "See what it says in the foreground: donelogd --store " + shell_word(directory);
}

}  // namespace

ucred owner_behind(const http::Client& client) {
  ucred owner{};
  socklen_t size = sizeof owner;
  getsockopt(client.socket(), SOL_SOCKET, SO_PEERCRED, &owner, &size);
  return owner;
}

Error hung_owner(const std::string& directory, const http::Client& client, Duration patience) {
  const ucred owner = owner_behind(client);
  return {Code::kUnavailable,
          fmt::format("the owner of {} has not answered for {}", directory, format_duration(patience)),
          owner.pid > 0 ? fmt::format("If it is stuck, it is safe to end it: kill -9 {}", owner.pid)
                        : "If it is stuck, it is safe to kill that donelogd."};
}

OwnerConnection::OwnerConnection(std::string directory, Duration patience)
    : Connection(patience), directory_(std::move(directory)) {
  if (directory_.starts_with('/')) return;
  std::error_code failure;
  directory_ = std::filesystem::absolute(directory_, failure).string();
  if (failure) throw Error(Code::kInvalid, "the store's path leads nowhere: " + failure.message());
}

void OwnerConnection::launch(std::vector<std::string> command, std::vector<std::string> environment,
                             Instant deadline) const {
  command.push_back("--store=" + directory_);
  for (const char* name : kKeptVariables) {
    if (const char* value = std::getenv(name)) environment.push_back(fmt::format("{}={}", name, value));
  }
  const Fd pipe = start_detached(command, environment);
  if (!http::wait_for(pipe.get(), POLLIN,
                      std::chrono::duration_cast<Duration>(deadline - http::steady_now())))
    return;
  const std::string said = read_all(pipe.get(), "what donelogd said", 1024 * 1024);
  if (said.empty() || said.ends_with(kReadyLine)) return;
  const auto error = http::parse_error_json(split(trim(said), '\n').back());
  if (!error) {
    throw Error(Code::kUnavailable, "donelogd could not start: " + shorten(printable(trim(said)), 400),
                foreground_hint(directory_));
  }
  if (error->code() != Code::kConflict) throw Error(*error);
}

void OwnerConnection::start_owner(Instant deadline) const {
  const char* path = std::getenv("PATH");
  launch({"/usr/bin/env", "donelogd", "--started-by=library"},
         {fmt::format("PATH={}", path != nullptr ? path : "/usr/local/bin:/usr/bin")}, deadline);
}

Fd OwnerConnection::connect_or_start(Instant deadline, std::string* folder) {
  if (Fd socket = connect_to_owner(directory_, folder)) return socket;
  make_private_directory(directory_);
  // One client starts the owner, and the others keep trying the socket.
  const auto starting = try_lock_in(directory_, kStartLockName);
  if (!starting) return {};
  if (Fd socket = connect_to_owner(directory_, folder)) return socket;
  start_owner(deadline);
  return connect_to_owner(directory_, folder);
}

Fd OwnerConnection::connect_if_running() {
  return connect_to_owner(directory_);
}

std::unique_ptr<http::Client> OwnerConnection::connect(Instant deadline) {
  Fd socket = connect_or_start(deadline);
  return socket ? std::make_unique<http::Client>(std::move(socket)) : nullptr;
}

std::optional<std::int64_t> OwnerConnection::last_stop() const {
  return stop_mark(directory_);
}

Error OwnerConnection::unreachable(const std::string& cause) const {
  return {Code::kUnavailable,
          fmt::format("cannot reach the owner of {} in {}: {}", directory_, format_duration(patience()),
                      cause.empty() ? "it did not start" : cause),
          foreground_hint(directory_)};
}

Error OwnerConnection::hung(const http::Client& client) const {
  return hung_owner(directory_, client, patience());
}

}  // namespace donelog
