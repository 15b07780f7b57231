#include "cli/client/doctor/checks.h"

#include <cctype>

#include <fmt/core.h>

#include "cli/protocol/task_routes.h"
#include "engine/base/unicode.h"
#include "engine/client/cursor_routes.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::cli {
namespace {

struct Finding {
  std::string check;
  bool ok = true;
  std::string message;
  std::string hint;
  std::string command;
};
BOOST_DESCRIBE_STRUCT(Finding, (), (check, ok, message, hint, command))

}  // namespace

const Summary& Checkup::summary() {
  return summary_ ? *summary_ : summary_.emplace(ask(call_.owner(IfMissing::kRefuse), kSummaryRoute));
}

const std::vector<CursorStatus>& Checkup::cursors() {
  return cursors_ ? *cursors_ : cursors_.emplace(ask(call_.owner(IfMissing::kRefuse), kListCursorsRoute));
}

std::string Checkup::command(const std::vector<std::string>& words) const {
  return command_line(words, store());
}

std::string Checkup::detached_command(const std::vector<std::string>& words) const {
  return fmt::format("setsid -f {} >> {} 2>&1", command(words),
                     inert_word(store() + '/' + words.front() + ".log"));
}

void Checkup::pass(std::string_view check, const std::string& message) {
  Output& out = call_.out();
  const std::string said = out.secrets().mask(message);
  out.line(out.json()
               ? json::encode(Finding{.check = std::string(check), .message = said})
               : fmt::format("{}   {:11}  {}", out.paint(Colour::kGreen, "ok"), check, printable(said)));
  out.flush();
}

void Checkup::fail(std::string_view check, const std::string& message, const std::string& advice,
                   const std::string& command) {
  ++failures_;
  Output& out = call_.out();
  const Secrets secrets = out.secrets();
  const Finding finding{std::string(check), false, secrets.mask(message),
                        secrets.mask(advice + ": " + command), secrets.mask(command)};
  if (out.json()) {
    out.line(json::encode(finding));
  } else {
    out.line(fmt::format("{}  {:11}  {}", out.paint(Colour::kRed, "FIX"), check, printable(finding.message)));
    out.line(fmt::format("{:18}{}:", "", printable(secrets.mask(advice))));
    out.line(fmt::format("{:20}{}", "", out.paint(Colour::kBold, printable(finding.command))));
  }
  out.flush();
}

std::string sentence(std::string_view clause) {
  std::string text(trim(clause));
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text.ends_with('.') ? text : text + '.';
}

std::string edit_command(const std::string& path, std::optional<std::uint64_t> line) {
  return fmt::format("${{EDITOR:-vi}} {}{}", line ? fmt::format("+{} ", *line) : "", inert_word(path));
}

}  // namespace donelog::cli
