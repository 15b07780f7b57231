#include "cli/client/args/command.h"

#include <algorithm>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "cli/client/args/suggestion.h"
#include "engine/base/error.h"
#include "engine/base/unicode.h"

namespace donelog::cli {
namespace {

constinit const Registration* newest = nullptr;

const std::initializer_list<Flag> kGlobalFlags{
    {.name = "store",
     .value = "DIR",
     .help = "The store. Without it: DONELOG_STORE, else donelog under XDG_DATA_HOME or ~/.local/share"},
    {.name = "json", .help = "Print one JSON object a line, and errors as JSON on stderr", .setting = true},
    {.name = "help", .help = "Explain the command"},
    {.name = "version", .help = "Print the program's version"},
};

}  // namespace

Registration::Registration(const Command& command) noexcept
    : command_(&command), next_(std::exchange(newest, this)) {}

std::vector<const Command*> all_commands() {
  std::vector<const Command*> commands;
  for (const Registration* each = newest; each != nullptr; each = each->next_) {
    commands.push_back(each->command_);
  }
  std::ranges::sort(commands, {},
                    [](const Command* command) { return std::pair(command->group, command->name); });
  return commands;
}

const Command* find_command(std::string_view name) {
  for (const Registration* each = newest; each != nullptr; each = each->next_) {
    if (each->command_->name == name) return each->command_;
  }
  return nullptr;
}

const Command& command_named(std::string_view name) {
  if (const Command* command = find_command(name)) return *command;
  std::vector<std::string> names;
  for (const Command* command : all_commands()) names.emplace_back(command->name);
  throw Error(Code::kInvalid, "there is no command " + in_quotes(name),
              did_you_mean(name, names) + "`donelog help` lists the commands.");
}

std::initializer_list<Flag> global_flags() {
  return kGlobalFlags;
}

std::vector<const Flag*> flags_of(const Command& command) {
  std::vector<const Flag*> flags;
  flags.reserve(command.flags.size() + kGlobalFlags.size());
  for (const Flag& flag : command.flags) flags.push_back(&flag);
  for (const Flag& flag : kGlobalFlags) flags.push_back(&flag);
  return flags;
}

const Flag* find_flag(const Command& command, std::string_view name) {
  const std::vector<const Flag*> flags = flags_of(command);
  const auto found = std::ranges::find(flags, name, &Flag::name);
  return found == flags.end() ? nullptr : *found;
}

std::string spelling(const Argument& argument) {
  const bool many = argument.arity == Arity::kAny || argument.arity == Arity::kAtLeastOne;
  return fmt::format("{}{}", argument.name, many ? "…" : "");
}

std::string usage_of(const Command& command) {
  std::string usage = fmt::format("donelog {}", command.name);
  for (const Argument& argument : command.arguments) {
    const bool optional = argument.arity == Arity::kOptional || argument.arity == Arity::kAny;
    usage += optional ? " [" + spelling(argument) + "]" : " " + spelling(argument);
  }
  if (!std::empty(command.flags)) usage += " [FLAGS]";
  if (!command.trailing.empty()) usage += " [-- CMD…]";
  return usage;
}

}  // namespace donelog::cli
