// A query reads + as a space. A filter or a guard that meant the + would match nothing, in silence.

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "cli/owner/handlers/handlers.h"
#include "engine/base/text.h"
#include "engine/http/target.h"
#include "engine/store/store.h"

namespace donelog {
namespace {

constexpr auto kNamesRecords =
    std::to_array<std::string_view>({"stream", "stream_prefix", "type", "tag", "expect"});

bool has_match(Log& log, std::string_view parameter, std::string_view encoded) {
  std::string value = http::percent_decode(encoded).value_or("");
  if (parameter == "expect") value.erase(std::min(value.rfind('@'), value.size()));
  if (value.empty()) return false;
  Filter filter;
  if (parameter == "type" || parameter == "tag") {
    (parameter == "type" ? filter.types : filter.tags).push_back(value);
  } else {
    (parameter == "stream_prefix" ? filter.stream_prefix : filter.stream) = value;
  }
  bool found = false;
  for_each_record(log, {.filter = filter, .limit = 1, .archive = ArchiveUse::kNone},
                  [&](const Record& /*record*/) { found = true; });
  return found;
}

void check_target(Log& log, std::string_view target) {
  const std::size_t query = target.find('?');
  if (target.find('+', query) == std::string_view::npos) return;
  for (const std::string_view parameter : split(target.substr(query + 1), '&')) {
    const std::string_view name = parameter.substr(0, parameter.find('='));
    const bool names_records = std::ranges::count(kNamesRecords, name) > 0;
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
