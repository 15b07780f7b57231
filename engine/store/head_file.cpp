#include "engine/store/head_file.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/base/text.h"
#include "engine/store/database.h"

namespace donelog::store {
namespace {

// A page each, so that no torn write reaches both.
constexpr std::size_t kSlotBytes = 4096;

std::string checksum_of(std::string_view text) {
  return fmt::format("{:016x}", XXH64(text.data(), text.size(), 0));
}

std::string line_of(const Head& head) {
  const std::string text = fmt::format("donelog {} {} {:020} {} {:020}", kFormatVersion, head.store_id,
                                       number(head.position), to_hex(bytes_of(head.root)), head.writes);
  return text + ' ' + checksum_of(text) + '\n';
}

// Every format keeps the first two words and the last, so that a newer store is told from a damaged one.
std::optional<Head> parse_slot(std::string_view slot) {
  const std::string_view line = take_line(slot);
  const auto words = split(line, ' ');
  if (words.size() < 3 || words.back() != checksum_of(line.substr(0, line.rfind(' ')))) return std::nullopt;
  if (const auto format = parse_number(words[1]); format > kFormatVersion) {
    throw Error(
        Code::kUnavailable,
        fmt::format(
            "the store has format {}, and this version reads formats up to {}. It has not been changed",
            *format, kFormatVersion),
        Remedy::kUpgrade);
  }
  if (words.size() != 7) return std::nullopt;
  const auto position = parse_number(words[3]);
  const auto root = from_hex(words[4]);
  const auto writes = parse_number(words[5]);
  Head head{.store_id = std::string(words[2]),
            .writes = writes.value_or(0),
            .format = parse_number(words[1]).value_or(0)};
  if (!position || !writes || !root || root->size() != head.root.size()) return std::nullopt;
  head.position = Position{*position};
  std::ranges::copy(*root, head.root.begin());
  return head;
}

}  // namespace

void sync_names(rocksdb::Env& env, const std::string& directory) {
  std::unique_ptr<rocksdb::Directory> opened;
  check(env.NewDirectory(directory, &opened), "write to the store");
  check(opened->Fsync(), "write to the store");
}

void rename_durably(rocksdb::Env& env, const std::string& from, const std::string& directory,
                    const std::string& name) {
  check(env.RenameFile(from, directory + '/' + name), "create the store");
  sync_names(env, directory);
}

HeadFile::HeadFile(std::string directory, rocksdb::Env& env)
    : directory_(std::move(directory)), path_(directory_ + "/head"), env_(env) {}

HeadFile::~HeadFile() = default;

std::optional<Head> HeadFile::read() {
  std::string bytes;
  const auto status = rocksdb::ReadFileToString(&env_, path_, &bytes);
  if (status.IsPathNotFound() || status.IsNotFound()) return std::nullopt;
  check(status, "read the store");

  bytes.resize(2 * kSlotBytes);
  const std::array heads{parse_slot(std::string_view(bytes).substr(0, kSlotBytes)),
                         parse_slot(std::string_view(bytes).substr(kSlotBytes))};
  if (!heads[0] && !heads[1]) throw damaged(path_ + " fails its checksums");
  const auto age = [](const Head& head) { return std::pair(head.position, head.writes); };
  const std::size_t later = !heads[0] || (heads[1] && age(*heads[1]) > age(*heads[0])) ? 1 : 0;
  // The earlier slot was synced before the later was written, so it is the one to leave alone, if it is
  // whole.
  slot_ = heads[1 - later] ? later : 1 - later;
  newest_ = *heads[later];
  return newest_;
}

void HeadFile::create(const Head& head) {
  newest_ = head;
  std::string slot = line_of(head);
  slot.resize(kSlotBytes - 1, ' ');
  slot += '\n';
  const std::string draft = path_ + ".new";
  check(rocksdb::WriteStringToFile(&env_, slot + slot, draft, /*should_sync=*/true), "create the store");
  rename_durably(env_, draft, directory_, "head");
}

void HeadFile::write(const Head& head) {
  const std::lock_guard lock(mutex_);
  newest_ = {head.store_id, head.position, head.root, std::max(head.writes, newest_.writes)};
  write_newest();
}

void HeadFile::write_count(std::uint64_t writes) {
  const std::lock_guard lock(mutex_);
  newest_.writes = std::max(writes, newest_.writes);
  write_newest();
}

void HeadFile::write_newest() {
  if (!file_) check(env_.GetFileSystem()->NewRandomRWFile(path_, {}, &file_, nullptr), "write to the store");
  dirty_ = true;
  check(file_->Write(slot_ * kSlotBytes, line_of(newest_), {}, nullptr), "write to the store");
}

void HeadFile::sync() {
  const std::lock_guard lock(mutex_);
  if (!dirty_) return;
  check(file_->Sync({}, nullptr), "write to the store");
  dirty_ = false;
  slot_ = 1 - slot_;
}

}  // namespace donelog::store
