#pragma once

// Passes over all of a store's records, up to its head at the time of the call.

#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/store/archive.h"
#include "engine/store/contents.h"
#include "engine/store/store.h"

namespace donelog::store {

// `hash` takes each line and returns its leaf hash. Throws kDamaged if that is not the one that was written.
void each_checked_line(const Contents& contents, std::string_view stage, const Progress& progress,
                       const std::function<Hash(std::string_view line)>& hash);

Verified verify(const Contents& contents, ArchiveReader& archive, const Progress& progress);

// The stored levels of the tree, from the records.
std::vector<std::pair<Subtree, Hash>> hash_records(const Contents& contents, const Progress& progress);

}  // namespace donelog::store
