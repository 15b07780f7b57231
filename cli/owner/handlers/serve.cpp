#include "cli/owner/handlers/serve.h"

#include <fmt/core.h>

#include "engine/base/unicode.h"

namespace donelog {

void take_from_path(const std::string& in_path, std::string& named) {
  if (!named.empty() && named != in_path) {
    throw Error(Code::kInvalid,
                fmt::format("the path names {}, but the body {}", in_quotes(in_path), in_quotes(named)));
  }
  named = in_path;
}

void hint_at_prefix(http::Response& response, Log& log, const Filter& filter) {
  if (const auto prefix = prefix_meant_by(log, filter))
    response.fields.add("donelog-hint", "A stream's name is never a pattern. Try stream_prefix=" +
                                            http::percent_encode(*prefix));
}

}  // namespace donelog
