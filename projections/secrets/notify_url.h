// Where Apprise is to send a notice. The URL holds a token, or a topic that is as good as one.
#pragma once

#include <string>
#include <string_view>

namespace donelog {

// The key of donelog.conf that holds one.
inline constexpr std::string_view kNotifyKey = "notify";

// The one URL in `text`, as people save or type it: blank lines, comments and quotes are passed over. Throws
// kInvalid, and quotes nothing.
std::string parse_notify_url(std::string_view text);

// The URL that a setting gives: itself, or that in the file of `@FILE`. Throws kInvalid.
std::string read_notify_url(const std::string& setting, const std::string& store);

// That file, or empty if the setting is a URL.
std::string notify_file_of(const std::string& setting, const std::string& store);

}  // namespace donelog
