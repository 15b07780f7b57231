#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/render/progress.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/maintenance_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  const BackupRequest request{absolute_path(call.arguments()[0])};
  if (!is_utf8(request.directory))
    throw Error(Code::kInvalid, "the backup's path is not UTF-8", "Choose another name.");
  const BackedUp backup = [&] {
    StageBars bars(call.out(), "records");
    return await_long_work(call.owner(IfMissing::kRefuse), kBackupRoute, request, std::ref(bars));
  }();
  call.out().line(call.out().json()
                      ? json::encode(backup)
                      : fmt::format("Copied {} to {}, and verified the copy.", counted(backup.size, "record"),
                                    printable(request.directory)));
  return Exit::kOk;
}

const Command kCommand{
    .name = "backup",
    .group = Group::kCare,
    .summary = "Copy the store while it is in use, and verify the copy",
    .description =
        "The copy has every record that was acknowledged before the command began, the cursors, the signing "
        "key and "
        "donelog.conf. It shares no file with the store. Commands can read it with --store, and record "
        "nothing in it.",
    .arguments = {{"DIR", "A new or empty folder"}},
    .json = "`directory`, and `size`, the number of records.",
    .examples = {{"Take one", "donelog backup backups/monday"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
