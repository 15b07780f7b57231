#include "cli/client/args/folder_flags.h"

#include <fcntl.h>

#include <fmt/core.h>

#include "cli/protocol/task_routes.h"
#include "projections/markers/rules.h"

namespace donelog::cli {
namespace {

std::string without_last_slash(std::string path) {
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

}  // namespace

Suffixes suffixes_of(const Invocation& call) {
  Suffixes suffixes;
  call.parsed("suffix", [&](const std::string& text) {
    suffixes.set(text);
    return true;
  });
  return suffixes;
}

Folder folder_of(const Invocation& call, const std::string& path) {
  Folder folder{.path = without_last_slash(path), .suffixes = suffixes_of(call)};
  const auto place = [&](std::string_view flag, std::string_view usual) {
    const auto given = call.path(flag);
    return given ? without_last_slash(*given) : fmt::format("{}/{}", folder.path, usual);
  };
  folder.ledger = place("ledger", kLedgerName);
  folder.processed = place("processed", kProcessedName);
  return folder;
}

std::string folder_argument(const Invocation& call) {
  std::string path = without_last_slash(absolute_path(call.arguments().front()));
  if (!Fd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))) {
    throw system_error("cannot open " + path, Code::kNotFound,
                       "Name the folder that holds the marker files.");
  }
  return path;
}

Ingester ingester_of(Invocation& call) {
  if (call.is_on("dry-run") && !store_exists(call.store()))
    return [](const Ingest& request) { return preview_files(request.files); };
  return [&owner = call.owner(IfMissing::kCreate)](const Ingest& request) {
    // Checked here, since encoding would mend an id that is not UTF-8, and so name another task.
    for (const FileReport& file : request.files) check_task_id(file.task);
    return ask(owner, kIngestRoute, request);
  };
}

}  // namespace donelog::cli
