#include <unistd.h>

#include <future>
#include <mutex>

#include <fmt/core.h>

#include "cli/client/args/selection.h"
#include "cli/client/render/line_writer.h"
#include "cli/client/subscribers/handler.h"
#include "cli/client/subscribers/locks.h"
#include "engine/base/on_exit.h"
#include "engine/base/pause.h"
#include "engine/base/unicode.h"
#include "engine/client/owner_discovery.h"
#include "engine/client/remote_cursors.h"
#include "engine/process/stop_signals.h"
#include "engine/subscription/subscriber.h"

namespace donelog::cli {
namespace {

constexpr std::uint64_t kBatchRecords = 8192;
constexpr std::uint64_t kMostJobs = 128;
constexpr Duration kTroublePause = 1s;

void to_stdout(Invocation& call, Cursors& cursors, Subscriber subscriber, const std::stop_token& signal) {
  const std::stop_source stop;
  const std::stop_callback relay(signal, [either = stop]() mutable { either.request_stop(); });
  LineWriter writer(stop, [&, mark = stop_mark(call.store())] { return stop_mark(call.store()) != mark; });
  subscriber.fetch.limit = kBatchRecords;
  deliver_lines(
      cursors, subscriber, [&](std::string_view lines) { return Handling{writer.write(lines)}; },
      stop.get_token());
  writer.throw_if_failed();
}

// The jobs of one process, each with a thread and a connection of its own.
class Jobs {
 public:
  Jobs(Invocation& call, const std::stop_token& signal)
      : call_(call),
        count_(*call.count("jobs", 1, kMostJobs)),
        is_once_(call.is_on("once")),
        is_shared_(call.is_on("shared") || count_ > 1),
        handler_{call.trailing(),
                 call.positive_duration("timeout"),
                 {},
                 call.program(),
                 [this](const Error& error) { warn(error); }},
        on_signal_(signal, [this] { stop_.request_stop(); }) {
    if (count_ > 1 && call.trailing().empty())
      throw Error(Code::kInvalid, "--jobs needs a handler", "Put its command after --.");
  }

  // One that fails stops the others, once they have settled what they have in hand.
  void run(const Subscriber& subscriber) {
    const auto job = [&](std::uint64_t place) {
      try {
        work(subscriber, place);
      } catch (const std::exception&) {
        stop_.request_stop();
        throw;
      }
    };
    std::vector<std::future<void>> others;
    for (std::uint64_t place = 1; place < count_; ++place)
      others.push_back(std::async(std::launch::async, job, place));
    job(0);
    for (std::future<void>& other : others) other.get();
  }

 private:
  void warn(const Error& error) {
    const std::scoped_lock lock(warning_);
    call_.out().warn(error);
  }

  void work(Subscriber subscriber, std::uint64_t place) {
    const std::stop_token stop = stop_.get_token();
    if (subscriber.max)
      subscriber.max = *subscriber.max / count_ + (place < *subscriber.max % count_ ? 1 : 0);
    subscriber.on_trouble = [&, last = std::string()](const Error& error) mutable {
      if (is_once_ || stop.stop_requested()) return false;
      if (std::exchange(last, error.what()) != error.what())
        warn({error.code(), error.what(), "The subscriber keeps trying."});
      pause_for(kTroublePause, stop);
      return true;
    };
    const std::optional<Worker> worker = is_shared_ && !call_.server()
                                             ? std::optional(new_worker(call_.store(), subscriber.name))
                                             : std::nullopt;
    if (worker) subscriber.fetch.holder = worker->holder;
    if (call_.server()) {
      // A server sees no lock of ours, so a lease must outlast the handler.
      subscriber.fetch.holder = random_hex(8);
      subscriber.fetch.lease = std::min<Duration>(handler_.timeout + 5s, 24h);
    }
    subscriber.fetch.shared = is_shared_;
    const std::unique_ptr<Connection> own = call_.connect(IfMissing::kCreate);
    RemoteCursors cursors(place == 0 ? call_.owner(IfMissing::kCreate) : *own);
    if (handler_.argv.empty()) return to_stdout(call_, cursors, subscriber, stop);
    if (call_.server()) make_private_directory(call_.store());
    Handler handler = handler_;
    handler.scratch =
        cursor_lock_path(call_.store(), worker_lock_name(subscriber.name, subscriber.fetch.holder)) +
        ".put-off";
    const OnExit tidy([&] { unlink(handler.scratch.c_str()); });
    deliver_to(handler, cursors, subscriber, stop);
  }

