#include "cli/client/args/task_flags.h"

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/log/event.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog::cli {

std::vector<std::string> teams_of(const Invocation& call) {
  std::vector<std::string> teams;
  call.parsed(kTeamsFlag.name, [&](const std::string& text) {
    check_name("team", teams.emplace_back(trim(text)));
    return true;
  });
  return teams;
}

EndingName parse_ending_name(const std::string& word) {
  const std::size_t at = word.find('@');
  EndingName name{word.substr(0, at)};
  check_task_id(name.task);
  if (at == std::string::npos) return name;
  const std::uint64_t position = parse_number(word.substr(at + 1)).value_or(0);
  if (position == 0 || position > number(kLastPosition)) {
    throw Error(Code::kInvalid, fmt::format("{} has no position after its @", in_quotes(word)),
                "A position is a whole number from 1, as in task-42@9. `donelog inbox` shows each ending's.");
  }
  name.position = Position{position};
  return name;
}

}  // namespace donelog::cli
