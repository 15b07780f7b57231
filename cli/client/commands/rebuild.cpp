#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/render/progress.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/maintenance_routes.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  const Rebuilt rebuilt = [&] {
    StageBars bars(call.out(), "records");
    return await_long_work(call.owner(IfMissing::kRefuse), kRebuildRoute, {}, std::ref(bars));
  }();
  call.out().line(call.out().json() ? json::encode(rebuilt)
                                    : fmt::format("Rebuilt the indexes and projections from {}.",
                                                  counted(rebuilt.size, "record")));
  return Exit::kOk;
}

const Command kCommand{
    .name = "rebuild",
    .group = Group::kCare,
    .summary = "Derive the indexes and projections from the log again",
    .description =
        "It checks the records first, changes none, moves no watcher's cursor and sends nothing again. Other "
        "commands wait while it works. If it is killed, the next command finishes it.",
    .json = "`size`, the number of records.",
    .examples = {{"After `verify` has found an index or a projection wrong", "donelog rebuild"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
