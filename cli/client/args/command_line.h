#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/client/args/command.h"
#include "cli/client/args/command_input.h"

namespace donelog::cli {

// Whether --no-NAME is a flag too.
bool can_turn_off(const Flag& flag);

// Whether the words ask for JSON, as far as can be told when they may not parse.
bool asks_for_json(std::span<const std::string> words);

// Removes and returns the command's name, which is the first word that is no flag and no flag's value.
std::optional<std::string> take_command_name(std::vector<std::string>& words);

// Reads the other words. Throws kInvalid for an unknown flag, a flag with no value, or one with two.
CommandInput parse_command_line(const Command& command, const std::vector<std::string>& words);

// Throws kInvalid unless the request has as many arguments as the command declares.
void check_arguments(const Command& command, const CommandInput& request);

}  // namespace donelog::cli
