#include "projections/tasks/unrecorded.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <tuple>

#include <fmt/core.h>

#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/log/event.h"
#include "projections/secrets/keys.h"
#include "projections/secrets/masking.h"
#include "projections/tasks/task_service.h"

namespace donelog {
namespace {

constexpr std::string_view kFinishSuffix = ".finish.json";
constexpr std::string_view kExitSuffix = ".exit.json";
constexpr std::string_view kObserveSuffix = ".observe.json";
constexpr std::string_view kWhySuffix = ".why";
constexpr std::string_view kRefusedName = "refused";
// JSON may spell a byte of a reason with six.
constexpr std::size_t kMaxFileBytes = 7 * kMaxEventBytes;

constexpr int kSpareFiles = 16;
constexpr std::size_t kSpareBytes = 8 * 1024;
constexpr std::size_t kBareCharacters = 400;  // Two such texts fit in a spare file, however they are spelled.

std::string spare_folder(const std::string& store) {
  return store + "/spare";
}

// Sorted. A dot file is still being written.
std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing && errno != ENOENT && errno != ENOTDIR && errno != EACCES) {
    throw system_error("cannot list " + folder);
  }
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (entry->d_name[0] != '.' && entry->d_name != kRefusedName) names.emplace_back(entry->d_name);
  }
  std::ranges::sort(names);
  return names;
}

// In the order in which they are carried out.
std::vector<std::string> requests_in(const std::string& store) {
  std::vector<std::string> names = names_in(unrecorded_folder(store));
  // An exit counts only if the attempt has no ending.
  std::ranges::stable_partition(names, [](const std::string& name) { return !name.ends_with(kExitSuffix); });
  return names;
}

