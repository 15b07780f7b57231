#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/terminal/document.h"

namespace donelog::cli {

// The result of `tools/list`.
Document list_tools();

// The result of `tools/call`, or nothing if there is no such tool. Each tool runs the command of its name,
// with `store_flags`, so all of that command's rules hold. Any thread may call it.
std::optional<Document> call_tool(const std::string& name, const Document& arguments,
                                  const std::vector<std::string>& store_flags);

}  // namespace donelog::cli
