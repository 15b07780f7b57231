#include "cli/client/args/invocation.h"
#include "cli/terminal/document.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  const bool stopped = stop_owner(call.store());
  if (call.out().json()) {
    call.out().line(line_of({{"stopped", stopped}}));
  } else {
    call.out().line(stopped ? "Stopped the store's owner." : "No owner was running.");
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "stop",
    .group = Group::kCare,
    .summary = "Stop the store's owner, and wait until it is gone",
    .description =
        "The owner is `donelogd`, the one process that has the store open. Any command starts it when "
        "needed, and "
        "it leaves when idle, so stopping it loses nothing. Runners that follow it end too. The command "
        "succeeds "
        "if no owner runs.",
    .json = "`stopped`, which is false if none was running.",
    .examples = {{"Close the store, before moving its folder", "donelog stop"}},
    .outlives_bad_settings = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
