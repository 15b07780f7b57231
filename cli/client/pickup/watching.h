#pragma once

#include <functional>
#include <memory>

#include "cli/client/args/folder_flags.h"
#include "projections/markers/marker_feed.h"

namespace donelog::cli {

// The reader of marker files that pickup's flags ask for, or null without --watch. `clock` must outlive it.
std::unique_ptr<MarkerFeed> marker_feed_of(Invocation& call, const Clock& clock, VerdictSink sink,
                                           std::function<void(const Error&)> on_trouble);

}  // namespace donelog::cli
