#include "engine/log/log.h"

#include <algorithm>

#include "cli/client/args/as_of.h"
#include "cli/client/args/invocation.h"
#include "cli/client/args/selection.h"
#include "cli/client/render/table.h"
#include "cli/protocol/remote_log.h"
#include "engine/base/unicode.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kDataCharacters = 80;

std::vector<Cell> row_of(const Record& record) {
  return {{std::to_string(number(record.position()))},
          {format_local_time(record.recorded()), Colour::kFaint},
          {record.stream()},
          {std::to_string(number(record.version()))},
          {record.type()},
          {record.is_stub() ? "[redacted]" : shorten(record.event()["data"].text(), kDataCharacters)}};
}

Exit run(Invocation& call) {
  const Query query{.filter = filter_of(call),
                    .from = std::max(call.position("from").value_or(Position{1}), Position{1}),
                    .to = call.position("to").value_or(kLastPosition),
                    .since = call.time("since"),
                    .until = until_in(call, "until"),
                    .last = call.count("last"),
                    .corrected = !call.out().json()};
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
  try {
    RemoteLog log(call.owner(follows ? IfMissing::kCreate : IfMissing::kRefuse));
    follows ? log.follow(query, print) : void(log.read(query, print));
  } catch (const Error& error) {
    if (error.code() != Code::kStopped) throw;
    out.note(std::string("Stopped following: ") + error.what() + '.');
    return Exit::kOk;
  }
  table.flush();
  if (table.empty()) out.note("No records match.");
  return Exit::kOk;
}

const Command kCommand{
    .name = "log",
    .group = Group::kLog,
    .summary = "Replay records from the log, oldest first",
    .description =
        "A record must pass every filter given, and all bounds are inclusive. Times are those at which the "
        "log "
        "recorded the events. The table shows the start of each payload, and `--json` all of it.",
    .flags =
        {{.name = "stream",
          .value = "STREAM",
          .help = "Only this stream. A task's id is its stream",
          .setting = true},
         {.name = "type",
          .value = "GLOB",
          .help = "Only types that match, such as `'task.*'`",
          .repeatable = true,
          .setting = true},
         {.name = "from", .value = "POS", .help = "Start at this position"},
         {.name = "to", .value = "POS", .help = "End at this position"},
         {.name = "since",
          .value = "TIME",
          .help = "Start at this time, such as 14:05, or 2h for two hours ago",
          .setting = true},
         {.name = "until", .value = "TIME", .help = "End at this time", .setting = true},
         {.name = "last", .value = "N", .help = "Only the newest N of those that match", .setting = true},
         {.name = "follow",
          .help = "Then print records as they come, until `donelog stop`, or until `--to` or `--until` is "
                  "reached"}},
    .json = "the records, byte for byte as stored. This is the export.",
    .examples = {{"One task's history", "donelog log --stream task-42"},
                 {"The failures of the last two hours", "donelog log --type task.failed --since 2h"},
                 {"Watch for new records", "donelog log --follow --last 0"},
                 {"Export everything", "donelog log --json > export.jsonl"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
