#include "engine/log/log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "cli/client/args/as_of.h"
#include "cli/client/args/invocation.h"
#include "cli/client/args/selection.h"
#include "cli/client/render/table.h"
#include "engine/base/file.h"
#include "engine/base/unicode.h"
#include "engine/client/remote_log.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kDataCharacters = 80;

std::vector<Cell> row_of(const Record& record) {
  return {{std::to_string(number(record.position()))},
          {format_local_time(record.recorded()), Colour::kFaint},
          {record.stream()},
          {std::to_string(number(record.version()))},
          {record.type()},
          {record.is_stub()      ? "[redacted]"
           : record.is_remnant() ? "[archived]"
                                 : shorten(record.event()["data"].text(), kDataCharacters)}};
}

Exit run(Invocation& call) {
  Query query{.filter = filter_of(call),
              .from = std::max(call.position("from").value_or(Position{1}), Position{1}),
              .to = call.position("to").value_or(kLastPosition),
              .since = call.time("since"),
              .until = until_in(call, "until"),
              .last = call.count("last"),
              .limit = call.count("limit"),
              .corrected = !call.out().json(),
              .order = *call.parsed("order", parse_order),
              .archive = call.is_on("remnants") ? ArchiveUse::kNone : ArchiveUse::kRequired};
  if (const auto version = call.count("from-version")) query.from_version = Version{*version};
  if (const auto version = call.count("to-version")) query.to_version = Version{*version};
  const bool follows = call.is_on("follow");
  Output& out = call.out();
  Table table(out, {"POSITION", "RECORDED", "STREAM", "VERSION", "TYPE", "DATA"});
  const LineSink print = [&](std::string_view lines) {
    if (out.json()) out.write(lines);
    while (!out.json() && !lines.empty()) table.add(row_of(Record(take_line(lines))));
    if (follows) {
      table.flush();
      out.flush();
    }
    return true;
  };
  Position through{};
  try {
    RemoteLog log(call.owner(follows ? IfMissing::kCreate : IfMissing::kRefuse));
    warn_of_pattern(call, log, query.filter);
    const auto on_caught_up = [&] {
      if (isatty(STDOUT_FILENO) != 0) out.note("Caught up. New records follow.");
    };
    follows ? log.follow(query, print, on_caught_up) : void(through = log.read(query, print));
  } catch (const Error& error) {
    table.flush();
    if (error.code() != Code::kStopped) throw;
    out.note(std::string("Stopped following: ") + error.what() + '.');
    return Exit::kOk;
  }
  table.flush();
  if (table.empty()) out.note("No records match.");
  if (const auto path = call.path("through-file"); path && !follows) {
    const Fd file(open(path->c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!file || !write_all(file.get(), std::to_string(number(through)) + '\n'))
      throw system_error("cannot write " + *path);
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "log",
    .group = Group::kLog,
    .summary = "Replay records from the log",
    .description =
        "A record must pass every filter given, and all bounds are inclusive. Times are those at which the "
        "log "
        "recorded the events. The table shows the start of each payload, and `--json` all of it.",
    .flags =
        {kStreamFlag,
         kStreamPrefixFlag,
         kTypeFlag,
         kTagFlag,
         kQueryFlag,
         {.name = "from", .value = "POS", .help = "Start at this position"},
         {.name = "to", .value = "POS", .help = "End at this position"},
         {.name = "from-version", .value = "VERSION", .help = "Start at this version of the stream"},
         {.name = "to-version", .value = "VERSION", .help = "End at this version of the stream"},
         {.name = "since",
          .value = "TIME",
          .help = "Start at this time, such as 14:05, or 2h for two hours ago",
          .setting = true},
         {.name = "until", .value = "TIME", .help = "End at this time", .setting = true},
         {.name = "last", .value = "N", .help = "Only the newest N of those that match", .setting = true},
         {.name = "limit", .value = "N", .help = "Stop after N"},
         {.name = "order",
          .value = "asc|desc",
          .help = "With desc, the newest comes first",
          .fallback = "asc",
          .choices = "asc desc"},
         {.name = "remnants",
          .help = "Of an archived record, give what the store has kept, and do not read the archive"},
         {.name = "through-file",
          .value = "FILE",
          .help = "Write to this file how far the read looked, for `emit --after`"},
         {.name = "follow",
          .help = "Then print records as they come, until `donelog stop`, or until `--to` or `--until` is "
                  "reached"}},
    .json = "the records, byte for byte as stored. This is the export.",
    .examples = {{"One task's history", "donelog log --stream task-42"},
                 {"The failures of the last two hours", "donelog log --type task.failed --since 2h"},
                 {"The three newest of a category, with a tag",
                  "donelog log --stream-prefix order- --tag eu --order desc --limit 3"},
                 {"Watch for new records", "donelog log --follow --last 0"},
                 {"Export everything", "donelog log --json > export.jsonl"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
