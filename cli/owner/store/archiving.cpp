#include "cli/owner/store/archiving.h"

#include <algorithm>
#include <filesystem>

#include "cli/owner/store/copies.h"
#include "engine/log/moment.h"

namespace donelog {
namespace {

namespace fs = std::filesystem;

std::uint64_t bytes_of_store(const std::string& directory) {
  std::uint64_t bytes = 0;
  std::error_code gone;
  for (const fs::directory_entry& file : fs::directory_iterator(directory + "/db", gone)) {
    const std::uintmax_t size = file.file_size(gone);
    if (!gone) bytes += size;
  }
  return bytes;
}

std::vector<Kept> largest(std::vector<Kept> kept, std::uint64_t& total) {
  for (const Kept& each : kept) total += each.records;
  std::ranges::stable_sort(kept, std::greater(), &Kept::records);
  kept.resize(std::min(kept.size(), kMostListed));
  return kept;
}

}  // namespace

ArchiveReply archive_old(Store& store, const std::string& directory, TaskService& tasks, Cursors& cursors,
                         const ArchiveRequest& request, const Progress& progress) {
  if (!request.directory.starts_with('/'))
    throw Error(Code::kInvalid, "the archive's directory must be an absolute path");
  refuse_inside(request.directory, directory);
  if (!request.older_than && !fs::is_directory(request.directory)) {
    throw Error(Code::kInvalid, "there is no archive at " + request.directory,
                "To make one, say what is old: --older-than 30d");
  }
  if (!request.dry_run) {
    store.log().await_writable();
    make_private_directory(request.directory);
  }
  Retention retention(tasks, cursors);
  const ArchiveJob job{
      (fs::path(request.directory) / "").lexically_normal().parent_path(),
      request.older_than ? moment_at(store.log(), tasks.now() - *request.older_than).position : Position{},
      request.dry_run, [&](const Record& record) { return retention.choose(record); }};
  ArchiveReply reply{.store_bytes_before = bytes_of_store(directory)};
  const Archived archived = store.archive(job, progress);
  if (!request.dry_run) store.settle_archive();
  std::tie(reply.records, reply.files, reply.bytes) =
      std::tie(archived.records, archived.files, archived.bytes);
  reply.tasks = largest(retention.kept_for_tasks(), reply.kept);
  reply.cursors = largest(retention.kept_for_cursors(), reply.kept);
  reply.store_bytes = bytes_of_store(directory);
  return reply;
}

}  // namespace donelog
