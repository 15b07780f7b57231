#include "cli/client/pickup/watching.h"

#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"

namespace donelog::cli {

std::unique_ptr<MarkerFeed> marker_feed_of(Invocation& call, const Clock& clock, VerdictSink sink,
                                           std::function<void(const Error&)> on_trouble) {
  const auto path = call.path("watch");
  if (!path) return nullptr;
  WatchSettings settings{.store = call.store(),
                         .folder = folder_of(call, *path),
                         .settle = *call.duration("settle"),
                         .proof = call.text("proof").value_or(""),
                         .proof_timeout = *call.duration("timeout"),
                         .once = call.is_on("once"),
                         .dry_run = call.is_on("dry-run")};
  // An empty command exits 0, which would pass every result.
  if (call.text("proof") && trim(settings.proof).empty()) {
    throw Error(Code::kInvalid, "the proof command is empty", "Give --proof a command, or leave it out.");
  }
  if (!settings.dry_run || store_exists(call.store())) {
    settings.head = [&owner = call.owner(IfMissing::kCreate)] { return ask(owner, kSummaryRoute, {}).head; };
  }
  return std::make_unique<MarkerFeed>(std::move(settings), ingester_of(call), clock, std::move(sink),
                                      std::move(on_trouble));
}

}  // namespace donelog::cli
