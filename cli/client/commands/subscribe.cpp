#include <cerrno>
#include <future>
#include <thread>

#include <fmt/core.h>

#include "cli/client/args/selection.h"
#include "cli/client/render/line_writer.h"
#include "cli/protocol/owner_discovery.h"
#include "cli/protocol/remote_cursors.h"
#include "engine/base/pause.h"
#include "engine/base/unicode.h"
#include "engine/process/child.h"
#include "engine/process/lock.h"
#include "engine/process/stop_signals.h"
#include "engine/subscription/subscriber.h"

namespace donelog::cli {
namespace {

constexpr std::uint64_t kBatchRecords = 8192;
// Far more than is kept, so that a key which is cut in two here is cut off there.
constexpr std::size_t kErrorTailBytes = 16 * 1024;
constexpr Duration kTroublePause = 1s;

// Nothing on `stop`. Throws kStopped if the owner is stopped first.
std::optional<FileLock> await_lock(Invocation& call, const std::string& name, const std::stop_token& stop) {
  const std::string path = cursor_lock_path(call.store(), name);
  if (auto lock = FileLock::try_acquire(path)) return lock;
  call.out().note(fmt::format("Another process holds {}. This one takes over when it ends.", name));

  // Nothing can interrupt the wait for a lock, so it has a thread that the process may leave behind.
  std::packaged_task<FileLock()> acquire([path] { return FileLock::acquire(path); });
  std::future<FileLock> lock = acquire.get_future();
  std::stop_source either;
  const std::stop_callback relay(stop, [&] { either.request_stop(); });
  std::thread([task = std::move(acquire), either]() mutable {
    task();
    either.request_stop();
  }).detach();
  while (!either.stop_requested())
    call.log(IfMissing::kCreate).wait({}, kLastPosition, 1h, either.get_token());
  return stop.stop_requested() ? std::nullopt : std::optional(lock.get());
}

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

void report(Invocation& call, const std::string& name, const Record& record, const std::string& end,
            const Settled& settled) {
  const std::string what = fmt::format("the handler {} on record {}", end, number(record.position()));
  if (settled.outcome == Fate::kParked) {
    call.out().warn(
        {Code::kUnavailable, what + ", which is now parked",
         fmt::format("Once it is mended: {} cursors retry {}", call.program(), shell_word(name))});
  } else if (settled.retry_in) {
    call.out().warn(
        {Code::kUnavailable, what + "; the next try is in " + format_duration(*settled.retry_in)});
  }
}

void to_command(Invocation& call, Cursors& cursors, Subscriber subscriber, Duration timeout,
                const std::stop_token& stop) {
  std::string end;
  bool has_started = false;
  subscriber.on_failure = [&](const Record& record, const Settled& settled) {
    report(call, subscriber.name, record, end, settled);
  };
  const auto handle = [&](std::string_view line) {
    const ChildResult result = run_child({.argv = call.trailing(),
                                          .input = std::string(line),
                                          .timeout = timeout,
                                          .output = ChildOutput::kPassThroughKeepingErr,
                                          .capture_limit = kErrorTailBytes,
                                          .ends_with_us = true});
    end = describe_end(result);
    // A mistyped command is no fault of the records, and must not park them all.
    const bool is_mistake = result.end == ChildEnd::kNotStarted &&
                            (result.code == ENOENT || result.code == EACCES || result.code == ENOEXEC);
    if (is_mistake && !has_started) {
      throw Error(Code::kInvalid, fmt::format("the handler {} {}", in_quotes(call.trailing().front()), end),
                  "The cursor has not moved. No shell reads the command; for one, write: -- sh -c '…'");
    }
    has_started = true;
    if (result.succeeded()) return Handling{.handled = 1};
    return Handling{.error = fmt::format("{} ({})", trim(result.err), end)};
  };
  deliver_lines(cursors, subscriber, handle, stop);
}

void follow(Invocation& call, const std::stop_token& stop) {
  const bool once = call.is_on("once");
  const Duration timeout = call.positive_duration("timeout");
  Subscriber subscriber{.name = call.arguments()[0],
                        .fetch = {.holder = std::string(kLockHolder)},
                        .max = call.count("max"),
                        .retries = static_cast<std::uint32_t>(*call.count("retries", 0, 1'000'000)),
                        .backoff = *call.duration("backoff")};
  check_name("cursor's name", subscriber.name);
  if (const Filter filter = filter_of(call); filter != Filter{}) subscriber.fetch.filter = filter;
  subscriber.on_trouble = [&, last = std::string()](const Error& error) mutable {
    if (once || stop.stop_requested()) return false;
    if (std::exchange(last, error.what()) != error.what()) {
      call.out().warn({error.code(), error.what(), "The subscriber keeps trying."});
    }
    pause_for(kTroublePause, stop);
    return true;
  };

  Log& log = call.log(IfMissing::kCreate);
  RemoteCursors cursors(call.owner(IfMissing::kCreate));
  const Position from = *call.parsed("from", [&](const std::string& text) { return parse_next(text, log); });
  cursors.open(subscriber.name, {subscriber.fetch.filter, from});
  const std::optional<FileLock> lock = await_lock(call, subscriber.name, stop);
  if (!lock) return;
  if (once) subscriber.fetch.to = log.head();
  call.trailing().empty() ? to_stdout(call, cursors, subscriber, stop)
                          : to_command(call, cursors, subscriber, timeout, stop);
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
        "handled or parked. `donelog cursors` shows the lag, and retries what is parked.\n\n"
        "The first run creates the cursor, which keeps its filter. One process holds a name at a time, and "
        "others wait to take over. Without --once or --max it runs until SIGTERM, SIGINT or `donelog stop`.",
    .arguments = {{"NAME", "The cursor"}},
    .flags =
        {{.name = "stream", .value = "STREAM", .help = "Only this stream", .setting = true},
         {.name = "type",
          .value = "GLOB",
          .help = "Only types that match, such as `'task.*'`",
          .repeatable = true,
          .setting = true},
         {.name = "from",
          .value = "start|now|POS",
          .help = "The first record of a new cursor",
          .fallback = "start",
          .setting = true},
         {.name = "once",
          .help = "End when each record that is there now is handled or parked",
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
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
