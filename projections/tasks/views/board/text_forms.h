#pragma once

#include <string>
#include <string_view>

namespace donelog {

// A program's output as a person would read it: in lines, and without a terminal's colour codes. Any other
// control or direction mark is spelled as an escape.
std::string readable_form(std::string_view text);

// The same bytes for texts that differ only in colour codes, letter case or Unicode normal form, as Korean
// from macOS does.
std::string search_form(std::string_view text);

}  // namespace donelog
