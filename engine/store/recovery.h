#pragma once

// Making a store from what is left of another. Each of these builds in `directory`, which holds no store.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/progress.h"
#include "engine/log/record.h"
#include "engine/proof/redaction.h"
#include "engine/store/options.h"

namespace donelog {

struct Recovered {
  Position head{};
  std::optional<Position> acknowledged;  // The head that the old store had, if that is known.
  std::string fault;                     // What ended the records early, if anything.
  std::vector<StubDigest> unvouched;     // Stubs whose redaction event was lost.
};

// Gives each line of an export, in order, to its argument. It may be called more than once.
using LineSource = std::function<void(const std::function<void(std::string_view line)>&)>;

// From an export. The store keeps the id of the one that wrote events under its own source, if just one did.
// At a line that is not the next record it throws kDamaged, or with `salvage` stops there.
Recovered build_from_lines(const LineSource& lines, const std::string& directory, bool salvage,
                           const StoreOptions& options = {});

// From the records of a damaged store, up to the first that does not verify, and from its state if all of
// that can be read. Projections are left to be derived again. It changes nothing in `damaged`.
Recovered build_from_damaged(const std::string& damaged, const std::string& directory,
                             const Progress& progress, const StoreOptions& options = {});

// Empties the staging folder of `directory`, and returns its path. Build a store there, and close it.
std::string prepare_staging(const std::string& directory);
// Makes the staged store the store of `directory`. After a crash it is there whole, or not at all.
void publish_staged(const std::string& directory, const StoreOptions& options = {});

}  // namespace donelog
