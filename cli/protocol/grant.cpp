#include "cli/protocol/grant.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog {

void Grant::require_stream(std::string_view stream) const {
  const auto covers = [&](const std::string& prefix) { return stream.starts_with(prefix); };
  if (stream_prefixes.empty() || std::ranges::any_of(stream_prefixes, covers)) return;
  throw refusal(stream.empty() ? "make a condition on every stream" : "use the stream " + in_quotes(stream),
                fmt::format("Its streams start with {}.", printable(join(stream_prefixes, " or "))));
}

void Grant::require_task(const std::string& task) const {
  if (tasks.empty() || std::ranges::count(tasks, task) > 0) return;
  throw refusal("speak for the task " + in_quotes(task),
                fmt::format("It is for {}.", printable(join(tasks, " and "))));
}

std::vector<std::string> Grant::teams_for(std::vector<std::string> asked) const {
  if (asked.empty()) return teams;
  for (const std::string& team : asked) {
    if (!teams.empty() && std::ranges::count(teams, team) == 0)
      throw refusal("collect for the team " + in_quotes(team),
                    fmt::format("It is for {}.", printable(join(teams, " and "))));
  }
  return asked;
}

void Grant::require_local(std::string_view does) const {
  if (!token.empty()) throw refusal(does, "No token may. That takes a process on the store's own machine.");
}

Error Grant::refusal(std::string_view what, std::string hint) const {
  return {Code::kForbidden, fmt::format("the token {} may not {}", in_quotes(token), what), std::move(hint)};
}

Grant grant_of(const http::Request& request) {
  const auto text = request.fields.find(kGrantField);
  return text ? json::decode<Grant>(json::View(json::compact(*text)), json::Unknown::kRefuse) : Grant{};
}

}  // namespace donelog
