#pragma once

#include <string>

namespace donelog::cli {

// donelog(1), in roff, from the commands' declarations.
std::string manual_page();

}  // namespace donelog::cli
