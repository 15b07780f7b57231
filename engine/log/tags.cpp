#include "engine/log/tags.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/unicode.h"
#include "engine/log/event.h"

namespace donelog {
namespace {

bool is_link(std::string_view attribute) {
  return attribute == "correlationid" || attribute == "causationid";
}

std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";  // A stored event may have any of them.
  std::vector<std::string_view> words;
  for (std::size_t end = 0, start = 0;
       (start = text.find_first_not_of(kBlanks, end)) != std::string_view::npos;) {
    end = std::min(text.find_first_of(kBlanks, start), text.size());
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

}  // namespace

void add_tags(std::string_view attribute, json::View value, std::vector<std::string>& tags) {
  if (attribute != "tags" && !is_link(attribute)) return;
  const json::Kind kind = value.kind();
  const std::string text = kind == json::Kind::kNumber || kind == json::Kind::kBoolean
                               ? std::string(value.text())
                               : value.string();
  const auto add = [&](std::string tag) {
    if (tag.size() <= kMaxTagBytes && !has_control(tag)) tags.push_back(std::move(tag));
  };
  if (attribute == "tags") {
    for (const std::string_view word : words_of(text)) add(std::string(word));
  } else if (!text.empty()) {
    add(fmt::format("{}:{}", attribute, text));
  }
  std::ranges::sort(tags);
  tags.erase(std::ranges::unique(tags).begin(), tags.end());
}

std::vector<std::string> tags_of(json::View event) {
  std::vector<std::string> tags;
  for (json::Items member(event); member.next();) add_tags(member.name(), member.value(), tags);
  return tags;
}

void check_tag(std::string_view tag) {
  static_assert(kMaxTagBytes == kMaxNameBytes);
  check_name("tag", tag);
  if (tag.find(' ') == std::string_view::npos || is_link(tag.substr(0, tag.find(':')))) return;
  throw Error(Code::kInvalid, fmt::format("the tag {} holds a space", in_quotes(tag)),
              "A tag is one word. Give several one by one.");
}

void check_new_tags(std::string_view words) {
  const std::vector<std::string_view> tags = words_of(words);
  if (tags.size() > kMaxTags) {
    throw Error(Code::kInvalid,
                fmt::format("the event has {} tags, over the limit of {}", tags.size(), kMaxTags),
                "Tag it with what you will query by, and put the rest in its data.");
  }
  std::ranges::for_each(tags, check_tag);
}

}  // namespace donelog
