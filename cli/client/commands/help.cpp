#include "cli/client/help/help.h"

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/help/completion.h"
#include "cli/client/help/manual_page.h"
#include "cli/terminal/document.h"
#include "engine/json/json.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  Output& out = call.out();
  const Command* named = call.arguments().empty() ? nullptr : &command_named(call.arguments()[0]);
  if (call.is_on("markdown")) {
    out.write(reference());
  } else if (call.is_on("man")) {
    out.write(manual_page());
  } else if (call.is_on("bash")) {
    out.write(bash_completion());
  } else if (call.is_on("zsh")) {
    out.write(zsh_completion());
  } else if (out.json()) {
    for (const Command* command : named != nullptr ? std::vector{named} : all_commands()) {
      out.line(
          line_of({{"name", command->name}, {"usage", usage_of(*command)}, {"summary", command->summary}}));
    }
  } else {
    out.write(named != nullptr ? help_for(*named) : overview());
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "help",
    .group = Group::kCare,
    .summary = "List the commands, or explain one",
    .description = "`donelog COMMAND --help` does the same.",
    .arguments = {{"COMMAND", "The command to explain", Arity::kOptional}},
    .flags = {{.name = "markdown", .help = "Print the reference for all commands, as Markdown"},
              {.name = "man", .help = "Print it as a manual page"},
              {.name = "bash", .help = "Print the completions for bash"},
              {.name = "zsh", .help = "Print the completions for zsh"}},
    .json = "`name`, `usage` and `summary`.",
    .examples = {{"Learn how to end a task", "donelog help finish"}},
    .uses_store = false,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
