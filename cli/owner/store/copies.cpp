#include "cli/owner/store/copies.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include <fmt/core.h>

#include "cli/owner/store/store_lock.h"
#include "engine/base/on_exit.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/log/own_source.h"
#include "engine/proof/export_lines.h"
#include "engine/proof/store_key.h"
#include "engine/store/archive_file.h"
#include "engine/store/recovery.h"
#include "projections/care/findings.h"
#include "projections/care/place.h"
#include "projections/fleet/relay/local_endpoint.h"
#include "projections/restore/epoch.h"
#include "projections/restore/restored_file.h"
#include "projections/secrets/keys.h"
#include "projections/tasks/views/erasure.h"
#include "projections/wakes/runner/enable_file.h"

namespace donelog {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxSmallFileBytes = 1024 * 1024;

std::string in(const std::string& directory, std::string_view name) {
  return fmt::format("{}/{}", directory, name);
}

void copy_if_there(const std::string& from, const std::string& to, std::string_view name) {
  if (const auto bytes = read_file(in(from, name), kMaxSmallFileBytes))
    replace_file(in(to, name), *bytes, Durability::kSynced);
}

// Returns whether there was one. Throws kDamaged if it is damaged.
bool copy_signing_key(const std::string& from, const std::string& to, const std::string& store_id) {
  for (const std::string_view name : {kSigningKeyFile, kVerifierKeyFile}) fs::remove(in(to, name));
  if (!find_store_key(from, store_id)) return false;
  for (const std::string_view name : {kSigningKeyFile, kVerifierKeyFile}) copy_if_there(from, to, name);
  return true;
}

// A copy that fails leaves no half of a store behind, unless its head file has been moved into place.
auto tidy_staging(const std::string& directory) {
  return OnExit([directory] {
    std::error_code ignored;
    if (!Store::exists(directory)) fs::remove_all(in(directory, kStagingFolder), ignored);
  });
}

LineSource lines_of(const std::string& path, const Progress& progress) {
  return [path, &progress](const std::function<void(std::string_view)>& visit) {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw system_error("cannot read " + path, Code::kInvalid);
    const std::uint64_t total = fs::file_size(path);
    ExportLines lines(visit);
    std::string block(1024 * 1024, '\0');
    std::uint64_t bytes = 0;
    while (const std::size_t size = read_some(file.get(), path, block)) {
      lines.add({block.data(), size});
      bytes += size;
      // Records so far, and as many as the file would hold at that rate.
      progress("Reading the export", lines.count(), lines.count() * (total / 1024 + 1) / (bytes / 1024 + 1));
    }
    lines.finish();
    if (lines.count() == 0) {
      throw Error(Code::kInvalid, path + " holds no records",
                  "An export that failed leaves an empty file. Use another export, or a backup.");
    }
  };
}

LineSource copy_to_fill_from(const std::string& path, const Progress& progress) {
  if (fs::is_regular_file(path))
    return path.ends_with(store::kArchiveSuffix) ? sound_lines_of_archive({path})
                                                 : sound_lines_of_export(lines_of(path, progress));
  if (Store::exists(path)) return sound_lines_of_store(path);
  std::vector<std::string> files;
  std::error_code ignored;
  for (const fs::directory_entry& file : fs::directory_iterator(path, ignored)) {
    if (file.path().string().ends_with(store::kArchiveSuffix)) files.push_back(file.path());
  }
  if (!files.empty()) return sound_lines_of_archive(files);
  throw Error(fs::exists(path) ? Code::kInvalid : Code::kNotFound,
              "there is no backup, export or archive at " + path,
              "Give --fill a folder from `donelog backup` or `donelog archive`, or a file from `donelog log "
              "--json`.");
}

Recovered build(const RestoreRequest& request, const std::string& staging, const Progress& progress) {
  std::optional<Salvage> salvage;
  if (request.salvage) salvage.emplace().progress = progress;
  for (const std::string& path : request.fill)
    salvage.value().copies.push_back(copy_to_fill_from(path, progress));
  if (fs::is_regular_file(request.from))
    return build_from_lines(lines_of(request.from, progress), staging, salvage);
  if (salvage) return build_from_damaged(request.from, staging, *salvage);
  const SystemClock clock;
  return {.head = Store(request.from, clock, {.read_only = true}).copy_to(staging, progress)};
}

// A record that fills a gap, or that is carved from an old table, may be from before its redaction. Returns
// whether any was.
bool erase_again(Store& store) {
  Log& log = store.log();
  std::vector<Erasure> erasures;
  for_each_record(
      log, {.filter = {.types = {std::string(kRedactionType)}}, .archive = ArchiveUse::kNone},
      [&](const Record& record) {
        if (!is_redaction(record)) return;
        for (const Voucher& voucher : json::decode<Redaction>(record.event()["data"]).stubs) {
          const std::string line = line_at(log, voucher.position, ArchiveUse::kNone);
          if (const Record now(line); now.is_stub() || now.archive_mark().is_redacted || is_store_note(now))
            continue;
          std::ranges::move(erasures_for(log, voucher.position).list, std::back_inserter(erasures));
        }
      });
  return !erasures.empty() && store.redact(erasures, "they had been erased before the salvage").event;
}

template <class Items>
auto first_listed(const Items& items) {
  return std::vector(
      items.begin(),
      std::next(items.begin(), static_cast<std::ptrdiff_t>(std::min(items.size(), kMostListed))));
}

Restored report_of(const Recovered& recovered) {
  Restored restored{
      .size = number(recovered.head), .filled = recovered.filled, .gaps = first_listed(recovered.gaps)};
  if (!recovered.fault.empty()) restored.fault = recovered.fault;
  if (recovered.acknowledged)
    restored.lost = number(std::max(*recovered.acknowledged, recovered.head)) - restored.size;
  for (const Gap& gap : recovered.gaps)
    restored.lost = restored.lost.value_or(0) + number(gap.last) - number(gap.first) + 1;
  return restored;
}

void check_origin(const std::string& from, const std::string& to) {
  if (fs::is_regular_file(from)) return;
  if (!Store::exists(from)) {
    throw Error(fs::exists(from) ? Code::kInvalid : Code::kNotFound,
                fmt::format("there is no backup, store or export at {}", from),
                "Name a folder that `donelog backup` finished, or a regular file from `donelog log --json`.");
  }
  refuse_inside(to, from);
}

void refuse_store_in(const std::string& to) {
  if (!Store::exists(to)) return;
  throw Error(
      Code::kConflict, "there is a store in " + to + " already",
      "A restore overwrites nothing. Give --store a new folder, or stop that store and move it aside.");
}

}  // namespace

