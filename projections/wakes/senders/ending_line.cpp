#include "projections/wakes/senders/ending_line.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog {
namespace {

// What follows the last carriage return, without the control sequences that set colours and move the cursor.
std::string as_shown(std::string_view line) {
  line = line.substr(0, line.find_last_not_of('\r') + 1);
  line.remove_prefix(line.rfind('\r') + 1);
  std::string shown;
  for (std::size_t start = 0; (start = line.find("\x1b[")) != std::string_view::npos;) {
    shown += line.substr(0, start);
    line.remove_prefix(std::min(line.find_first_not_of("0123456789;:?", start + 2), line.size() - 1) + 1);
  }
  return shown.append(line);
}

}  // namespace

std::string ending_line(const WakeEnding& ending, bool has_schedules, std::size_t reason_characters) {
  constexpr std::size_t kReportCharacters = 300;  // A path is of no use once it is cut.

  std::string line = fmt::format("- {}@{} {}", printable(ending.task), number(ending.position),
                                 label_of(ending.state, ending.alert));
  if (ending.reopened) line += ", reopened";
  if (number(ending.attempt) > 1) line += fmt::format(", attempt {}", number(ending.attempt));
  if (ending.machine) line += ", on " + in_quotes(*ending.machine);
  const bool has_text = reason_characters > 0;
  if (has_text && !ending.reason.empty()) line += ", reason " + in_quotes(ending.reason, reason_characters);
  if (has_text && ending.report) line += ", report " + in_quotes(*ending.report, kReportCharacters);
  if (has_schedules && !is_alert(ending) && ending.callback_context == CallbackContext::kUnresolved)
    line += ", callback unresolved";
  return line;
}

std::string details_line(const EndingDetails& details) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view label, std::string_view text) {
    if (!text.empty()) parts.push_back(fmt::format("{} {}", label, in_quotes(text, kReasonCharacters)));
  };
  add("title", details.title);
  add("team", details.team);
  add("group", details.group);
  if (details.duration) parts.push_back("took " + format_roughly(from_seconds(*details.duration)));
  add("in", details.directory);
  add("data", details.data.text);
  return parts.empty() ? "" : fmt::format("  {}\n", join(parts, ", "));
}

std::vector<std::pair<std::string_view, std::string>> last_lines(const LastOutput& output,
                                                                 std::size_t lines) {
  std::vector<std::pair<std::string_view, std::string>> found;
  for (const auto& [name, text] :
       {std::pair("stdout", &output.stdout), {"stderr", &output.stderr}, {"log", &output.log}}) {
    std::vector<std::string> all;
    for (const std::string_view line : split(*text, '\n')) {
      if (std::string shown = as_shown(line); !trim(shown).empty()) all.push_back(std::move(shown));
    }
    for (std::string& line : std::span(all).last(std::min(all.size(), lines)))
      found.emplace_back(name, std::move(line));
  }
  return found;
}

std::string output_lines(const LastOutput& output, std::size_t lines) {
  std::string text;
  for (const auto& [stream, line] : last_lines(output, lines)) {
    // A line that runs on has its news at the end.
    const std::size_t skipped = line.size() - std::min(line.size(), kReasonCharacters);
    text += fmt::format(
        "  {} {}\n", stream,
        in_quotes((skipped > 0 ? "…" : "") + repair_utf8(line.substr(skipped)), kReasonCharacters + 1));
  }
  return text;
}

}  // namespace donelog
