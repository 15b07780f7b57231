#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "tests/simulation/machine.h"

namespace donelog::simulation {

// An environment whose files are on the machine's disk, and fail as the machine says.
std::unique_ptr<rocksdb::Env> env_with_files_of(Machine& machine);

// The path of a file in `folder` that holds one of `texts`, plainly or in a compressed table or file of the
// archive.
std::optional<std::string> file_holding(Machine& machine, const std::string& folder,
                                        const std::set<std::string>& texts);

}  // namespace donelog::simulation
