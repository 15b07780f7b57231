#include "cli/owner/owner.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <thread>

#include <fmt/core.h>

#include "cli/owner/care_loop.h"
#include "cli/owner/cursor_options.h"
#include "cli/owner/handlers/handlers.h"
#include "cli/owner/store/store_lock.h"
#include "cli/owner/sweep_loop.h"
#include "engine/base/pause.h"
#include "engine/base/unicode.h"
#include "engine/client/owner_discovery.h"
#include "engine/http/server.h"
#include "engine/store/store.h"
#include "projections/care/place.h"
#include "projections/fleet/relay/local_endpoint.h"
#include "projections/secrets/key_watch.h"
#include "projections/tasks/task_service.h"

namespace donelog {
namespace {

using Reason = Departure::Reason;

// Short enough that even a crowd leaves little to save, since appends wait for the write.
constexpr Duration kUpkeepDelay = 20ms;
// It rests for so many times as long as it took, so that saves leave a slow disk to appends.
constexpr int kUpkeepRestFactor = 2;
constexpr Duration kUpkeepRetry = 5s;
// No watch reports that a folder above the store was moved.
constexpr Duration kStoreLockCheck = 5s;
constexpr Duration kUnwatchedCheck = 500ms;
// The shortest time between two looks at whether watched attempts still keep an idle owner up.
constexpr Duration kPendingCheck = 500ms;

void warn(std::string_view message) {
  std::fputs(fmt::format("donelogd: {}\n", printable(message)).c_str(), stderr);
}

// Returns a descriptor that is readable once a signal asks the owner to leave.
Fd take_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Fd fd(signalfd(-1, &signals, SFD_CLOEXEC));
  if (!fd) throw system_error("cannot watch for signals");
  return fd;
}

// Takes all the descriptors that the process may have. Connections get half at most, so the store has its
// own.
http::Limits raise_descriptor_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  http::Limits limits;
  limits.connections = std::min<std::size_t>(limits.connections, files.rlim_cur / 2);
  return limits;
}

// A failure costs only time: the next call on the tasks catches up, or reports it.
bool try_upkeep(TaskService& tasks) {
  try {
    tasks.maintain();
    return true;
  } catch (const std::exception& failure) {
    warn(fmt::format("cannot save the task state: {}", failure.what()));
    return false;
  }
}

// While facts keep coming this sleeps rather than waits on the log, so a commit has nobody to wake.
void keep_up(const std::stop_token& stop, Log& log, TaskService& tasks) {
  const Filter facts = TasksProjection().filter();
  for (Duration delay = kUpkeepDelay; pause_for(delay, stop);) {
    try {
      const Position seen = log.head();
      const auto start = std::chrono::steady_clock::now();
      const bool is_saved = try_upkeep(tasks);
      const auto took = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start);
      delay = is_saved ? std::clamp(kUpkeepRestFactor * took, kUpkeepDelay, kUpkeepRetry) : kUpkeepRetry;
      while (is_saved && !stop.stop_requested() && !log.wait(facts, seen, 24h, stop)) {
      }
    } catch (const Error&) {
      delay = kUpkeepRetry;
    }
  }
}

// How much longer the owner stays if nothing happens. Whatever must keep it up belongs here.
Duration time_left(const http::Server& server, const std::optional<SweepLoop>& sweep_loop, Duration idle) {
  const Duration left = idle == 0s ? Duration::max() : idle - server.idle_for();
  return left <= 0s && sweep_loop && sweep_loop->is_pending() ? std::max(idle, kPendingCheck) : left;
}

void await_departure(Departure& departure, StoreLock& store_lock, const Fd& signals,
                     const http::Server& server, const std::optional<SweepLoop>& sweep_loop, Duration idle) {
  while (departure.reason() == Reason::kNone) {
    std::array<pollfd, 3> sources = {
        {{signals.get(), POLLIN}, {departure.fd(), POLLIN}, {store_lock.fd(), POLLIN}}};
    const Duration check = store_lock.fd() < 0 ? kUnwatchedCheck : kStoreLockCheck;
    const Duration timeout = std::clamp<Duration>(time_left(server, sweep_loop, idle), 0s, check);
    if (store_lock.must_give_way()) return departure.request(Reason::kReplaced);
    poll(sources.data(), sources.size(), static_cast<int>(timeout / 1ms) + 1);
    if (sources[0].revents != 0) departure.request(Reason::kSignalled);
    if (!store_lock.is_intact()) departure.request(Reason::kDisplaced);
    if (departure.reason() == Reason::kNone) store_lock.publish_confinement();
    if (time_left(server, sweep_loop, idle) <= 0s) departure.request(Reason::kIdle);
  }
}

}  // namespace

void run_owner(const OwnerOptions& options, const Clock& clock) {
  umask(0077);
  const Fd signals = take_signals();
  const http::Limits limits = raise_descriptor_limit();
  StoreLock store_lock(options.directory, options.starter);
  Store store(store_lock.directory(), clock, {.read_only = store_lock.is_read_only()});
  KeyWatch keys(store_lock.directory(), /*may_write=*/!store.is_read_only());
  if (!store.is_read_only()) record_place(store_lock.directory());
  const auto is_copy = [&] {
    return displacement_of(store_lock.directory()).value_or(Displacement{}).is_copy;
  };
  // Only a store that starts as a copy need be asked again.
  const StoreFiles files{store_lock.directory(), keys,
                         [&, was_copy = is_copy()] { return was_copy && is_copy(); }};
  TaskService tasks(store.log(), store.state(), clock, &files);
  relay::LocalEndpoint endpoint(
      store.log(), store.state(), clock,
      {[&] { return keys.secrets(); }, [&](const CaughtUp& event) { Membership(tasks).caught_up(event); },
       [&](const Event& event) { Membership(tasks).heard_as_own(event); }});
  LocalCursors cursors(store.log(), store.state(), clock,
                       cursor_options(store_lock.directory(), tasks, endpoint, keys));
  {
    std::optional<SweepLoop> sweep_loop;
    if (!store.is_read_only())
      sweep_loop.emplace(tasks, store.log(), store_lock.directory(), keys, clock, warn);
    const std::jthread upkeep(keep_up, std::ref(store.log()), std::ref(tasks));
    const std::jthread care(
        [&](const std::stop_token& stop) { take_care(stop, store, store_lock.directory(), tasks, cursors); });
    // A task may start just as an idle owner closes its socket. Then it opens it again.
    for (bool is_first = true, stays = true; stays; is_first = false) {
      Departure departure;
      const Backend backend{store_lock.directory(), store, tasks, cursors, departure, keys, endpoint};
      const http::Router router = router_for(backend);
      {
        const http::Server server(store_lock.listen(), router, limits);
        if (is_first) options.on_ready(store_lock.socket());
        await_departure(departure, store_lock, signals, server, sweep_loop, options.idle);
      }
      stays = departure.reason() == Reason::kIdle && sweep_loop && sweep_loop->is_pending();
    }
  }
  if (!store_lock.is_intact()) {
    // Closing the store writes to its paths, which may be another store's by now.
    warn("the store was removed or replaced");
    _exit(0);
  }
  try_upkeep(tasks);
}

}  // namespace donelog
