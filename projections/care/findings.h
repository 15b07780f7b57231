#pragma once

// What the owner's routine work has found, and how far it has come. It is a file beside the database, since
// it must be readable when that is not.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <boost/describe/class.hpp>

#include "engine/base/time.h"

namespace donelog {

inline constexpr std::string_view kFindingsFile = "donelog.care";

struct Findings {
  std::uint64_t table = 0;      // The last that this round has checked.
  std::optional<Time> checked;  // When a round last ended.
  std::string damage;
  std::uint64_t damaged_table = 0;
  std::string check_fault;       // Why the round cannot go on.
  std::optional<Time> archived;  // When the routine archiving last ended.
  std::string archive_fault;
};
BOOST_DESCRIBE_STRUCT(Findings, (),
                      (table, checked, damage, damaged_table, check_fault, archived, archive_fault))

// Neither throws: a file that cannot be read says nothing, and one that cannot be written is tried again.
Findings read_findings(const std::string& store);
void write_findings(const std::string& store, const Findings& findings);

}  // namespace donelog
