#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace donelog {

bool is_utf8(std::string_view text);
// Whether `text` holds a control character (Unicode's Cc).
bool has_control(std::string_view text);
// Whether `text` holds a space or a line separator of any script (Unicode's Z).
bool has_space(std::string_view text);

// `text` with U+FFFD in place of each sequence that is not UTF-8.
std::string repair_utf8(std::string_view text);

// `text` as one inert line: controls, line separators and direction marks are spelled as escapes.
std::string printable(std::string_view text);

// The columns that `text` fills on a terminal.
std::size_t display_width(std::string_view text);

// At most `characters` code points of `text`, the last of them an ellipsis if any were dropped.
std::string shorten(std::string_view text, std::size_t characters);

// A user's text for a message: printable, shortened and in double quotes.
std::string in_quotes(std::string_view text, std::size_t characters = 80);

// The length of UTF-8 text as JavaScript counts it.
std::size_t utf16_units(std::string_view text);

}  // namespace donelog
