#include "cli/client/subscribers/handler.h"

#include <unistd.h>

#include <cerrno>

#include <fmt/core.h>

#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/process/child.h"

namespace donelog::cli {
namespace {

// Far more than is kept, so that a key which is cut in two here is cut off there.
constexpr std::size_t kErrorTailBytes = 16 * 1024;

void report(const Handler& handler, const std::string& name, const Record& record, const std::string& end,
            const Settled& settled) {
  const std::string what = fmt::format("the handler {} on record {}", end, number(record.position()));
  if (settled.outcome == Fate::kParked) {
    handler.warn({Code::kUnavailable, what + ", which is now parked",
                  fmt::format("Once it is mended: {} cursors retry {}", handler.program, shell_word(name))});
  } else if (settled.retry_in) {
    handler.warn({Code::kUnavailable, what + "; the next try is in " + format_duration(*settled.retry_in)});
  }
}

// A date and time, Unix seconds, or a duration from now. Nothing if there is no file. Throws kInvalid.
std::optional<Time> time_in(const std::string& path) {
  const std::optional<std::string> content = read_file(path, 4096);
  if (!content) return std::nullopt;
  const std::string_view text = trim(without_bom(*content));
  const Time now = SystemClock().now();
  const auto seconds = text.size() == 10 ? parse_number(text) : std::nullopt;
  const auto time = seconds ? Time(std::chrono::seconds(*seconds)) : parse_date_time(text, Zone::kLocal);
  // A handler that keeps naming a time that has passed must not spin.
  return time ? std::max(*time, now + 1s) : now + parse_duration(text);
}

}  // namespace

void deliver_to(const Handler& handler, Cursors& cursors, Subscriber subscriber,
                const std::stop_token& stop) {
  std::string end;
  bool has_started = false;
  subscriber.on_failure = [&](const Record& record, const Settled& settled) {
    report(handler, subscriber.name, record, end, settled);
  };
  const auto handle = [&](std::string_view line) {
    unlink(handler.scratch.c_str());
    const ChildResult result = run_child({.argv = handler.argv,
                                          .input = std::string(line),
                                          .environment = {{"DONELOG_PUT_OFF", handler.scratch}},
                                          .timeout = handler.timeout,
                                          .output = ChildOutput::kPassThroughKeepingErr,
                                          .capture_limit = kErrorTailBytes,
                                          .ends_with_us = true});
    end = describe_end(result);
    // A mistyped command is no fault of the records, and must not park them all.
    const bool is_mistake = result.end == ChildEnd::kNotStarted &&
                            (result.code == ENOENT || result.code == EACCES || result.code == ENOEXEC);
    if (is_mistake && !has_started) {
      throw Error(Code::kInvalid, fmt::format("the handler {} {}", in_quotes(handler.argv.front()), end),
                  "The cursor has not moved. No shell reads the command; for one, write: -- sh -c '…'");
    }
    has_started = true;
    if (!result.succeeded()) return Handling{.error = fmt::format("{} ({})", trim(result.err), end)};
    try {
      const std::optional<Time> until = time_in(handler.scratch);
      return Handling{.handled = until ? 0U : 1U, .until = until};
    } catch (const Error& error) {
      end = "named no time in DONELOG_PUT_OFF";
      return Handling{.error = fmt::format("{} ({})", error.what(), end)};
    }
  };
  deliver_lines(cursors, subscriber, handle, stop);
}

}  // namespace donelog::cli
