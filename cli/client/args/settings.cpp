#include "cli/client/args/settings.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "cli/client/args/shell_words.h"
#include "cli/client/args/suggestion.h"
#include "engine/base/file.h"
#include "engine/base/ini.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/secrets/keys.h"
#include "projections/wakes/due/collectors.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kMaxFileBytes = 64 * 1024;
constexpr std::size_t kMaxFaults = 5;
constexpr std::string_view kTeamsKey = "teams";

[[noreturn]] void refuse(const std::string& message, const std::string& hint) {
  throw Error(Code::kInvalid, message, hint);
}

std::string read_text(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) {
    // A store that cannot be entered is the connection's to report; a link to nothing is ours.
    if (lstat(path.c_str(), &file) != 0) return {};
  }
  // Opening a named pipe would wait for ever.
  if (!S_ISREG(file.st_mode))
    refuse(path + " is not a readable file", "Replace it with a text file, or remove it.");
  std::string text = read_file(path, kMaxFileBytes).value_or("");
  if (text.find('\0') != std::string::npos)
    refuse(path + " is not UTF-8 text", "Save it as UTF-8, not UTF-16.");
  return text;
}

void check_section(const std::string& section) {
  const Command* command = find_command(section);
  if (section == kKeySection || collector_named_by(section) || (command != nullptr && command->uses_store))
    return;
  std::vector<std::string> names{std::string(kKeySection), "collector NAME"};
  for (const Command* each : all_commands()) {
    if (each->uses_store) names.emplace_back(each->name);
  }
  refuse("unknown section " + in_quotes(section),
         did_you_mean(section, names) + "The sections are " + join(names, ", ") + ".");
}

void check_key_setting(const IniLine& line) {
  if (std::ranges::count(kKeySettings, line.key) > 0) return;
  const std::vector<std::string> keys(kKeySettings.begin(), kKeySettings.end());
  refuse(fmt::format("unknown key {} in [key]", in_quotes(line.key)),
         fmt::format("{}[key] takes {}.", did_you_mean(line.key, keys), join(keys, ", ")));
}

void check_collector_setting(const IniLine& line) {
  std::vector<std::string> keys{std::string(kTeamsKey), std::string(kTrailingKey)};
  keys.insert(keys.end(), kCollectorsOwnKeys.begin(), kCollectorsOwnKeys.end());
  keys.insert(keys.end(), kPacingKeys.begin(), kPacingKeys.end());
  if (std::ranges::count(keys, line.key) > 0) return;
  refuse(fmt::format("unknown key {} in [{}]", in_quotes(line.key), printable(line.section)),
         fmt::format("{}A collector takes {}.", did_you_mean(line.key, keys), join(keys, ", ")));
}

// A collector has just one sender.
void add_sender_faults(const std::vector<IniLine>& lines, const std::string& path,
                       std::vector<Error>& faults) {
  std::map<std::string, std::pair<std::size_t, std::string>>
      senders;  // The section's line, and its sender's key.
  const auto add = [&](std::size_t line, const std::string& name, std::string_view count) {
    faults.emplace_back(
        Code::kInvalid,
        fmt::format("{}, line {}: the collector {} has {}", path, line, in_quotes(name), count),
        std::string(kOneSenderHint));
  };
  for (const IniLine& line : lines) {
    const auto name = collector_named_by(line.section);
    if (!name) continue;
    std::string& sender = senders.try_emplace(*name, line.number, "").first->second.second;
    if (std::ranges::count(kSenderKeys, line.key) == 0) continue;
    if (!sender.empty() && sender != line.key) add(line.number, *name, "two senders");
    sender = line.key;
  }
  for (const auto& [name, sender] : senders) {
    if (sender.second.empty()) add(sender.first, name, "no sender");
  }
}

// The flag that a line sets, or null for the trailing command.
const Flag* flag_for(const Command& command, const IniLine& line) {
  if (line.key == kTrailingKey && !command.trailing.empty()) return nullptr;
  const Flag* flag = find_flag(command, line.key);
  if (flag != nullptr && flag->setting) return flag;
  if (flag != nullptr) {
    refuse(fmt::format("{} cannot be set in [{}]", line.key, line.section),
           fmt::format("Remove the line, and give --{} on the command line.", line.key));
  }
  const std::vector<std::string> keys = setting_keys(command);
  refuse(fmt::format("unknown key {} in [{}]", in_quotes(line.key), line.section),
         fmt::format("{}[{}] takes {}.", did_you_mean(line.key, keys), line.section, join(keys, ", ")));
}

