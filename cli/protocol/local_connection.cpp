#include "cli/protocol/local_connection.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/core.h>

#include "cli/protocol/confinement.h"
#include "cli/protocol/owner_routes.h"
#include "cli/protocol/version.h"
#include "engine/base/text.h"
#include "engine/client/owner_discovery.h"
#include "engine/process/detach.h"

namespace donelog {
namespace {

using http::Instant;
using http::steady_now;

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
    throw hung_owner(directory, client, kDefaultPatience);
  } catch (const http::Disconnected&) {
    return false;
  } catch (const http::Refusal&) {
    return false;
  }
}

}  // namespace

void LocalConnection::sign(http::Request& request) const {
  request.fields.add(kVersionField, program_version());
}

void LocalConnection::start(Instant deadline, bool replaces) const {
  std::vector<std::string> command = {sibling_program("donelogd"),
                                      fmt::format("--started-by={}", program_version())};
  if (replaces) command.emplace_back("--replace");
  launch(std::move(command),
         {fmt::format("{}={}", kConfinementVariable, format_confinement(measure_confinement(directory())))},
         deadline);
}

std::unique_ptr<http::Client> LocalConnection::connect(Instant deadline) {
  std::string folder;
  if (if_missing_ == IfMissing::kRefuse && !store_exists(directory()) && !connect_to_owner(directory())) {
    throw Error(Code::kNotFound, "there is no store at " + directory(),
                "The first `donelog finish TASK done` creates one. If yours is elsewhere, set "
                "DONELOG_STORE to its folder.");
  }
  Fd socket = connect_or_start(deadline, &folder);
  if (!socket) return nullptr;
  auto client = std::make_unique<http::Client>(std::move(socket));
  const Replacement replacement = replacement_for(*client, folder, directory());
  replaces_after_failure_ = replacement == Replacement::kAfterFailure;
  if (replacement == Replacement::kAtOnce && replace_owner(*client, deadline)) return nullptr;
  return client;
}

bool LocalConnection::replace_owner(const http::Client& client, Instant deadline) const {
  try {
    // With this lock held, the old owner's followers cannot start another like it.
    const auto starting = try_lock_in(directory(), kStartLockName);
    pollfd link{.fd = client.socket(), .events = POLLRDHUP};
    const bool is_same_owner = poll(&link, 1, 0) == 0;
    if (starting && is_same_owner) start(deadline, /*replaces=*/true);
    return true;
  } catch (const Error&) {
    return false;
  }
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
  for (RetryPauses pauses; steady_now() < deadline; pauses.pause()) {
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
