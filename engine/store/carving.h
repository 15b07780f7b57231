#pragma once

// Finding records in the bytes of RocksDB's files, with no help from their indexes, footers or framing, any
// of which may be what is damaged. A line counts only if it matches its fingerprint.

#include <functional>
#include <string_view>

namespace donelog::store {

using LineVisitor = std::function<void(std::string_view line)>;

void carve_table(std::string_view bytes, const LineVisitor& visit);
void carve_log(std::string_view bytes, const LineVisitor& visit);

}  // namespace donelog::store
