#pragma once

#include <string>
#include <string_view>

namespace donelog::cli {

// Whether there is a person to ask.
bool can_ask();

// Each asks on stderr, and reads a line of stdin. At the end of input, a question is declined.
bool ask_whether(std::string_view question, bool if_blank);
// What is typed is not shown.
std::string ask_for_secret(std::string_view question);

}  // namespace donelog::cli
