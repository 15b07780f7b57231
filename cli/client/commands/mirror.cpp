#include "projections/markers/mirror.h"

#include <fmt/core.h>

#include "cli/client/args/folder_flags.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/process/stop_signals.h"

namespace donelog::cli {
namespace {

std::string describe(const Mirrored& mirrored) {
  const std::string file = printable(mirrored.file);
  return mirrored.written ? "Wrote " + file : fmt::format("Left {} alone: donelog did not write it", file);
}

Exit run(Invocation& call) {
  const std::string folder = folder_argument(call);
  const Suffixes suffixes = suffixes_of(call);
  const StopSignals signals;
  const std::stop_token stop = signals.source().get_token();
  Output& out = call.out();
  bool told = false;
  const Mirror mirror{
      call.log(IfMissing::kCreate),
      [&](const StatusQuery& query) { return ask_status(call.owner(IfMissing::kCreate), query); },
      call.store(),
      folder,
      suffixes,
      [&](const Mirrored& mirrored) {
        told = true;
        out.line(out.json() ? json::encode(mirrored) : describe(mirrored));
        out.flush();
      }};
  if (!call.is_on("once")) {
    mirror.follow(stop, [&](const Error& error) {
      out.warn(Error(error.code(), error.what(), "The mirror keeps trying."));
    });
    return Exit::kOk;
  }
  mirror.catch_up(stop);
  if (stop.stop_requested()) return Exit::kNegative;
  if (!told) out.note("There is nothing new to write.");
  return Exit::kOk;
}

const Command kCommand{
    .name = "mirror",
    .summary = "Write markers and results for programs that still read files",
    .description =
        "Writes a result and a marker for each ending that did not come from a file, and is open or asked "
        "for "
        "no wake. Each is written once and whole, and never over a file that someone else wrote. "
        "`pickup --watch` does not read them back.\n\n"
        "Without --once it runs until SIGTERM, SIGINT or `donelog stop`.",
    .arguments = {{"DIR", "The folder"}},
    .flags = {{.name = "once", .help = "Write what is there now, and exit", .setting = true}, kSuffixFlag},
    .json = "`task`, the ending's `position`, `file`, and whether it was `written`.",
    .examples = {{"Write the files for what is open now", "donelog mirror . --once"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
