#include "cli/client/agents/json_text.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace donelog::cli {

JsonText::JsonText(std::string text) : text_(std::move(text)) {
  if (trim(without_bom(text_)).empty()) text_ += "{}\n";
  compact_ = json::compact(text_);
  if (root().kind() != json::Kind::kObject) throw Error(Code::kInvalid, "it is no JSON object");
}

std::size_t JsonText::place_of(const char* byte) const {
  std::size_t place = 0;
  for (const char* at = compact_.data();; ++at, ++place) {
    place = text_.find(*at, place);
    if (at == byte) return place;
  }
}

void JsonText::replace(std::size_t from, std::size_t to, const std::string& with) {
  compact_ = json::compact(text_.replace(from, to - from, with));
}

void JsonText::append(json::View container, std::string_view item) {
  const std::string_view whole = container.text();
  const std::size_t open = place_of(&whole.front());
  const std::size_t line = text_.rfind('\n', open) + 1;
  const std::string margin = (text_.find("\r\n") != std::string::npos ? "\r\n" : "\n") +
                             text_.substr(line, text_.find_first_not_of(" \t", line) - line);
  if (whole.size() == 2)
    return replace(open + 1, place_of(&whole.back()), fmt::format("{0}  {1}{0}", margin, item));
  // It is spaced as the first item is.
  const std::string spacing = text_.substr(open + 1, place_of(whole.data() + 1) - open - 1);
  const std::size_t end = place_of(&whole.back() - 1) + 1;
  replace(end, end, fmt::format(",{}{}", spacing, item));
}

void JsonText::remove(json::View container, json::View value) {
  const std::string_view whole = container.text();
  const char* last = &value.text().back();
  const char* before = nullptr;  // The last byte of the item before it.
  for (json::Items item(container); item.next() && &item.value().text().back() != last;)
    before = &item.value().text().back();
  if (before != nullptr) return replace(place_of(before) + 1, place_of(last) + 1, "");
  if (last[1] == ',') return replace(place_of(whole.data() + 1), place_of(last + 2), "");
  replace(place_of(&whole.front()) + 1, place_of(&whole.back()), "");
}

json::View member_of(json::View object, std::string_view name) {
  json::View found;
  for (json::Items member(object); member.next();) {
    if (member.name() == name) found = member.value();
  }
  return found;
}

}  // namespace donelog::cli
