#include "engine/json/conflict.h"

#include "engine/base/text.h"

namespace donelog::json {

void add_conflict(Object& error, const Conflict& conflict) {
  error.add("reason", conflict.reason);
  if (conflict.reason == Conflict::Reason::kWrongVersion) {
    error.add("stream", conflict.stream).add("expected", conflict.expected).add("actual", conflict.actual);
  } else if (conflict.position != Position{}) {
    error.add("position", conflict.position);
  }
}

std::optional<Conflict> conflict_in(View error) {
  const auto reason = from_name<Conflict::Reason>(error["reason"].string());
  if (!reason) return std::nullopt;
  const auto number_of = [&](const char* name) { return parse_number(error[name].text()).value_or(0); };
  return Conflict{*reason, error["stream"].string(), Version{number_of("expected")},
                  Version{number_of("actual")}, Position{number_of("position")}};
}

}  // namespace donelog::json
