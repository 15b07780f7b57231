#include <unistd.h>

#include "cli/client/args/invocation.h"
#include "engine/base/file.h"
#include "engine/process/detach.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  const std::string port = std::to_string(call.count("port", 0, UINT16_MAX).value_or(0));
  const std::string program = sibling_program("donelog-ui");
  execl(program.c_str(), program.c_str(), call.store().c_str(), port.c_str(),
        call.out().json() ? "json" : "text", call.is_on("tasks-only") ? "tasks" : "all", nullptr);
  throw system_error("cannot run " + program);
}

const Command kCommand{
    .name = "ui",
    .group = Group::kCare,
    .summary = "Serve a live page that shows what ended, what is stuck and why",
    .description =
        "It listens on 127.0.0.1 only, and prints an address that holds a new random token. Whoever has that "
        "address can read every event, an application's too, and can acknowledge, reopen, wake and cancel "
        "tasks and retry parked records.\n\n"
        "If there is no store yet, the page waits for one. It runs until SIGTERM, SIGINT or `donelog stop`.",
    .flags = {{.name = "port",
               .value = "N",
               .help = "The port, or 0 for any that is free",
               .fallback = "0",
               .setting = true},
              {.name = "tasks-only",
               .help = "Leave out the Events tab, and serve no application's event",
               .setting = true}},
    .json = "the `url`.",
    .examples = {{"Serve the page", "donelog ui"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
