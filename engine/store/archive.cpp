#include "engine/store/archive.h"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>
#include <rocksdb/env.h>

#include "engine/base/text.h"
#include "engine/log/own_source.h"
#include "engine/proof/remnant.h"

namespace donelog::store {
namespace {

constexpr std::string_view kDraftSuffix = ".draft";
// The state has a key for each event that this store has made drafts for. Its copies and restored backups
// have its id too, and to them a draft that it has committed would look abandoned.
constexpr std::string_view kDraftKeys = "archive-draft/";

std::string path_of(const std::string& folder, std::string_view name) {
  return fmt::format("{}/{}{}", folder, name, kArchiveSuffix);
}

std::string path_of_draft(const std::string& folder, std::string_view name, std::string_view event_id) {
  return fmt::format("{}/{}.{}{}", folder, name, event_id, kDraftSuffix);
}

// Returns whether the path was there.
bool is_there(const rocksdb::Status& status) {
  if (status.IsPathNotFound() || status.IsNotFound()) return false;
  if (status.ok()) return true;
  throw Error(Code::kUnavailable, "cannot use the archive: " + status.ToString(),
              "Check its disk and permissions, then repeat the command.");
}

void require(const rocksdb::Status& status) {
  if (!is_there(status)) is_there(rocksdb::Status::IOError(status.ToString()));
}

void sync_folder(rocksdb::Env& env, const std::string& folder) {
  std::unique_ptr<rocksdb::Directory> opened;
  require(env.NewDirectory(folder, &opened));
  require(opened->Fsync());
}

}  // namespace

Erasure erasure_in(const Record& remnant) {
  Erasure kept{remnant.position(), {std::string(remnant.event()["data"].text())}};
  for (json::Items member(remnant.event()); member.next();) {
    if (member.name() != "data") kept.extensions.emplace_back(member.name());
  }
  return kept;
}

Error ArchiveReader::damage(std::string_view what) const {
  return {Code::kDamaged, fmt::format("the archive's file {} is damaged: {}", path_, what),
          Remedy::kFindArchive, name_ + std::string(kArchiveSuffix)};
}

void ArchiveReader::open(std::string_view name) {
  name_.clear();
  file_.reset();
  for (const std::string& folder : folders_) {
    // A new file counts from its event on, and is renamed a moment later.
    for (const std::string& path :
         {path_of(folder, name), path_of_draft(folder, name, name), path_of(folder, name)}) {
      std::uint64_t size = 0;
      std::string bytes;
      if (!is_there(env_.GetFileSize(path, &size))) continue;
      if (size <= kMostArchiveFileBytes && !is_there(rocksdb::ReadFileToString(&env_, path, &bytes)))
        continue;
      path_ = path;
      name_ = name;
      if (size > kMostArchiveFileBytes) throw Error(Code::kDamaged, "it is over the limit of 128 MiB");
      file_.emplace(std::move(bytes));
      return;
    }
  }
  name_ = name;
}

std::optional<std::string_view> ArchiveReader::find(std::string_view name, const Record& record) {
  try {
    if (name_ != name) open(name);
    const auto line = file_ ? file_->find(record.position()) : std::nullopt;
    const bool is_same = line && !Record(*line).is_remnant() &&
                         Record(*line).event()["id"].text() == record.event()["id"].text();
    return is_same ? line : std::nullopt;
  } catch (const Error& error) {
    if (error.code() != Code::kDamaged) throw;
    const Error damaged = damage(error.what());
    name_.clear();
    throw Error(damaged);
  }
}

std::optional<std::string_view> ArchiveReader::stored_line(const Record& remnant) {
  const auto line = find(remnant.archive_mark().file, remnant);
  if (!line && file_) throw damage(fmt::format("it lacks record {}", number(remnant.position())));
  return line;
}

std::string ArchiveReader::line(const Record& remnant) {
  const auto stored = stored_line(remnant);
  const std::string file = name_ + std::string(kArchiveSuffix);
  if (!stored) {
    throw Error(
        Code::kNotFound,
        fmt::format("record {} was archived, and its file {} is missing{}", number(remnant.position()), file,
                    folders_.empty() ? "" : " from " + join(folders_, " and ")),
        Remedy::kFindArchive, file);
  }
  const Record record(*stored);
  if (record.is_stub() == remnant.archive_mark().is_redacted) return std::string(*stored);
  if (record.is_stub()) {
    throw Error(Code::kNotFound,
                fmt::format("record {} was archived, and another copy of the store has erased it from {}",
                            number(remnant.position()), path_),
                "Redact it here too, and it is read as a stub.");
  }
  // The file was out of reach at the redaction, or an old copy has been put back.
  return stub_of(record, erasure_in(remnant));
}

std::vector<std::string> Archive::folders() {
  const std::lock_guard lock(mutex_);
  const Query news{
      .filter = {.types = {std::string(kArchivalType)}}, .from = seen_ + 1, .archive = ArchiveUse::kNone};
  seen_ = for_each_record(log_, news, [&](const Record& record) {
    if (!is_store_note(record, kArchivalType)) return;
    const std::string folder = record.event()["data"]["directory"].string();
    std::erase(folders_, folder);
    folders_.insert(folders_.begin(), folder);
  });
  return folders_;
}

void Archive::draft(const std::string& folder, const std::string& name, const std::string& event_id,
                    const std::string& bytes) {
  const std::string path = path_of_draft(folder, name, event_id);
  std::string read;
  if (const std::string key = std::string(kDraftKeys) + event_id; !state_.get(key))
    state_.write({{key, ""}}, Durability::kSynced);
  require(rocksdb::WriteStringToFile(&env_, bytes, path, /*should_sync=*/true));
  require(rocksdb::ReadFileToString(&env_, path, &read));
  if (read != bytes) require(rocksdb::Status::IOError(path, "it does not read back as it was written"));
  sync_folder(env_, folder);
}

std::vector<std::string> Archive::folders_with(std::string_view name) {
  std::vector<std::string> found = folders();
  std::erase_if(found, [&](const std::string& folder) {
    std::error_code ignored;
    return !is_there(env_.FileExists(path_of(folder, name))) ||
           std::filesystem::is_symlink(path_of(folder, name), ignored);
  });
  return found;
}

void Archive::draft_changed(const std::string& name, const std::string& event_id, const std::string& bytes) {
  for (const std::string& folder : folders_with(name)) draft(folder, name, event_id, bytes);
}

void Archive::settle() {
  const auto is_committed = [&](std::string_view id) {
    return log_.find(own_source(log_.id()), id).has_value();
  };
  bool has_seen_all = true;
  for (const std::string& folder : folders()) {
    std::vector<std::string> files;
    has_seen_all = is_there(env_.GetChildren(folder, &files)) && has_seen_all;
    // Other stores may share the folder.
    std::erase_if(files, [&](const std::string& file) {
      return !file.starts_with(log_.id()) || !file.ends_with(kDraftSuffix) ||
             std::ranges::count(file, '.') != 2;
    });
    for (const std::string& file : files) {
      const std::vector<std::string_view> parts = split(file, '.');
      const std::string path = path_of_draft(folder, parts[0], parts[1]);
      if (is_committed(parts[1])) {
        require(env_.RenameFile(path, path_of(folder, parts[0])));
      } else if (state_.get(std::string(kDraftKeys).append(parts[1]))) {
        require(env_.DeleteFile(path));
      }
    }
    if (!files.empty()) sync_folder(env_, folder);
  }
  state_.scan(kDraftKeys, {}, [&](std::string_view key, std::string_view /*value*/) {
    if (has_seen_all || is_committed(key.substr(kDraftKeys.size())))
      state_.write({{std::string(key), std::nullopt}}, Durability::kLazy);
    return true;
  });
}

}  // namespace donelog::store
