#include "projections/secrets/key_watch.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "engine/base/file.h"
#include "engine/base/time.h"
#include "projections/secrets/keys.h"
#include "projections/secrets/tokens.h"

namespace donelog {
namespace {

// File times move in ticks, so two edits this close together may leave the same stamp.
constexpr Duration kCoarsestTick = 1s;
constexpr std::size_t kMaxHashesBytes = 1024 * 1024;

}  // namespace

KeyWatch::KeyWatch(std::string store, bool may_write)
    : store_(std::move(store)), settings_(settings_path(store_)), may_write_(may_write) {
  reload();
}

std::shared_ptr<const Secrets> KeyWatch::secrets() {
  const std::scoped_lock lock(mutex_);
  if (!is_settled_ || stamps() != seen_) reload();
  return secrets_;
}

KeyWatch::Stamps KeyWatch::stamps() const {
  const auto stamp_of = [](const std::string& path) {
    struct stat file{};
    if (path.empty() || stat(path.c_str(), &file) != 0) return Stamp{};
    return Stamp{file.st_ino, file.st_size, file.st_ctim.tv_sec * 1'000'000 + file.st_ctim.tv_nsec / 1000};
  };
  Stamps all{stamp_of(settings_), stamp_of(tokens_path(store_))};
  std::ranges::transform(files_, std::back_inserter(all), stamp_of);
  return all;
}

void KeyWatch::reload() {
  const Duration now = SystemClock().now().time_since_epoch();
  seen_ = stamps();  // Before the reading, so that an edit during it is seen by the next call.
  Keys keys = read_keys(store_);
  std::vector<std::string> files = std::move(keys.url_files);
  if (!keys.file.empty()) files.push_back(keys.file);
  // A reading may fail with no change to the files, as when descriptors run out.
  is_settled_ = std::exchange(files_, files) == files && !keys.fault &&
                std::ranges::all_of(seen_, [&](const Stamp& stamp) {
                  return std::chrono::abs(now - Duration(stamp.changed)) > kCoarsestTick;
                });
  if (!keys.is_whole) keys.secrets.add(*secrets_);
  secrets_ = std::make_shared<Secrets>(std::move(keys.secrets));
  if (may_write_ && !secrets_->empty()) keep_hashes();
}

void KeyWatch::keep_hashes() {
  std::string hashes = secrets_->hashes();
  if (hashes == kept_) return;
  const std::string path = (store_ + '/').append(kKeyHashesFile);
  try {
    if (read_file(path, kMaxHashesBytes) != hashes) replace_file(path, hashes, Durability::kSynced);
    kept_ = std::move(hashes);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a full disk must not stop the request.
  }
}

}  // namespace donelog
