#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/error.h"
#include "engine/base/ini.h"
#include "projections/secrets/secrets.h"

namespace donelog {

inline constexpr std::string_view kSettingsFile = "donelog.conf";
// Holds `Secrets::hashes` of the keys that an owner last read.
inline constexpr std::string_view kKeyHashesFile = "donelog.key-hashes";

inline std::string settings_path(const std::string& store) {
  return (store + '/').append(kSettingsFile);
}

// A relative path is in the store, so that the runner and the owner read the same file.
std::string path_in_settings(const std::string& path, const std::string& store);

// Nothing if there is no such file. Throws kInvalid unless it is a plain file of text, of up to 1 MiB.
std::optional<std::string> read_text_file(const std::string& path);

// None if there is no such file. Throws kInvalid if it cannot be read as text.
std::vector<IniLine> read_settings_lines(const std::string& store);

// The section of donelog.conf that names the keys, and what it may set.
inline constexpr std::string_view kKeySection = "key";
inline constexpr auto kKeySettings = std::to_array<std::string_view>({"file", "name", "executors"});

// Why the collector's key cannot be used. It quotes nothing from the file of keys.
struct KeyFault {
  bool is_an_executors = false;  // Otherwise it is missing.
  std::string reason;
  bool is_in_settings = false;  // Otherwise it is the file of keys that needs an edit.
};

// A store's keys, as its donelog.conf and the file named there have them now.
struct Keys {
  bool configured = false;  // There is a [key] section.
  std::string file;         // Empty if none is named.
  std::string collector;    // Empty if there is a fault, or no section.
  std::optional<KeyFault> fault;
  bool is_whole = false;               // There is no fault, and each key that the section names was found.
  std::vector<std::string> url_files;  // Those that `notify` settings name.
  // The collector's and the executors', and the URLs for notices, as far as they could be read, fault or no
  // fault. Unless the reading is whole, it has those of kKeyHashesFile too.
  Secrets secrets;
};

// It throws nothing and never blocks on a pipe. With no [key] section there is a fault only if a key is
// `required`.
Keys read_keys(const std::string& store, bool required = false);

}  // namespace donelog
