#include "cli/client/args/as_of.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/log/moment.h"

namespace donelog::cli {

std::optional<Time> until_in(const Invocation& call, std::string_view flag) {
  return call.parsed(flag, [](const std::string& text) { return parse_until(text, SystemClock().now()); });
}

AsOf as_of(Invocation& call) {
  const Time now = SystemClock().now();
  const auto text = call.text(kAsOfFlag.name);
  if (!text) return {.time = now};

  const std::string_view typed = trim(*text);
  const bool is_number = !typed.empty() && typed.find_first_not_of("0123456789") == std::string_view::npos;
  const Time time = is_number ? now : until_in(call, kAsOfFlag.name).value_or(now);
  Log& log = call.log(IfMissing::kRefuse);
  const Moment moment =
      is_number ? moment_at(log, call.position(kAsOfFlag.name).value_or(Position{})) : moment_at(log, time);
  call.out().note(moment.position == Position{}
                      ? "As of before the first record."
                      : fmt::format("As of position {}, recorded {}.", number(moment.position),
                                    format_local_time(moment.recorded)));
  return {moment.position, is_number ? moment.recorded : std::min(time, now)};
}

}  // namespace donelog::cli
