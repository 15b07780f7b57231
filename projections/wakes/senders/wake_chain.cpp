#include "projections/wakes/senders/wake_chain.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "engine/base/text.h"

namespace donelog {

Variable chain_variable(std::uint32_t chain) {
  return {kChainVariable, fmt::format("{}:{}", chain + 1, getsid(0))};
}

std::uint32_t own_chain() {
  const char* value = std::getenv(kChainVariable);
  const auto parts = split(value != nullptr ? value : "", ':');
  if (parts.size() != 2) return 0;
  std::error_code ignored;
  const bool reads_wake = std::filesystem::read_symlink("/proc/self/fd/0", ignored) == kChildInputLink;
  if (!reads_wake && parts[1] != std::to_string(getsid(0))) return 0;
  return static_cast<std::uint32_t>(parse_number(parts[0]).value_or(0));
}

}  // namespace donelog