  Invocation& call_;
  std::uint64_t count_;
  bool is_once_;
  bool is_shared_;
  Handler handler_;
  std::mutex warning_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_signal_;
};

void follow(Invocation& call, const std::stop_token& stop) {
  Jobs jobs(call, stop);
  Subscriber subscriber{.name = call.arguments()[0],
                        .fetch = Fetch{.holder = std::string(kLockHolder)},
                        .max = call.count("max"),
                        .retries = static_cast<std::uint32_t>(*call.count("retries", 0, 1'000'000)),
                        .backoff = *call.duration("backoff")};
  check_name("cursor's name", subscriber.name);
  const Filter filter = filter_of(call);
  if (filter != Filter{}) subscriber.fetch.filter = filter;

  Log& log = call.log(IfMissing::kCreate);
  const Position from = *call.parsed("from", [&](const std::string& text) { return parse_next(text, log); });
  RemoteCursors(call.owner(IfMissing::kCreate)).open(subscriber.name, {subscriber.fetch.filter, from});
  warn_of_pattern(call, log, filter);
  const std::optional<FileLock> lock =
      call.server() ? std::nullopt : await_lock(call, subscriber.name, call.is_on("shared"), stop);
  if (!lock && !call.server()) return;
  if (call.is_on("once")) subscriber.fetch.to = log.head();
  jobs.run(subscriber);
}

Exit run(Invocation& call) {
  const StopSignals signals;
  try {
    follow(call, signals.source().get_token());
    if (!signals.source().stop_requested()) return Exit::kOk;
  } catch (const Error& error) {
    if (error.code() != Code::kStopped) throw;
    call.out().note(std::string("Stopped following: ") + error.what() + '.');
  }
  return call.is_on("once") ? Exit::kNegative : Exit::kOk;
}

const Command kCommand{
    .name = "subscribe",
    .group = Group::kLog,
    .summary = "Deliver the records after a durable cursor, at least once",
    .description =
        "Records go to stdout as JSON Lines, or one to the stdin of each run of CMD, where exit 0 means "
        "handled. A record that fails is tried again, and holds back only its own stream until it is "
        "handled or parked. `donelog cursors` shows the lag, and retries what is parked. A handler that "
        "writes a time or a duration to the file that DONELOG_PUT_OFF names, and exits 0, gets its record "
        "again then.\n\n"
        "The first run creates the cursor, which keeps its filter. Without --shared, one process holds a "
        "name at a time, and "
        "others wait to take over. Without --once or --max it runs until SIGTERM, SIGINT or `donelog stop`.",
    .arguments = {{"NAME", "The cursor"}},
    .flags =
        {kStreamFlag,
         kStreamPrefixFlag,
         kTypeFlag,
         kTagFlag,
         kQueryFlag,
         {.name = "shared",
          .help = "Work beside other processes that say so. Each stream is with one at a time",
          .setting = true},
         {.name = "jobs",
          .value = "N",
          .help = "Run up to N handlers at once, each on another stream",
          .fallback = "1",
          .setting = true},
         {.name = "from",
          .value = "start|now|POS",
          .help = "The first record of a new cursor",
          .fallback = "start",
          .setting = true},
         {.name = "once",
          .help = "End when each record that is there now is handled, parked or put off",
          .setting = true},
         {.name = "max", .value = "N", .help = "End when N records are handled or parked", .setting = true},
         {.name = "retries",
          .value = "N",
          .help = "Tries after the first, before a record is parked",
          .fallback = "8",
          .setting = true},
         {.name = "backoff",
          .value = "DURATION",
          .help = "The wait after a failure, doubling up to 10m",
          .fallback = "1s",
          .setting = true},
         {.name = "timeout",
          .value = "DURATION",
          .help = "How long CMD may take before it is killed, which is a failure",
          .fallback = "60s",
          .setting = true}},
    .trailing = "The handler",
    .json = "the records, as it does without.",
    .examples = {{"Print what is new since the last run", "donelog subscribe reader --once"},
                 {"Hand each failure to a program",
                  "donelog subscribe alarms --type task.failed --once -- tee -a failures.jsonl"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
