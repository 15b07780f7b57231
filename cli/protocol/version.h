#pragma once

#include <string_view>

namespace donelog {

// Such as 0.1.0.
std::string_view program_version();

// Whether version `a` comes after `b`. Text that is no version comes after nothing.
bool is_newer(std::string_view a, std::string_view b);

}  // namespace donelog
