#include <unistd.h>

#include <cstdlib>

#include "cli/client/args/invocation.h"
#include "cli/client/args/server_variables.h"
#include "cli/client/mcp/server.h"
#include "engine/process/process_table.h"
#include "projections/tasks/run_identity.h"
#include "projections/wakes/senders/sender.h"

namespace donelog::cli {
namespace {

// Some agents give their servers only a few variables. An executor's server must still know its task.
void take_agents_variables() {
  if (!environment("DONELOG_TASK").empty()) return;
  for (const char* name : {"DONELOG_TASK", "DONELOG_ATTEMPT", "DONELOG_STORE", kUrlVariable,
                           kTokenFileVariable, kCaFileVariable, kRunVariable, kCollectorVariable}) {
    if (const std::string value = variable_of(getppid(), name); !value.empty())
      setenv(name, value.c_str(), /*replace=*/0);
  }
}

Exit run(Invocation& call) {
  take_agents_variables();
  std::vector<std::string> flags{"--no-json"};
  if (call.input().find("store") != nullptr) flags.push_back("--store=" + call.store());
  serve_mcp(flags);
  return Exit::kOk;
}

const Command kCommand{
    .name = "mcp",
    .summary = "Serve the Model Context Protocol on stdio, for an agent with no shell",
    .description =
        "Its tools are `inbox`, `status`, `why`, `wait`, `ack`, `reopen`, `cancel`, `finish` and `beat`. "
        "Each runs the "
        "command of that name, so the same rules hold. A result has at most 20 KB, and marks what may be an "
        "executor's "
        "text as data. It ends when stdin does.",
    .json = "the same, which is JSON-RPC.",
    .examples = {{"List its tools", R"(donelog mcp <<<'{"jsonrpc":"2.0","id":1,"method":"tools/list"}')"}},
    .outlives_bad_settings = true,
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