std::vector<std::string> trailing_of(const IniLine& line) {
  // Quotes round the whole value are the file's, unless they hold the path of a program.
  return split_shell_words(access(line.value.c_str(), F_OK) == 0 ? line.text : line.value);
}

// Checks the lines of every section, and keeps the values of one.
class Reader {
 public:
  Reader(const Command& wanted, Settings& settings) : wanted_(wanted), settings_(settings) {}

  void take(const IniLine& line, const std::string& origin) {
    // The line is not echoed, since it may hold a secret.
    if (line.kind == IniLine::Kind::kMalformed) {
      refuse("this is neither a [section] nor a key = value",
             "Mend the line, or start it with # to make it a comment.");
    }
    if (line.kind == IniLine::Kind::kSection) {
      check_section(line.section);
    } else if (line.section.empty()) {
      refuse(fmt::format("the key {} is in no section", in_quotes(line.key)),
             "Put it under the command that it is for, such as [pickup].");
    } else if (line.section == kKeySection) {
      check_key_setting(line);
      check_value(line, /*repeatable=*/line.key == "executors");
    } else if (const auto collector = collector_named_by(line.section)) {
      check_collector_setting(line);
      line.key == kTeamsKey
          ? check_value(line, /*repeatable=*/true)
          : take_setting(command_named("pickup"), line, origin, settings_.collectors[*collector]);
    } else if (const Command* command = find_command(line.section)) {
      take_setting(*command, line, origin, settings_.request);
    }
  }

 private:
  void check_value(const IniLine& line, bool repeatable) {
    if (trim(line.value).empty()) refuse(line.key + " has no value", "Give it one, or remove the line.");
    const IniLine& first = *seen_.try_emplace(line.section + " " + line.key, &line).first->second;
    if (first.value != line.value && !repeatable) {
      refuse(fmt::format("{} was set to something else on line {}", line.key, first.number),
             "Remove one of the two lines.");
    }
  }

  void take_setting(const Command& command, const IniLine& line, const std::string& origin,
                    CommandInput& request) {
    const Flag* flag = flag_for(command, line);
    check_value(line, flag != nullptr && flag->repeatable);
    if (&command != &wanted_) return;
    if (flag == nullptr) {
      request.trailing = trailing_of(line);
    } else {
      request.flags.push_back(
          {line.key, flag->value.empty() ? std::string(parse_switch(line.value)) : line.value, origin});
    }
  }

  const Command& wanted_;
  Settings& settings_;
  std::map<std::string, const IniLine*> seen_;
};

}  // namespace

Settings read_settings(const Command& command, const std::string& store) {
  Settings settings;
  const std::string path = settings_path(store);
  std::vector<IniLine> lines;
  try {
    lines = parse_ini(read_text(path));
  } catch (const Error& fault) {
    settings.faults.push_back(fault);
  }
  Reader reader(command, settings);
  for (const IniLine& line : lines) {
    const std::string origin = fmt::format("{}, line {}", path, line.number);
    try {
      reader.take(line, origin);
    } catch (const Error& fault) {
      std::vector<Error>& faults =
          collector_named_by(line.section) ? settings.collector_faults : settings.faults;
      if (faults.size() < kMaxFaults)
        faults.emplace_back(fault.code(), origin + ": " + fault.what(), fault.hint());
    }
  }
  std::vector<Error> more = read_collectors(lines, path).faults;
  add_sender_faults(lines, path, more);
  for (Error& fault : more) {
    if (settings.collector_faults.size() < kMaxFaults) settings.collector_faults.push_back(std::move(fault));
  }
  return settings;
}

std::vector<std::string> setting_keys(const Command& command) {
  std::vector<std::string> keys;
  if (!command.uses_store) return keys;
  for (const Flag* flag : flags_of(command)) {
    if (flag->setting) keys.emplace_back(flag->name);
  }
  if (!command.trailing.empty()) keys.emplace_back(kTrailingKey);
  return keys;
}

}  // namespace donelog::cli
