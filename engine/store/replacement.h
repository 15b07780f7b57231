#pragma once

// Putting stubs and remnants in the place of records, and getting the old bytes off the disk.

#include <map>
#include <string>
#include <vector>

#include "engine/proof/redaction.h"
#include "engine/store/database.h"

namespace donelog::store {

using Replacements = std::map<Position, std::string>;

// Where else the old bytes may be.
struct Traces {
  bool in_cursors = false;  // An error that a cursor has kept may quote a record.
  bool in_index = false;    // As tags.
};

// Adds the new lines, and a note that the old ones are to be purged.
void replace_lines(const Database& database, Writes& writes, const Replacements& lines, Traces traces);

// For each block in which `lines` has a remnant, the voucher for all that it will then have.
std::vector<Voucher> vouchers_for_remnants(const Database& database, const Replacements& lines,
                                           Position head);

// Whether some lines that have been replaced are still to be purged.
bool awaits_purge(const Database& database);
// Purges them. The rest is as for `Database::purge`.
bool purge_replaced(Database& database, bool is_alone);

}  // namespace donelog::store
