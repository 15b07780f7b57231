#pragma once

// Making a store from what is left of another. Each of these builds in `directory`, which holds no store.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/progress.h"
#include "engine/log/gap.h"
#include "engine/log/record.h"
#include "engine/proof/redaction.h"
#include "engine/store/options.h"

namespace donelog {

struct Recovered {
  Position head{};
  std::optional<Position> acknowledged;  // The head that the old store had, if that is known.
  std::string fault;                     // The damage that was met, if any.
  Redaction unvouched;                   // The stubs and remnants whose events were lost.
  std::vector<Gap> gaps;
  std::uint64_t filled = 0;  // Records that came from another copy.
};

// Gives lines to its argument. It may be called more than once.
using LineSource = std::function<void(const std::function<void(std::string_view line)>&)>;

struct Salvage {
  std::vector<LineSource> copies;  // Of the same log, to fill gaps from. Each line is a record, in any order.
  Progress progress = no_progress;
};

// From an export. The store keeps the id of the one that wrote events under its own source, if just one did.
// At a line that is not the next record it throws kDamaged, unless it is to `salvage` the others.
Recovered build_from_lines(const LineSource& lines, const std::string& directory,
                           const std::optional<Salvage>& salvage, const StoreOptions& options = {});

// From each record of a damaged store that verifies, and from its cursors if all of those can be read.
// Projections are left to be derived again. It changes nothing in `damaged`.
Recovered build_from_damaged(const std::string& damaged, const std::string& directory,
                             const Salvage& salvage = {}, const StoreOptions& options = {});

// Copies to fill gaps from. Each passes over what is damaged in it.
LineSource sound_lines_of_store(const std::string& directory);
LineSource sound_lines_of_export(LineSource lines);
LineSource sound_lines_of_archive(std::vector<std::string> files);

// Empties the staging folder of `directory`, and returns its path. Build a store there, and close it.
std::string prepare_staging(const std::string& directory);
// Makes the staged store the store of `directory`. After a crash it is there whole, or not at all.
void publish_staged(const std::string& directory, const StoreOptions& options = {});

}  // namespace donelog
