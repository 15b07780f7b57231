#pragma once

#include <string>
#include <string_view>

namespace donelog {

// The same bytes for texts that differ only in letter case or Unicode normal form, as Korean from macOS does.
std::string search_form(std::string_view text);

}  // namespace donelog
