#include <algorithm>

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

std::string in_megabytes(std::uint64_t bytes) {
  return fmt::format("{:.1f} MB", static_cast<double>(bytes) / 1e6);
}

void describe_kept(Output& out, const std::vector<Kept>& kept, std::string_view format) {
  constexpr std::size_t kNamed = 10;
  for (const Kept& each : std::span(kept).first(std::min(kept.size(), kNamed)))
    out.line(fmt::format(fmt::runtime(format), each.records, printable(each.name)));
  if (kept.size() > kNamed) out.line("  and more, which --json lists");
}

void describe(Output& out, const ArchiveRequest& request, const ArchiveReply& reply) {
  const std::string directory = printable(request.directory);
  if (!request.older_than) {
    out.line(fmt::format("Reads {} for archived records in {}.", request.dry_run ? "would look" : "now look",
                         directory));
    return out.note("Nothing was archived. For that, say what is old: --older-than 30d");
  }
  if (request.dry_run) {
    out.line(fmt::format("Would archive {} to {}.", counted(reply.records, "record"), directory));
  } else {
    out.line(fmt::format("Archived {} to {}, in {} of {}.", counted(reply.records, "record"), directory,
                         counted(reply.files, "file"), in_megabytes(reply.bytes)));
    out.line(fmt::format("The store holds {}, and held {}. It keeps each record's id, stream, type and tags.",
                         in_megabytes(reply.store_bytes), in_megabytes(reply.store_bytes_before)));
  }
  if (reply.kept > 0)
    out.line(fmt::format("Still needed, and so kept: {}.", counted(reply.kept, "old record")));
  describe_kept(out, reply.tasks, "  {} of the task {}, which is running or open");
  describe_kept(out, reply.cursors, "  {} that the cursor {} has yet to handle, or has parked");
}

Exit run(Invocation& call) {
  const std::optional<std::string> directory =
      call.arguments().empty() ? call.path("directory") : absolute_path(call.arguments()[0]);
  if (!directory)
    throw Error(Code::kInvalid, "archive needs a folder",
                "For example: donelog archive --older-than 30d ~/donelog-archive");
  if (!is_utf8(*directory))
    throw Error(Code::kInvalid, "the archive's path is not UTF-8", "Choose another name.");
  const ArchiveRequest request{*directory, call.duration("older-than"), call.is_on("dry-run")};
  const ArchiveReply reply = [&] {
    StageBars bars(call.out(), "records");
    return await_long_work(call.owner(IfMissing::kRefuse), kArchiveRoute, request, std::ref(bars));
  }();
  call.out().json() ? call.out().line(json::encode(reply)) : describe(call.out(), request, reply);
  return Exit::kOk;
}

const Command kCommand{
    .name = "archive",
    .group = Group::kCare,
    .summary = "Move old records out of the store, into compressed files",
    .description =
        "The files are JSON Lines for `zstd` and `jq`. Nothing leaves the store before its file is synced "
        "and read back, and writers go on. The records of tasks that are running or open stay, as do those "
        "that a cursor has yet to handle or has parked.\n\n"
        "Reads reach into the archive while it is there, and say what is missing once it is gone. With no "
        "--older-than, the store only learns where its archive has moved to.\n\n"
        "If donelog.conf has both `older-than` and `directory` under [archive], the owner does this once a "
        "day.",
    .arguments = {{"DIR", "The archive's folder, outside the store", Arity::kOptional}},
    .flags = {{.name = "older-than",
               .value = "DURATION",
               .help = "Archive what was recorded so long ago, such as 30d",
               .setting = true},
              {.name = "directory", .value = "DIR", .help = "The folder, if none is named", .setting = true},
              {.name = "dry-run", .help = "Only say what would go, and what would stay"}},
    .json =
        "how many `records` went, in how many `files` and `bytes`; how many were `kept`, and for which "
        "`tasks` and `cursors`; and `store_bytes_before` and `store_bytes`.",
    .examples = {{"See what would go", "donelog archive --older-than 30d --dry-run archive"},
                 {"Keep a month in the store", "donelog archive --older-than 30d archive"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
