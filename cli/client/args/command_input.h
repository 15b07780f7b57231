#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/time.h"

namespace donelog::cli {

inline constexpr std::string_view kOn = "true";
inline constexpr std::string_view kOff = "false";

// One value of a flag.
struct Given {
  std::string flag;
  std::string text;    // For a switch, kOn or kOff.
  std::string origin;  // The file and line, if it is a setting.
};

// What the user asked of a command, on its line or in donelog.conf.
struct CommandInput {
  std::vector<std::string> arguments;
  std::vector<Given> flags;
  std::vector<std::string> trailing;

  // The flag's last value, or null.
  const Given* find(std::string_view flag) const;
  bool is_on(std::string_view flag) const;
  // Takes from `settings` whatever this request leaves unsaid.
  void fall_back_on(CommandInput settings);
};

// Calls `visit`, and starts the message of any error that it throws with the flag, or the file and line.
void naming_origin(const Given& given, const std::function<void(const Given&)>& visit);

// A whole number from `least` to `most`. Throws kInvalid.
std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most);

// A duration other than 0s. Throws kInvalid.
Duration parse_positive_duration(std::string_view text);

// kOn or kOff, for the words that people use for yes and no. Throws kInvalid.
std::string_view parse_switch(std::string_view text);

}  // namespace donelog::cli
