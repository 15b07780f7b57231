#include "cli/client/args/command_line.h"

#include <algorithm>

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <fmt/core.h>

#include "cli/client/args/suggestion.h"
#include "engine/base/error.h"
#include "engine/base/unicode.h"

namespace donelog::cli {
namespace {

namespace po = boost::program_options;

[[noreturn]] void refuse(const Command& command, const std::string& message, const std::string& advice = {}) {
  throw Error(
      Code::kInvalid, message,
      fmt::format("{}See `donelog {}{}--help`.", advice, command.name, command.name.empty() ? "" : " "));
}

[[noreturn]] void refuse_flag(const Command& command, std::string_view word) {
  const std::string_view typed = word.substr(0, word.find('='));
  std::vector<std::string> names;
  for (const Flag* flag : flags_of(command)) names.push_back(fmt::format("--{}", flag->name));
  refuse(command,
         fmt::format("{} has no flag {}", command.name.empty() ? "donelog" : command.name, in_quotes(typed)),
         did_you_mean(typed, names));
}

// The forms that the library refuses: an empty value, a value that looks like a flag, a switch with a value,
// and `--` itself, after which it would not tell arguments from a trailing command.
class OwnForms {
 public:
  OwnForms(const Command& command, CommandInput& request) : command_(command), request_(request) {}

  std::vector<po::option> operator()(std::vector<std::string>& words) const {
    const std::string word = words.at(0);
    if (word == "--" && !command_.trailing.empty()) {
      if (words.size() == 1) refuse(command_, "no command follows --");
      request_.trailing.assign(words.begin() + 1, words.end());
      words.clear();
      return {};
    }
    const std::size_t equals = word.find('=');
    const Flag* flag = word.starts_with("--") ? find_flag(command_, word.substr(2, equals - 2)) : nullptr;
    if (flag == nullptr || (flag->value.empty() && equals == std::string::npos)) return {};
    words.erase(words.begin());
    const std::string name(flag->name);
    if (equals == std::string::npos) return {po::option(name, {take_value(*flag, words)})};
    if (!flag->value.empty()) return {po::option(name, {word.substr(equals + 1)})};
    if (!can_turn_off(*flag)) refuse(command_, fmt::format("--{} takes no value", name));
    return {po::option(parse_switch(word.substr(equals + 1)) == kOn ? name : "no-" + name, {})};
  }

 private:
  std::string take_value(const Flag& flag, std::vector<std::string>& words) const {
    // `--id $UNSET --json` must not make an id of the next flag.
    if (words.empty() || (words[0].starts_with("--") && !flag.prose)) {
      refuse(command_, fmt::format("--{} needs a value", flag.name),
             fmt::format("Write --{0} {1}, or --{0}={1} if it starts with --. ", flag.name, flag.value));
    }
    std::string value = std::move(words[0]);
    words.erase(words.begin());
    return value;
  }

  const Command& command_;
  CommandInput& request_;
};

po::options_description describe(const Command& command) {
  po::options_description described;
  for (const Flag* flag : flags_of(command)) {
    const std::string name(flag->name);
    const bool is_switch = flag->value.empty();
    described.add_options()(name == "help" ? "help,h" : name.c_str(), new po::untyped_value(is_switch));
    if (can_turn_off(*flag)) described.add_options()(("no-" + name).c_str(), "");
  }
  return described;
}

void add_flag(const Command& command, const po::option& option, CommandInput& request) {
  const Flag* flag = find_flag(command, option.string_key);
  if (flag == nullptr) {
    request.flags.push_back({option.string_key.substr(std::string_view("no-").size()), std::string(kOff)});
    return;
  }
  Given given{option.string_key, flag->value.empty() ? std::string(kOn) : option.value.at(0)};
  const Given* earlier = request.find(given.flag);
  if (earlier != nullptr && earlier->text != given.text && !flag->repeatable && !flag->value.empty()) {
    refuse(command, fmt::format("--{} is given twice, with different values", flag->name));
  }
  request.flags.push_back(std::move(given));
}

}  // namespace

bool can_turn_off(const Flag& flag) {
  return flag.value.empty() && flag.setting;
}

bool asks_for_json(std::span<const std::string> words) {
  const auto end = std::ranges::find(words, "--");
  return std::find(words.begin(), end, "--json") != end;
}

std::optional<std::string> take_command_name(std::vector<std::string>& words) {
  bool after_unknown_flag = false;
  for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
    if (!word->starts_with('-')) {
      // In `--stroe DIR log` the mistake is the flag, and DIR is no command.
      if (after_unknown_flag && find_command(*word) == nullptr) break;
      std::string name = std::move(*word);
      words.erase(word);
      return name;
    }
    if (!word->starts_with("--") || word->find('=') != std::string::npos) continue;
    const Flag* flag = find_flag(Command{}, word->substr(2));
    after_unknown_flag = flag == nullptr && *word != "--no-json";
    if (flag != nullptr && !flag->value.empty() && ++word == words.end()) break;
  }
  return std::nullopt;
}

CommandInput parse_command_line(const Command& command, const std::vector<std::string>& words) {
  CommandInput request;
  const po::options_description described = describe(command);
  std::vector<po::option> options;
  try {
    options = po::command_line_parser(words)
                  .options(described)
                  .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing &
                         ~po::command_line_style::allow_sticky)
                  .extra_style_parser(OwnForms(command, request))
                  .allow_unregistered()
                  .run()
                  .options;
  } catch (const po::error& error) {
    refuse(command, error.what());
  }
  for (const po::option& option : options) {
    if (option.unregistered) refuse_flag(command, option.original_tokens.at(0));
    if (option.string_key.empty()) {
      request.arguments.push_back(option.value.at(0));
    } else {
      add_flag(command, option, request);
    }
  }
  return request;
}

void check_arguments(const Command& command, const CommandInput& request) {
  const auto usage = [&] { return fmt::format("Usage: {}. ", usage_of(command)); };
  std::size_t taken = 0;
  for (const Argument& argument : command.arguments) {
    if (argument.arity == Arity::kOptional && request.arguments.size() < command.arguments.size()) continue;
    const bool needed = argument.arity == Arity::kOne || argument.arity == Arity::kAtLeastOne;
    if (needed && taken >= request.arguments.size()) {
      refuse(command, fmt::format("{} is missing its {}", command.name, argument.name), usage());
    }
    if (argument.arity == Arity::kAny || argument.arity == Arity::kAtLeastOne) return;
    ++taken;
  }
  if (taken < request.arguments.size()) {
    refuse(command, fmt::format("{} did not expect {}", command.name, in_quotes(request.arguments[taken])),
           usage() + (command.trailing.empty() ? "Put quotes round a value that holds spaces. "
                                               : "Put -- before a command. "));
  }
}

}  // namespace donelog::cli
