#include "cli/client/pickup/watching.h"

#include "engine/base/text.h"

namespace donelog::cli {

std::unique_ptr<MarkerFeed> watcher_of(Invocation& call, const Clock& clock, VerdictSink sink,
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
  Tasks* const tasks =
      !settings.dry_run || store_exists(call.store()) ? &call.tasks(IfMissing::kCreate) : nullptr;
  return std::make_unique<MarkerFeed>(std::move(settings), tasks, clock, std::move(sink),
                                      std::move(on_trouble));
}

}  // namespace donelog::cli
