#include "cli/client/args/selection.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog::cli {

Filter filter_of(const Invocation& call) {
  Filter filter;
  call.parsed("stream", [&](const std::string& stream) {
    check_name("stream", stream);
    return filter.stream = stream;
  });
  call.parsed("type", [&](const std::string& glob) {
    check_name("type", glob);
    return filter.types.emplace_back(glob);
  });
  return filter;
}

Position parse_next(std::string_view text, Log& log) {
  const std::string word = lower_case(trim(text));
  if (word == "start") return Position{1};
  if (word == "now") return log.head() + 1;
  const auto position = parse_number(word);
  if (!position) throw Error(Code::kInvalid, in_quotes(text) + " is not a position, `start` or `now`");
  return std::max(Position{*position}, Position{1});
}

}  // namespace donelog::cli
