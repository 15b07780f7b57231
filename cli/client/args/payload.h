#pragma once

#include <string>
#include <string_view>

#include "cli/client/args/command.h"
#include "engine/json/json.h"

namespace donelog::cli {

// The source of an event that was given none. It is constant, so that the same id is the same event on any
// machine and from any command.
inline constexpr std::string_view kDefaultSource = "donelog:cli";

inline constexpr Flag kDataFlag{.name = "data",
                                .value = "JSON",
                                .help = "A payload: JSON, @FILE to read it from a file, or @- for stdin"};

// The compact JSON that a value of --data stands for. Throws kInvalid.
json::Raw read_payload(const std::string& value);

}  // namespace donelog::cli