// Writes over blocks that a spare file already has. The rest of it stays blank, which JSON allows.
bool save_in_spare(const std::string& store, const std::string& name, std::string_view text) {
  const std::string draft = fmt::format("{}/.{}", unrecorded_folder(store), name);
  const auto take_spare = [&](const std::string& spare) {
    return rename(fmt::format("{}/{}", spare_folder(store), spare).c_str(), draft.c_str()) == 0;
  };
  if (text.size() > kSpareBytes || !std::ranges::any_of(names_in(spare_folder(store)), take_spare))
    return false;
  const Fd file(open(draft.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file || !write_all(file.get(), text) || fsync(file.get()) != 0 ||
      rename(draft.c_str(), fmt::format("{}/{}", unrecorded_folder(store), name).c_str()) != 0) {
    unlink(draft.c_str());
    return false;
  }
  sync_directory(unrecorded_folder(store));
  return true;
}

Finish bare(Finish finish) {
  finish.data = {};
  finish.output.reset();
  finish.directory.clear();
  finish.reason = shorten(finish.reason, kBareCharacters);
  finish.report = shorten(finish.report, kBareCharacters);
  return finish;
}

Exited bare(Exited exited) {
  exited.output.reset();
  exited.reason = shorten(exited.reason, kBareCharacters);
  return exited;
}

Observe bare(Observe observe) {
  observe.text = shorten(observe.text, kBareCharacters);
  return observe;
}

template <class Request>
Request masked(Request request, const Secrets& secrets) {
  secrets.refuse_in(request.task, "the task's id");
  mask_text(request, secrets);
  return request;
}

template <class Request>
Saved save(const std::string& store, Request request, Time now, std::string_view suffix) {
  request = masked(std::move(request), read_keys(store).secrets);
  std::string name = fmt::format("{}-{}{}", format_time(now), request.id, suffix);
  std::erase(name, ':');
  const std::string path = fmt::format("{}/{}", unrecorded_folder(store), name);
  const std::string text = json::encode(request, json::Empty::kOmit) + "\n";
  try {
    make_private_directory(unrecorded_folder(store));
    replace_file(path, text, Durability::kSynced);
    return {path};
  } catch (const Error&) {
    if (save_in_spare(store, name, text)) return {path};
    if (save_in_spare(store, name, json::encode(bare(request), json::Empty::kOmit))) return {path, false};
    throw;
  }
}

// A key may have been named since the request was saved.
void deliver_saved(const std::string& path, const Secrets& secrets,
                   const std::function<void(const SavedRequest&)>& deliver) {
  struct stat file{};
  if (lstat(path.c_str(), &file) != 0) return;  // Another thread has recorded it.
  if (!S_ISREG(file.st_mode)) throw Error(Code::kInvalid, "it is not a plain file");
  const auto bytes = read_file(path, kMaxFileBytes);
  if (!bytes) return;
  const std::string text = json::compact(*bytes, /*envelope=*/1);
  if (path.ends_with(kExitSuffix)) {
    deliver(masked(json::decode<Exited>(json::View(text), json::Unknown::kRefuse), secrets));
  } else if (path.ends_with(kObserveSuffix)) {
    deliver(masked(json::decode<Observe>(json::View(text), json::Unknown::kRefuse), secrets));
  } else {
    deliver(masked(json::decode<Finish>(json::View(text), json::Unknown::kRefuse), secrets));
  }
}

auto executed_by(TaskService& tasks) {
  return [&tasks](const SavedRequest& saved) {
    std::visit([&](const auto& request) { tasks.execute(request); }, saved);
  };
}

// If it cannot be moved it stays, and still counts as waiting.
void set_aside(const std::string& store, const std::string& name, const Error& cause) {
  mkdir(refused_folder(store).c_str(), 0700);
  std::string path = fmt::format("{}/{}", refused_folder(store), name);
  if (name.ends_with(kWhySuffix) || access(path.c_str(), F_OK) == 0) {
    path = fmt::format("{}/{}{}", refused_folder(store), random_hex(8), kFinishSuffix);
  }
  if (rename(fmt::format("{}/{}", unrecorded_folder(store), name).c_str(), path.c_str()) != 0) return;
  const Fd why(open((path += kWhySuffix).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  std::ignore = write_all(why.get(), printable(cause.what()) + "\n");
}

}  // namespace

std::string unrecorded_folder(const std::string& store) {
  return store + "/unrecorded";
}

std::string refused_folder(const std::string& store) {
  return fmt::format("{}/{}", unrecorded_folder(store), kRefusedName);
}

Saved save_unrecorded(const std::string& store, const Finish& finish, Time now) {
  Finish dated = finish;
  dated.time = finish.time.value_or(now);
  return save(store, dated, *dated.time, kFinishSuffix);
}

Saved save_unrecorded(const std::string& store, const Exited& exited, Time now) {
  return save(store, exited, now, kExitSuffix);
}

Saved save_unrecorded(const std::string& store, const Observe& observe, Time now) {
  return save(store, observe, now, kObserveSuffix);
}

void prepare_unrecorded(const std::string& store) {
  mkdir(unrecorded_folder(store).c_str(), 0700);
  mkdir(spare_folder(store).c_str(), 0700);
  try {
    for (int i = 0; i < kSpareFiles; ++i) {
      const std::string path = fmt::format("{}/{}", spare_folder(store), i);
      if (access(path.c_str(), F_OK) != 0)
        replace_file(path, std::string(kSpareBytes, ' '), Durability::kLazy);
    }
  } catch (const Error&) {
    // The disk is full already.
  }
}

std::uint64_t deliver_unrecorded(const std::string& store, const Secrets& secrets,
                                 const std::function<void(const SavedRequest&)>& deliver) {
  const std::vector<std::string> names = requests_in(store);
  if (names.empty()) return 0;
  std::uint64_t delivered = 0;
  for (const std::string& name : names) {
    const std::string path = fmt::format("{}/{}", unrecorded_folder(store), name);
    try {
      deliver_saved(path, secrets, deliver);
      unlink(path.c_str());
      ++delivered;
    } catch (const Error& error) {
      if (is_outage(error)) throw;
      if (error.code() != Code::kForbidden) set_aside(store, name, secrets.mask(error));
    }
  }
  // A repeat leaves no trace in the log, so one that came back after a power cut could count as news.
  sync_directory(unrecorded_folder(store));
  return delivered;
}

void record_unrecorded(const std::string& store, TaskService& tasks, const Secrets& secrets) {
  if (deliver_unrecorded(store, secrets, executed_by(tasks)) > 0) prepare_unrecorded(store);
}

std::uint64_t inherit_unrecorded(const std::string& other_store, TaskService& tasks) {
  const std::vector<std::string> names = requests_in(other_store);
  if (names.empty()) return 0;
  const Secrets secrets = read_keys(other_store).secrets;
  std::uint64_t valid = 0;
  for (const std::string& name : names) {
    try {
      deliver_saved(fmt::format("{}/{}", unrecorded_folder(other_store), name), secrets, executed_by(tasks));
      ++valid;
    } catch (const Error& error) {
      if (is_outage(error)) throw;
    }
  }
  return valid;
}

UnrecordedCount count_unrecorded(const std::string& store) {
  std::vector<std::string> refused = names_in(refused_folder(store));
  std::erase_if(refused, [](const std::string& name) { return name.ends_with(kWhySuffix); });
  return {names_in(unrecorded_folder(store)).size(), refused.size()};
}

}  // namespace donelog
