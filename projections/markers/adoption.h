#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/base/error.h"
#include "projections/markers/intake.h"

namespace donelog {

struct Adoption {
  std::uint64_t tasks = 0;             // That the folder has files for.
  std::uint64_t added = 0;             // Files and ledger rows that had not been read before.
  std::vector<std::string> unhandled;  // Those of the tasks that need the collector, by name.
  // Files that do not say how a task ended: unknown names, unknown states, and files that cannot be trusted.
  std::vector<std::string> unknown;
  std::optional<Error> warning;  // Of broken rows in the ledger. It is no part of the JSON.
};
BOOST_DESCRIBE_STRUCT(Adoption, (), (tasks, added, unhandled, unknown))

// Reads the whole folder as history, whatever `adopt_before` says. Throws as `Folder::list` and `Tasks` do.
Adoption adopt_folder(Intake intake);

}  // namespace donelog
