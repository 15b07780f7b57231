#include "cli/client/attempts/saved_for_server.h"

#include <filesystem>

#include <fmt/core.h>

#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "projections/tasks/unrecorded.h"

namespace donelog::cli {
namespace {

namespace fs = std::filesystem;

// An ending that was saved under a mistyped URL would otherwise wait for ever, unseen.
void warn_of_other_urls(Invocation& call) {
  std::error_code failure;
  for (fs::directory_iterator entry(fs::path(call.store()).parent_path(), failure), end;
       !failure && entry != end; entry.increment(failure)) {
    if (entry->path() == call.store() || count_unrecorded(entry->path()).waiting == 0) continue;
    const std::string from = unrecorded_folder(entry->path());
    const std::string to = unrecorded_folder(call.store());
    call.out().warn(Error(Code::kUnavailable, fmt::format("endings in {} wait for another DONELOG_URL", from),
                          fmt::format("If they were meant for this one: mkdir -p {0} && mv {1}/* {0}",
                                      shell_word(to), shell_word(from))));
  }
}

}  // namespace

std::uint64_t deliver_saved(Invocation& call, Connection& server) {
  return deliver_unrecorded(call.store(), call.out().secrets(), [&](const SavedRequest& saved) {
    if (const auto* finish = std::get_if<Finish>(&saved)) ask(server, kFinishRoute, *finish);
    if (const auto* exited = std::get_if<Exited>(&saved)) ask(server, kExitRoute, *exited);
    if (const auto* observe = std::get_if<Observe>(&saved)) ask(server, kObserveRoute, *observe);
  });
}

void catch_up_on_saved(Invocation& call) {
  const std::string folder = unrecorded_folder(call.store());
  try {
    if (const std::uint64_t delivered = deliver_saved(call, *call.connect(IfMissing::kRefuse, 3s)))
      call.out().note(fmt::format("Delivered {} that had been saved here.", counted(delivered, "request")));
    warn_of_other_urls(call);
    const UnrecordedCount left = count_unrecorded(call.store());
    if (left.waiting > 0)
      throw Error(Code::kForbidden, "they are for another token",
                  "Any command with that token delivers them.");
    if (left.refused > 0) {
      call.out().warn(Error(Code::kInvalid,
                            fmt::format("the server refused {} in {}", counted(left.refused, "saved ending"),
                                        refused_folder(call.store())),
                            "Each has a .why beside it. Record them with `finish`, and remove the files."));
    }
  } catch (const Error& error) {
    call.out().warn(
        error.with_message(fmt::format("endings in {} are not yet in the log: {}", folder, error.what())));
  }
}

}  // namespace donelog::cli
