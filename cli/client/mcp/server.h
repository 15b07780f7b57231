#pragma once

#include <string>
#include <vector>

namespace donelog::cli {

// Answers JSON-RPC messages, one to a line, from stdin on stdout. It returns once stdin has ended and each
// call has been answered. Calls run side by side, so that a `wait` holds up nothing.
void serve_mcp(const std::vector<std::string>& store_flags);

}  // namespace donelog::cli
