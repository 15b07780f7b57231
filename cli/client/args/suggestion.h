#pragma once

#include <span>
#include <string>
#include <string_view>

namespace donelog::cli {

// "Did you mean NAME? " for the one of `names` that `typed` is nearest to. Empty if none is near.
std::string did_you_mean(std::string_view typed, std::span<const std::string> names);

}  // namespace donelog::cli
