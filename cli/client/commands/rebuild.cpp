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
  const std::string reply = [&] {
    StageBars bars(call.out(), "records");
    return await_long_work(call.connection(IfMissing::kRefuse), {.method = "POST", .target = "/v1/rebuild"},
                           std::ref(bars));
  }();
  const std::uint64_t size = json::decode<Rebuilt>(json::View(reply)).size;
  call.out().line(call.out().json()
                      ? reply
                      : fmt::format("Rebuilt the indexes and projections from {}.", counted(size, "record")));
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
