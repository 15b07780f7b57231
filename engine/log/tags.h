#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/json/json.h"

namespace donelog {

inline constexpr std::size_t kMaxTags = 256;
inline constexpr std::size_t kMaxTagBytes = 512;

// Adds the tags that one attribute gives its event: the words of `tags`, or `correlationid:VALUE` or
// `causationid:VALUE`. They stay sorted, each once. One that no query could name is left out.
void add_tags(std::string_view attribute, json::View value, std::vector<std::string>& tags);

std::vector<std::string> tags_of(json::View event);

// Throws kInvalid unless an event can have this tag.
void check_tag(std::string_view tag);

// Throws kInvalid if the `tags` attribute of a new event is over a limit.
void check_new_tags(std::string_view words);

}  // namespace donelog
