#include "cli/client/args/selection.h"

#include <algorithm>

#include <fmt/core.h>

#include "cli/client/args/payload.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/log/tags.h"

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
  call.parsed("stream-prefix", [&](const std::string& prefix) {
    check_name("stream prefix", prefix);
    return filter.stream_prefix = prefix;
  });
  call.parsed("tag", [&](const std::string& tag) {
    check_tag(tag);
    return filter.tags.emplace_back(tag);
  });
  filter.query = call.parsed("query", read_query).value_or(std::vector<Alternative>());
  return filter;
}

std::vector<Alternative> read_query(const std::string& text) {
  return parse_query(text.starts_with('@') ? read_payload(text).text : text);
}

void warn_of_pattern(Invocation& call, Log& log, const Filter& filter) {
  const auto prefix = prefix_meant_by(log, filter);
  if (!prefix) return;
  call.out().warn(
      Error(Code::kNotFound,
            fmt::format("there is no stream {}, and a name is never a pattern", in_quotes(*prefix + '*')),
            prefix->empty() ? "For every stream, name none."
                            : "For the streams that start so, use: --stream-prefix " + shell_word(*prefix)));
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
