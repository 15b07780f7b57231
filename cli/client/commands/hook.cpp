#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/args/task_flags.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "projections/tasks/unrecorded.h"
#include "projections/wakes/holdups/briefing.h"

namespace donelog::cli {
namespace {

constexpr Duration kPatience = 2s;
// The agent keeps 10,000 characters. A warning and an error may take their share.
constexpr std::size_t kRoom = 10'000 - 2 * Output::kPromptWarningBytes;

Exit run(Invocation& call) {
  call.set_patience(kPatience);
  const std::vector<std::string> teams = teams_of(call);
  try {
    const Summary summary =
        call.has_store() ? ask(call.owner(IfMissing::kRefuse), kSummaryRoute, {teams}) : Summary{};
    const auto read_inbox = [&](const StatusQuery& query) {
      return ask_status(call.owner(IfMissing::kRefuse), query);
    };
    call.out().write(
        render_briefing(summary, read_inbox, call.local_store(), SystemClock().now(), kRoom, teams));
  } catch (const Error& error) {
    const std::uint64_t waiting = count_unrecorded(call.store()).waiting;
    const std::string saved =
        waiting > 0 ? fmt::format(" (with {} in unrecorded/)", counted(waiting, "ending")) : "";
    throw error.with_message(fmt::format("cannot read the inbox{}: {}", saved, error.what()));
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "hook",
    .group = Group::kTasks,
    .summary = "Print the inbox for the collector's prompt hook",
    .description =
        "It lists open endings, failures first, with their last lines of output and the exact `ack` "
        "commands, in at most 10,000 characters. "
        "Adopted tasks, and those that do not fit, are counted. It prints nothing if the inbox is empty, if "
        "there is no store, or for an executor: DONELOG_TASK is set, and not by a `run` that is gone.\n\n"
        "It always exits 0, within 3 s. Whatever goes wrong becomes a one-line warning on stdout.",
    .flags = {kTeamsFlag},
    .json = "the same text, since an agent would take JSON for an order.",
    .examples = {{"See what the collector's next prompt will be told", "donelog hook"}},
    .outlives_bad_settings = true,
    .hook = Hook::kPrompt,
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
