// A query reads + as a space. A filter or a guard that meant the + would match nothing, in silence.

#include <algorithm>

#include <fmt/core.h>

#include "cli/owner/handlers/handlers.h"
#include "engine/base/text.h"
#include "engine/http/target.h"
#include "engine/store/store.h"

namespace donelog {
namespace {

bool has_match(Log& log, std::string_view parameter, std::string_view encoded) {
  std::string value = http::percent_decode(encoded).value_or("");
  if (parameter == "expect") value.erase(std::min(value.rfind('@'), value.size()));
  if (value.empty()) return false;
  bool found = false;
  const Filter filter = parameter == "type" ? Filter{.types = {value}} : Filter{.stream = value};
  for_each_record(log, {.filter = filter, .limit = 1}, [&](const Record& /*record*/) { found = true; });
  return found;
}

void check_target(Log& log, std::string_view target) {
  const std::size_t query = target.find('?');
  if (target.find('+', query) == std::string_view::npos) return;
  for (const std::string_view parameter : split(target.substr(query + 1), '&')) {
    const std::string_view name = parameter.substr(0, parameter.find('='));
    const bool names_records = name == "stream" || name == "type" || name == "expect";
    if (!names_records || parameter.find('+') == std::string_view::npos) continue;
    const std::string_view typed = parameter.substr(name.size() + 1);
    std::string spaced(typed);
    std::ranges::replace(spaced, '+', ' ');
    if (has_match(log, name, spaced) || !has_match(log, name, typed)) continue;
    throw Error(
        Code::kInvalid,
        fmt::format("the + in {} is read as a space, but the log has that name only with the +", name),
        "In a query, write + as %2B and a space as %20.");
  }
}

}  // namespace

void refuse_lost_plus(http::Router& router, const Backend& backend) {
  router.add_screen([&](const http::Request& request) { check_target(backend.store.log(), request.target); });
}

}  // namespace donelog
