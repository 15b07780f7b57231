#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "cli/client/args/settings.h"
#include "cli/client/init/steps.h"
#include "engine/base/text.h"
#include "projections/secrets/keys.h"
#include "projections/secrets/notify_url.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog::cli {
namespace {

constexpr const char* kSetting = "@notify.url";

}  // namespace

bool set_up_notices(Changes& changes, const std::string& url) {
  const std::string path = settings_path(changes.store());
  bool is_set = false;
  for (const IniLine& line : read_settings_lines(changes.store())) {
    if (line.section != kDefaultCollector || std::ranges::count(kSenderKeys, line.key) == 0) continue;
    is_set = line.key == kNotifyKey && line.value == kSetting;
    if (is_set) continue;
    throw Error(Code::kConflict, fmt::format("{}, line {}: [pickup] has a sender already", path, line.number),
                "Remove that line, or add a [collector NAME] with `notify = URL` beside it.");
  }
  const std::string file = notify_file_of(kSetting, changes.store());
  const bool is_new = read_text_file(file) != url + '\n';
  if (is_new)
    changes.make("Keep the URL for notices in the private file " + file,
                 [&] { replace_file(file, url + '\n', Durability::kSynced); });
  if (is_set) return is_new;
  changes.make(fmt::format("Set `notify = {}` under [pickup] in {}", kSetting, path), [&] {
    const std::string text = read_text_file(path).value_or("");
    const std::string added =
        fmt::format("{1}[pickup]{0}notify = {2}{0}", text.find("\r\n") == std::string::npos ? "\n" : "\r\n",
                    text.empty() || text.ends_with('\n') ? "" : "\n", kSetting);
    changes.installed().made_settings = access(path.c_str(), F_OK) != 0;
    rewrite_file(path, text + added);
    changes.installed().settings = added;
  });
  return true;
}

void undo_notices(Changes& changes) {
  const std::string path = settings_path(changes.store());
  std::string text = read_text_file(path).value_or("");
  const std::string added = changes.installed().settings;
  if (added.empty()) return;
  const std::vector<IniLine> lines = parse_ini(text);
  const auto ours = std::ranges::find_if(lines, [](const IniLine& line) {
    return line.section == kDefaultCollector && line.key == kNotifyKey && line.value == kSetting;
  });
  if (ours != lines.end()) {
    // Settings that were added after ours may need its [pickup] line.
    if (ours + 1 == lines.end() && text.ends_with(added)) {
      text.resize(text.size() - added.size());
    } else {
      const auto rows = split(text, '\n');
      const std::string_view row = rows.at(ours->number - 1);
      text.erase(static_cast<std::size_t>(row.data() - text.data()), row.size() + 1);
    }
    const bool is_spent = text.empty() && changes.installed().made_settings;
    changes.make("Take `notify` out of " + path,
                 [&] { rewrite_file(path, is_spent ? std::nullopt : std::optional(text)); });
  }
  if (text.find(kSetting) != std::string::npos) return;  // A line that someone wrote needs the file.
  const std::string file = notify_file_of(kSetting, changes.store());
  changes.make("Remove " + file, [&] {
    rewrite_file(file, std::nullopt);
    changes.installed().settings.clear();
  });
}

}  // namespace donelog::cli
