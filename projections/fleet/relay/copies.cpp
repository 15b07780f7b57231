#include "projections/fleet/relay/copies.h"

#include <fmt/core.h>

#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "projections/tasks/model/fact.h"

namespace donelog::relay {
namespace {

constexpr std::string_view kAbridged = "relayabridged";
constexpr std::size_t kShortCharacters = 200;

void cut(std::string& text) {
  text = shorten(text, kShortCharacters);
}

}  // namespace

std::string request_of(std::string_view source, std::string_view id) {
  if (!source.starts_with(kOwnSourcePrefix)) return {};
  return fmt::format("{} {}", source, id.substr(0, id.rfind('.')));
}

bool stays_home(std::string_view type) {
  return type.starts_with("donelog.");
}

bool is_abridged(json::View event) {
  return event[kAbridged].kind() != json::Kind::kAbsent;
}

std::string as_abridged(std::string_view event) {
  if (is_abridged(json::View(event))) return std::string(event);
  return json::Object().add_all(json::View(event)).add(kAbridged, true).text();
}

std::optional<std::string> cut_short(const Record& record) {
  std::optional<Fact> fact = to_fact(record);
  if (!fact) return std::nullopt;
  const Event before = to_event(*fact);
  edit_free_text(*fact, cut);
  if (auto* started = std::get_if<Started>(&fact->change)) {
    cut(started->team);
    cut(started->schedule_id);
  }
  const Event after = to_event(*fact);
  return after.text() == before.text() ? std::nullopt : std::optional(as_abridged(after.text()));
}

Event without_keys(Event event, const Secrets& secrets) {
  if (!event.source().starts_with(kOwnSourcePrefix)) {
    secrets.refuse_in(event);
  } else if (secrets.found_in(event.text())) {
    return Event(as_abridged(secrets.mask_json(event.text())));
  }
  return event;
}

}  // namespace donelog::relay
