#include "cli/owner/store/verify.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <future>

#include "engine/base/file.h"
#include "engine/base/on_exit.h"

namespace donelog {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScratchPrefix = "donelog-verify-scratch-";

// Removes the scratch stores of owners that were killed. A store locks its folder before it puts anything
// there, so one that exists and is not locked has no user.
void remove_abandoned(const fs::path& temporary) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(temporary, ignored)) {
    if (!entry.path().filename().string().starts_with(kScratchPrefix) || !Store::exists(entry.path()))
      continue;
    const Fd folder(open(entry.path().c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat status{};
    if (folder && fstat(folder.get(), &status) == 0 && status.st_uid == geteuid() &&
        flock(folder.get(), LOCK_EX | LOCK_NB) == 0) {
      fs::remove_all(entry.path(), ignored);
    }
  }
}

// TMPDIR is the starter's, which may have removed it since.
fs::path temporary_folder() {
  const char* named = std::getenv("TMPDIR");
  return named != nullptr && access(named, W_OK) == 0 ? named : "/tmp";
}

void verify_projections(TaskService& tasks, const Progress& progress) {
  // The replay goes to disk, since it is as large as the projections. The store's own disk may be read-only.
  const fs::path temporary = temporary_folder();
  remove_abandoned(temporary);
  std::string scratch = (temporary / kScratchPrefix).string() + "XXXXXX";
  if (mkdtemp(scratch.data()) == nullptr) throw system_error("cannot create " + scratch);
  const OnExit tidy([&] {
    std::error_code ignored;
    fs::remove_all(scratch, ignored);
  });
  const SystemClock clock;
  tasks.verify(Store(scratch, clock).state(), progress);
}

}  // namespace

// The records and the projections are checked side by side. Damage to the first is the cause of any to the
// second, so they report in that order.
Verified verify_store(Store& store, TaskService& tasks, const Progress& progress, ArchiveUse archive) {
  enum class Records { kUnchecked, kSound, kFailed };
  std::atomic records = Records::kUnchecked;
  auto replay = std::async(std::launch::async, [&] {
    verify_projections(tasks, [&](std::string_view stage, std::uint64_t done, std::uint64_t total) {
      if (records == Records::kFailed) throw Error(Code::kStopped, "the check of the records failed");
      if (records == Records::kSound) progress(stage, done, total);
    });
  });
  const OnExit abandon([&] { records = Records::kFailed; });
  const Verified verified = store.verify(progress, archive);
  records = Records::kSound;
  replay.get();
  return verified;
}

}  // namespace donelog
