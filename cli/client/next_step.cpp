#include "cli/client/next_step.h"

#include <fmt/core.h>

#include "cli/client/args/command.h"
#include "cli/protocol/remedies.h"
#include "engine/base/text.h"

namespace donelog::cli {
namespace {

constexpr std::string_view kProgram = "donelog";

std::string usual_hint(Code code, std::string_view command) {
  if (code == Code::kStopped) return "Run the command again.";
  std::string help = fmt::format("See `donelog {} --help`.", command);
  if (code != Code::kUnavailable && code != Code::kDamaged) return help;
  return help + " To check the store: donelog doctor";
}

// Whether `text` starts with a command that would run on the default store.
bool lacks_store(std::string_view text) {
  const std::string_view line = text.substr(0, text.find('`'));
  const auto words = split(line, ' ');
  const Command* command = words.size() > 1 && words[0] == kProgram ? find_command(words[1]) : nullptr;
  return command != nullptr && command->uses_store && line.find("--store") == std::string_view::npos &&
         !line.ends_with("--help");
}

}  // namespace

Error with_next_step(const Error& error, std::string_view command, const std::string& program) {
  std::string hint = with_command_for_remedy(error).hint();
  if (hint.empty()) hint = usual_hint(error.code(), command);
  if (error.remedy() == Remedy::kSalvage && command != "restore") {
    hint += ". `donelog doctor` gives that command in full.";
  }
  for (std::size_t at = hint.find(kProgram); at != std::string::npos; at = hint.find(kProgram, at + 1)) {
    const std::string_view before = std::string_view(hint).substr(0, at);
    if (!(before.ends_with('`') || before.ends_with(": ")) || !lacks_store(hint.substr(at))) continue;
    hint.replace(at, kProgram.size(), program);
    at += program.size() - 1;
  }
  return error.with_hint(hint);
}

}  // namespace donelog::cli
