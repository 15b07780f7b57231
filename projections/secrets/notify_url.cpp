#include "projections/secrets/notify_url.h"

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/secrets/keys.h"

namespace donelog {

std::string parse_notify_url(std::string_view text) {
  std::vector<std::string_view> lines = split(without_bom(text), '\n');
  std::erase_if(lines,
                [](std::string_view line) { return trim(line).empty() || trim(line).starts_with('#'); });
  std::string_view url = lines.empty() ? "" : trim(lines[0]);
  if (url.size() > 1 && (url[0] == '"' || url[0] == '\'') && url.back() == url[0])
    url = url.substr(1, url.size() - 2);
  const std::size_t scheme = url.find("://");
  if (scheme == std::string_view::npos || scheme == 0 || has_control(url)) {
    throw Error(Code::kInvalid, "the address for notices is not a URL in UTF-8",
                "Give one that Apprise takes, such as ntfy://TOPIC.");
  }
  // If one of several failed, the retry would repeat the notice to the others.
  const std::size_t second = url.find("://", scheme + 1);
  if (lines.size() > 1 || (second != std::string_view::npos && url.find_first_of(", ") < second)) {
    throw Error(Code::kInvalid, "the address for notices holds more than one URL",
                "Keep one. To tell someone else too, add a collector and escalate to it.");
  }
  return std::string(url);
}

std::string notify_file_of(const std::string& setting, const std::string& store) {
  return setting.starts_with('@') ? path_in_settings(setting.substr(1), store) : "";
}

std::string read_notify_url(const std::string& setting, const std::string& store) {
  const std::string file = notify_file_of(setting, store);
  if (file.empty()) return parse_notify_url(setting);
  const std::optional<std::string> text = read_text_file(file);
  if (!text) throw Error(Code::kInvalid, "there is no " + file, "Put the URL for notices in it.");
  return parse_notify_url(*text);
}

}  // namespace donelog
