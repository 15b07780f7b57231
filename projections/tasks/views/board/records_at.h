#pragma once

#include <functional>
#include <span>

#include "engine/log/log.h"

namespace donelog {

// Visits the records at these positions, which are in order. Neighbours share a read. An archived record
// comes as its remnant.
void for_each_record_at(Log& log, std::span<const Position> positions,
                        const std::function<void(const Record&)>& visit);

}  // namespace donelog
