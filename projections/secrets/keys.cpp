#include "projections/secrets/keys.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include <fmt/core.h>

#include "engine/base/file.h"
#include "engine/base/ini.h"
#include "engine/base/text.h"
#include "projections/secrets/env_file.h"
#include "projections/secrets/notify_url.h"
#include "projections/secrets/tokens.h"

namespace donelog {
namespace {

constexpr std::size_t kMaxFileBytes = 1024 * 1024;

struct Section {
  bool present = false;
  bool is_clean = true;  // Each of its lines was understood.
  std::string file;
  std::string name;
  std::vector<std::string> executors;
  std::vector<std::string> notices;  // The `notify` settings of every other section.
};

[[noreturn]] void missing(const std::string& reason) {
  throw Error(Code::kInvalid, reason);
}

Section read_section(const std::string& store) {
  Section section;
  for (IniLine& line : read_settings_lines(store)) {
    if (line.key == kNotifyKey) section.notices.push_back(line.value);
    if (line.section != kKeySection) continue;
    section.present = true;
    section.is_clean &=
        line.kind == IniLine::Kind::kSection || std::ranges::count(kKeySettings, line.key) > 0;
    if (line.key == "file") section.file = path_in_settings(line.value, store);
    if (line.key == "name") section.name = trim(line.value);
    if (line.key != "executors") continue;
    std::ranges::replace_if(
        line.value, [](char c) { return c == ',' || c == '\t' || c == '"' || c == '\''; }, ' ');
    for (const std::string_view name : split(line.value, ' ')) {
      if (!name.empty()) section.executors.emplace_back(name);
    }
  }
  return section;
}

// Someone may have typed a key where its name belongs, so a name is shown only if it looks like one.
std::string shown(const std::string& name, const EnvFile& env) {
  const bool is_a_value = std::ranges::any_of(env, [&](const auto& entry) {
    return std::ranges::any_of(entry.second, [&](const EnvValue& value) { return value.text == name; });
  });
  const bool is_plain = name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos;
  const bool is_name = env.contains(lower_case(name)) || (is_plain && name.find('_') != std::string::npos);
  return is_name && !is_a_value ? name : "the variable that [key] names";
}

void read_values(const Section& section, Keys& keys) {
  if (section.file.empty()) missing("[key] in donelog.conf sets no `file`");
  const std::optional<std::string> text = read_text_file(section.file);
  if (!text) missing("there is no " + section.file);
  const EnvFile env = parse_env_file(*text);
  const auto values_of = [&](const std::string& name) {
    const auto found = env.find(lower_case(name));
    return found == env.end() ? std::vector<EnvValue>() : found->second;
  };

  const std::vector<EnvValue> own = values_of(section.name);
  for (const EnvValue& value : own) keys.secrets.add(value.text);
  for (const std::string& executor : section.executors) {
    for (const EnvValue& value : values_of(executor)) keys.secrets.add(value.text);
  }

  if (section.name.empty()) missing("[key] in donelog.conf sets no `name`");
  const std::string name = shown(section.name, env);
  if (own.empty()) missing(fmt::format("{} does not set {}", section.file, name));
  const EnvValue& key = own.back();  // As in a shell, the last one counts.
  if (key.text.empty()) missing(fmt::format("{} is empty in {}", name, section.file));
  if (!key.is_literal) {
    missing(fmt::format(
        "{} in {} has a $, a `, a space or an unclosed quote; put the key itself in single quotes", name,
        section.file));
  }
  for (const std::string& executor : section.executors) {
    if (std::ranges::count(values_of(executor), key.text, &EnvValue::text) == 0) continue;
    keys.fault = {true, fmt::format("{} is the same key as an executor's, {}", name, shown(executor, env))};
    return;
  }
  if (key.text.size() < kMinKeyBytes) {
    missing(fmt::format("{} in {} is shorter than {} bytes, so it cannot be kept out of the log", name,
                        section.file, kMinKeyBytes));
  }
  keys.collector = key.text;
  keys.is_whole =
      section.is_clean && std::ranges::all_of(section.executors, [&](const std::string& executor) {
        const std::vector<EnvValue> values = values_of(executor);
        return !values.empty() && values.back().is_literal && values.back().text.size() >= kMinKeyBytes;
      });
}

void add_urls(const Section& section, const std::string& store, Keys& keys) {
  for (const std::string& setting : section.notices) {
    if (setting.starts_with('@')) keys.url_files.push_back(notify_file_of(setting, store));
    try {
      // One such as dbus:// is no secret.
      if (const std::string url = read_notify_url(setting, store); !url.ends_with("://"))
        keys.secrets.add(url);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its sender says what is wrong.
    }
  }
}

void recall(const std::string& store, Secrets& secrets) {
  try {
    secrets.add_hashes(read_text_file(fmt::format("{}/{}", store, kKeyHashesFile)).value_or(""));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is as if no key had ever been read.
  }
}

}  // namespace

std::optional<std::string> read_text_file(const std::string& path) {
  // Opening a named pipe would wait for ever.
  if (struct stat file{}; stat(path.c_str(), &file) == 0 && !S_ISREG(file.st_mode))
    missing(path + " is not a plain file");
  std::optional<std::string> text = read_file(path, kMaxFileBytes);
  if (text && text->find('\0') != std::string::npos)
    missing(path + " is not UTF-8 text; save it as UTF-8, not UTF-16");
  return text;
}

std::string path_in_settings(const std::string& path, const std::string& store) {
  const char* home = std::getenv("HOME");
  if (path.starts_with("~/") && home != nullptr) return home + path.substr(1);
  return path.empty() || path.starts_with('/') ? path : store + '/' + path;
}

std::vector<IniLine> read_settings_lines(const std::string& store) {
  return parse_ini(read_text_file(settings_path(store)).value_or(""));
}

Keys read_keys(const std::string& store, bool required) {
  Keys keys;
  bool is_named = false;
  try {
    const Section section = read_section(store);
    is_named = !section.name.empty() && access(section.file.c_str(), F_OK) == 0;
    keys.configured = section.present;
    keys.file = section.file;
    add_urls(section, store, keys);
    if (section.present) {
      read_values(section, keys);
    } else if (required) {
      missing(settings_path(store) + " has no [key] section");
    }
  } catch (const Error& error) {
    keys.fault = {.reason = error.what(), .is_in_settings = !is_named};
  }
  if (!keys.is_whole) recall(store, keys.secrets);
  if (access(tokens_path(store).c_str(), F_OK) == 0) keys.secrets.add_tokens();
  return keys;
}

}  // namespace donelog
