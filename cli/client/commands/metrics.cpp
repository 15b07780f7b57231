#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "cli/client/args/invocation.h"
#include "cli/protocol/exposition.h"
#include "cli/protocol/owner_routes.h"
#include "engine/base/on_exit.h"
#include "engine/base/text.h"

namespace donelog::cli {
namespace {

// Prometheus's exporter runs as another user, and may read at any moment. It passes over names that do not
// end in .prom.
void publish(const std::string& path, std::string_view text) {
  if (struct stat file{}; stat(path.c_str(), &file) == 0 && !S_ISREG(file.st_mode))
    throw Error(Code::kInvalid, path + " is not a plain file", "Name one, such as donelog.prom.");
  const std::string draft = path + '.' + random_hex(4);
  const OnExit tidy([&] { unlink(draft.c_str()); });
  try {
    replace_file(draft, text, Durability::kLazy);
  } catch (const Error& error) {
    throw Error(error.code(), error.what(), "Give --output a file in a folder that you may write to.");
  }
  if (chmod(draft.c_str(), 0644) != 0 || rename(draft.c_str(), path.c_str()) != 0)
    throw system_error("cannot write " + path);
}

Exit run(Invocation& call) {
  const std::optional<std::string> path = call.path("output");
  const bool is_json = call.out().json() && !path;
  const auto deliver = [&](std::string_view text) { path ? publish(*path, text) : call.out().write(text); };
  std::string text;
  try {
    text =
        call.owner(IfMissing::kRefuse).call_at_length(encode_request(kMetricsRoute, MetricsQuery{is_json}));
  } catch (const Error&) {
    // Otherwise the exporter would go on serving the last good figures.
    Exposition down(is_json ? Exposition::Format::kJson : Exposition::Format::kText);
    down.add_up(false);
    deliver(down.text());
    throw;
  }
  deliver(text);
  return Exit::kOk;
}

const Command kCommand{
    .name = "metrics",
    .group = Group::kCare,
    .summary = "Print the store's figures in Prometheus's format",
    .description =
        "Appends, sync time, the head, each cursor's lag and parked records, open debts and the age of the "
        "oldest, wakes by outcome and the runner's heartbeat. The owner serves the same as `GET "
        "/metrics`.\n\n"
        "If the store cannot be read, the result is `donelog_up 0` and the command fails.",
    .flags = {{.name = "output",
               .value = "FILE",
               .help = "Replace this file in one step, readable by all, for a textfile collector",
               .setting = true}},
    .json = "`name`, `labels` and `value` for each sample. A file always gets the text.",
    .examples = {{"Look at them", "donelog metrics"},
                 {"Hand them to node_exporter, from a timer", "donelog metrics --output donelog.prom"}},
    .outlives_bad_settings = true,
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
