#include "cli/client/import/tally.h"

#include <fcntl.h>
#include <unistd.h>

#include <new>
#include <utility>

namespace donelog::cli {
namespace {

constexpr std::uint64_t kGrowth = 4;

Error cannot_count(const std::string& directory) {
  return system_error("cannot keep a count of the rows in " + directory);
}

}  // namespace

Tally::Tally(std::string directory, std::uint64_t buckets_in_memory)
    : directory_(std::move(directory)),
      buckets_in_memory_(buckets_in_memory),
      buckets_(static_cast<Bucket*>(std::calloc(buckets_in_memory, sizeof(Bucket))), &std::free) {
  if (!buckets_) throw std::bad_alloc();
}

std::optional<std::uint32_t> Tally::Bucket::add(std::uint64_t mark) {
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (counts[i] != 0 && marks[i] != mark) continue;
    marks[i] = mark;
    return ++counts[i];
  }
  return std::nullopt;
}

std::uint32_t Tally::add(const Digest& digest) {
  const auto count = buckets_[digest.low % buckets_in_memory_].add(digest.high);
  return count ? *count : add_on_disk(digest);
}

std::uint32_t Tally::add_on_disk(const Digest& digest) {
  if (!file_) {
    std::string path = directory_ + "/import-XXXXXX";
    file_ = Fd(mkostemp(path.data(), O_CLOEXEC));
    if (!file_ || unlink(path.c_str()) != 0) throw cannot_count(directory_);
  }
  for (std::uint64_t first = 0, size = buckets_in_memory_ * kGrowth;; first += size, size *= kGrowth) {
    const auto offset = static_cast<off_t>((first + digest.low % size) * sizeof(Bucket));
    Bucket bucket{};  // What lies past the file's end is empty.
    if (pread(file_.get(), &bucket, sizeof bucket, offset) < 0) throw cannot_count(directory_);
    const auto count = bucket.add(digest.high);
    if (!count) continue;
    if (pwrite(file_.get(), &bucket, sizeof bucket, offset) != sizeof bucket) throw cannot_count(directory_);
    return *count;
  }
}

}  // namespace donelog::cli