void refuse_inside(const std::string& inner, const std::string& outer) {
  if (!(fs::weakly_canonical(inner) / "").string().starts_with((fs::weakly_canonical(outer) / "").string()))
    return;
  throw Error(Code::kInvalid, fmt::format("{} is inside {}", inner, outer),
              "A copy must outlive its original. Choose another folder.");
}

BackedUp back_up(Store& store, const std::string& directory, const std::string& to,
                 const Progress& progress) {
  if (!to.starts_with('/')) throw Error(Code::kInvalid, "the backup's directory must be an absolute path");
  refuse_inside(to, directory);
  const auto refuse_taken = [&] {
    const bool was_cut_short = fs::exists(in(to, kBackupMark)) && !Store::exists(to);
    if (!fs::exists(to) || (fs::is_directory(to) && (fs::is_empty(to) || was_cut_short))) return;
    throw Error(Code::kConflict, to + " exists, and is not an empty folder",
                "A backup overwrites nothing. Name a new folder.");
  };
  refuse_taken();
  make_private_directory(to);
  chmod(to.c_str(), 0700);
  replace_file(in(to, kBackupMark), "This folder is a donelog backup. It is only read.\n",
               Durability::kSynced);
  const StoreLock store_lock(to);
  refuse_taken();

  const auto tidy = tidy_staging(to);
  const std::string staging = prepare_staging(to);
  const Position head = store.copy_to(staging, progress);
  {
    const SystemClock clock;
    Store copy(staging, clock);
    TaskService tasks(copy.log(), copy.state(), clock);
    verify_store(copy, tasks, progress, ArchiveUse::kNone);
    tasks.maintain();
  }
  copy_signing_key(directory, to, store.log().id());
  copy_if_there(directory, to, kSettingsFile);
  publish_staged(to);
  return {to, number(head)};
}

Restored restore(const RestoreRequest& request, const std::string& to, const Progress& progress) {
  const auto& [from, salvage, fill] = request;
  if (!fill.empty() && !salvage)
    throw Error(Code::kInvalid, "--fill needs --salvage", "Only a salvage leaves gaps.");
  umask(0077);
  refuse_store_in(to);
  check_origin(from, to);
  const StoreLock store_lock(to);
  refuse_store_in(to);

  const auto tidy = tidy_staging(to);
  const std::string staging = prepare_staging(to);
  const Recovered recovered = build(request, staging, progress);
  Restored restored = report_of(recovered);
  {
    const SystemClock clock;
    Store store(staging, clock);
    TaskService tasks(store.log(), store.state(), clock);
    tasks.rebuild(progress);
    store.state().erase_all(relay::kRelayKeys);  // It may speak of records that were not carried over.
    const Epoch epoch =
        begin_epoch(store.log(), store.state(), tasks,
                    {salvage, restored.lost, recovered.unvouched, recovered.gaps, from}, clock);
    restored.streams = first_listed(epoch.streams);
    restored.tasks = first_listed(epoch.tasks);
    restored.may_lack_redactions = epoch.may_lack_redactions;
    restored.epoch = epoch.number;
    restored.unrecorded = epoch.unrecorded;
    restored.uncertain = epoch.doubted;
    const bool has_erased = salvage && erase_again(store);
    tasks.maintain();
    if (has_erased) store.purge_state();
    try {
      restored.signing_key = copy_signing_key(from, to, store.log().id());
    } catch (const Error& error) {
      if (!salvage || error.code() != Code::kDamaged) throw;
    }
  }
  for (const std::string_view name : {kSettingsFile, kKeyHashesFile}) {
    if (!fs::exists(in(to, name))) copy_if_there(from, to, name);
  }
  for (const std::string_view name : {kBackupMark, std::string_view(kEnableFile), kPlaceFile, kFindingsFile})
    fs::remove(in(to, name));
  replace_file(in(to, kRestoredFile), format_time(SystemClock().now()) + '\n', Durability::kSynced);
  publish_staged(to);
  return restored;
}

}  // namespace donelog
