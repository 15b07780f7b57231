#pragma once

// How commands name teams and endings.

#include <optional>
#include <string>
#include <vector>

#include "cli/client/args/invocation.h"

namespace donelog::cli {

inline constexpr Flag kTeamsFlag{
    .name = "team", .value = "NAME", .help = "Only this team's. Repeat it for several", .repeatable = true};

// Throws kInvalid for an empty name, which would otherwise select every team.
std::vector<std::string> teams_of(const Invocation& call);

// `TASK` or `TASK@POS`.
struct EndingName {
  std::string task;
  std::optional<Position> position;
};
EndingName parse_ending_name(const std::string& word);

}  // namespace donelog::cli
