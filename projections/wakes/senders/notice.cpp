#include "projections/wakes/senders/notice.h"

#include <algorithm>
#include <array>
#include <functional>
#include <span>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/wakes/senders/ending_line.h"

namespace donelog {
namespace {

bool is_success(const WakeEnding* ending) {
  return ending->state == TaskState::kDone;
}

std::string on_one_line(std::string_view text, std::size_t characters) {
  std::string line;
  for (const char c : trim(text)) {
    const bool is_blank = c == ' ' || c == '\n' || c == '\r' || c == '\t';
    if (!is_blank || !line.ends_with(' ')) line += is_blank ? ' ' : c;
  }
  return shorten(printable(line), characters);
}

// The end of a path or of an id tells it from others.
std::string end_of(std::string_view text, std::size_t bytes) {
  std::size_t start = text.size() - std::min(text.size(), bytes);
  while (start > 0 && start < text.size() && (text[start] & 0xC0) == 0x80) ++start;
  return (start > 0 ? "…" : "") + on_one_line(text.substr(start), bytes);
}

std::string inert(std::string_view text, bool reads_markup) {
  constexpr std::string_view kSigns = "*_`~[]<>|#&";
  constexpr auto kLikes =
      std::to_array<std::string_view>({"∗", "＿", "ˋ", "∼", "［", "］", "‹", "›", "∣", "＃", "＆"});
  constexpr std::string_view kNoWidth = "\u200B";
  std::string safe;
  for (const char c : text) {
    if (c == '!' && safe.ends_with('<')) safe += kNoWidth;
    const std::size_t sign = reads_markup ? kSigns.find(c) : std::string_view::npos;
    safe += sign == std::string_view::npos ? std::string_view(&c, 1) : kLikes.at(sign);
    if (c == '@') safe += kNoWidth;
  }
  return safe;
}

std::string news_of(const WakeEnding& ending) {
  constexpr auto kAlerts =
      std::to_array<std::string_view>({"is overdue", "has gone silent", "did not start", "finished its turn",
                                       "waits for an answer", "met an API error"});
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"", "is done", "failed", "is blocked", "was escalated", "died", "ended", "was cancelled", ""});
  static_assert(kAlerts.size() == names_of(Alert{}).size() &&
                kEndings.size() == names_of(TaskState{}).size());
  return fmt::format("{} {}", end_of(ending.task, 40),
                     is_alert(ending) ? kAlerts.at(number(ending.alert.value_or(Alert::kOverdue)))
                                      : kEndings.at(number(ending.state)));
}

// Such as "in /work/login, on build-2, after 12m". It may be empty.
std::string setting_of(const WakeEnding& ending, std::size_t directory_bytes) {
  std::vector<std::string> parts;
  if (!ending.directory.empty()) parts.push_back("in " + end_of(ending.directory, directory_bytes));
  if (ending.machine) parts.push_back("on " + end_of(*ending.machine, 20));
  if (ending.duration) parts.push_back("after " + format_roughly(from_seconds(*ending.duration)));
  return join(parts, ", ");
}

std::string account_of(const WakeEnding& ending, bool with_output) {
  std::vector<std::string> lines;
  if (!ending.title.empty()) lines.push_back(on_one_line(ending.title, 60));
  const bool has_output = with_output && ending.output;
  if (!trim(ending.reason).empty())
    lines.push_back("“" + on_one_line(ending.reason, has_output ? 100 : 300) + "”");
  if (std::string setting = setting_of(ending, 70); !setting.empty()) lines.push_back(std::move(setting));
  if (has_output) {
    for (const auto& [stream, line] : last_lines(*ending.output, 1))
      lines.push_back(fmt::format("{}: “{}”", stream, end_of(line, 90)));
  }
  return lines.empty() ? news_of(ending) : join(lines, "\n");  // Apprise refuses an empty body.
}

std::string list_of(std::span<const WakeEnding* const> endings) {
  constexpr std::size_t kRoom = kNoticeCharacters - 70;  // Less the line that counts the rest.
  constexpr std::size_t kMostWithDetails = 3;
  const bool has_details = endings.size() <= kMostWithDetails;
  std::vector<std::string> lines;
  std::size_t used = 0;
  for (const WakeEnding* ending : endings) {
    std::string line = news_of(*ending);
    if (const std::string setting = setting_of(*ending, 24); has_details && !setting.empty())
      line += ", " + setting;
    const std::size_t share = has_details ? kRoom / endings.size() - 1 : 90;
    // The sign and the quotes take four characters.
    if (const std::size_t size = utf16_units(line) + 4; !trim(ending->reason).empty() && size + 10 < share)
      line += fmt::format(": “{}”", on_one_line(ending->reason, share - size));
    used += utf16_units(line) + 1;
    if (used > kRoom) break;
    lines.push_back(std::move(line));
  }
  if (const auto rest = endings.subspan(lines.size()); !rest.empty()) {
    lines.push_back(fmt::format("And {} more, of which {} succeeded. See: donelog status", rest.size(),
                                std::ranges::count_if(rest, is_success)));
  }
  return join(lines, "\n");
}

}  // namespace

Notice render_notice(const Wake& wake, bool reads_markup, bool with_output) {
  std::vector<const WakeEnding*> endings;
  endings.reserve(wake.endings.size());
  for (const WakeEnding& ending : wake.endings) endings.push_back(&ending);
  std::ranges::stable_partition(endings, std::not_fn(is_success));

  const bool is_one = endings.size() == 1;
  std::string title = is_one ? news_of(*endings[0]) : "News of " + counted(wake.tasks.size(), "task");
  if (wake.escalation || wake.reminder) title.insert(0, wake.escalation ? "Escalated: " : "Reminder: ");
  std::string body = is_one ? account_of(*endings[0], with_output) : list_of(endings);
  // Apprise escapes a body for HTML, but some services put the title there as it is.
  return {inert(title, reads_markup || title.find_first_of("<>") != std::string::npos),
          shorten(inert(body, reads_markup), kNoticeCharacters)};
}

}  // namespace donelog
