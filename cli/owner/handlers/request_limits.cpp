#include "cli/owner/handlers/request_limits.h"

#include <set>

#include <fmt/core.h>

#include "engine/base/unicode.h"
#include "engine/http/message.h"
#include "engine/log/event.h"

namespace donelog {
namespace {

constexpr std::size_t kMaxItems = 10'000;
// No request has a list deeper than this, and a deeper walk would read the same bytes at each level.
constexpr int kLevels = 2;

void check_members(json::View object, int levels) {
  if (levels == 0 || object.kind() != json::Kind::kObject) return;
  std::set<std::string> names;
  for (json::Items member(object); member.next();) {
    if (!names.emplace(member.name()).second) {
      throw Error(Code::kInvalid, fmt::format("the field {} is given twice", in_quotes(member.name())));
    }
    const json::View value = member.value();
    const bool is_data = member.name() == "data";
    // An escape makes a text longer on the wire.
    if (value.text().size() > kMaxEventBytes && (is_data || value.string().size() > kMaxEventBytes)) {
      throw Error(Code::kInvalid,
                  fmt::format("{} is over an event's limit of 1 MiB", in_quotes(member.name())),
                  "Keep a large payload in a file, and record the file's path.");
    }
    if (is_data) continue;
    if (value.kind() == json::Kind::kArray) check_length(value, in_quotes(member.name()));
    check_members(value, levels - 1);
  }
}

}  // namespace

void check_length(json::View array, std::string_view what) {
  std::size_t count = 0;
  for (json::Items item(array); item.next();) {
    if (++count <= kMaxItems) continue;
    throw http::Refusal(413, fmt::format("{} is over the limit of {} items", what, kMaxItems),
                        "Send it in smaller parts.");
  }
}

std::string checked_body(std::string_view body, std::size_t envelope) {
  std::string text = json::compact(body, envelope);
  check_members(json::View(text), kLevels);
  return text;
}

}  // namespace donelog
