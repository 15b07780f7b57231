#include "cli/client/args/command_input.h"

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog::cli {

const Given* CommandInput::find(std::string_view flag) const {
  const auto found = std::ranges::find(flags.rbegin(), flags.rend(), flag, &Given::flag);
  return found == flags.rend() ? nullptr : &*found;
}

bool CommandInput::is_on(std::string_view flag) const {
  const Given* given = find(flag);
  return given != nullptr && given->text == kOn;
}

void CommandInput::fall_back_on(CommandInput settings) {
  std::erase_if(settings.flags, [&](const Given& setting) { return find(setting.flag) != nullptr; });
  std::ranges::move(settings.flags, std::back_inserter(flags));
  if (trailing.empty()) trailing = std::move(settings.trailing);
}

void naming_origin(const Given& given, const std::function<void(const Given&)>& visit) {
  try {
    visit(given);
  } catch (const Error& error) {
    const std::string origin = given.origin.empty() ? "--" : given.origin + ": ";
    throw error.with_message(fmt::format("{}{}: {}", origin, given.flag, error.what()));
  }
}

std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto count = parse_number(trim(text));
  if (count && *count >= least && *count <= most) return *count;
  const bool all_digits = !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
  const bool too_large = count ? *count > most : all_digits;
  const std::string range = too_large ? fmt::format("up to {}", most) : fmt::format("of {} or more", least);
  throw Error(Code::kInvalid, fmt::format("{} is not a whole number {}", in_quotes(text), range),
              "Use digits only, with no sign or unit.");
}

Duration parse_positive_duration(std::string_view text) {
  const Duration duration = parse_duration(text);
  if (duration <= 0s) throw Error(Code::kInvalid, "it must be longer than 0s");
  return duration;
}

std::string_view parse_switch(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return kOn;
  if (word == "false" || word == "no" || word == "off" || word == "0") return kOff;
  throw Error(Code::kInvalid, in_quotes(text) + " is neither true nor false", "Use true or false.");
}

}  // namespace donelog::cli
