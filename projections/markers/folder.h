#pragma once

// The files of a marker folder, as they lie on the disk. Nothing here changes one.

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/file.h"
#include "engine/base/time.h"
#include "projections/markers/suffixes.h"

namespace donelog {

// A file of the folder, or a row of the ledger. It is small, since a scan holds one for each file.
struct Entry {
  std::string name;  // `processed/NAME` for a file of that folder. For a row, its task and then its digest.
  Meaning meaning;
  Time time;                // When it was modified.
  std::uint64_t stamp = 0;  // It changes when the file does.

  bool is_processed() const { return name.find('/') != std::string::npos; }
  std::string_view task() const;
};
using Listing = std::deque<Entry>;

// A file at one moment.
struct FileSnapshot {
  std::string bytes;   // Only the start, if it is cut.
  std::string sha256;  // In hex.
  Time modified;
  Time changed;            // Of its inode.
  bool is_cut = false;     // It is over kMaxFileBytes.
  bool is_moving = false;  // It changed while it was read.
  std::string fault;       // Why there are no bytes: "it is not a regular file".
};

inline constexpr std::size_t kMaxFileBytes = 8 * 1024 * 1024;

// All paths are absolute.
struct Folder {
  std::string path;
  std::string ledger;
  std::string processed;
  Suffixes suffixes;

  // Visits each file but the ignored ones, in no order. Throws kNotFound if the folder cannot be listed.
  void list(const std::function<void(Entry)>& visit) const;
  // One of those by its name. Nothing if it is gone or ignored.
  std::optional<Entry> find(std::string name) const;
  bool ignores(const std::string& name) const;
  std::string path_of(std::string_view name) const;
};

// Never blocks on a special file. Nothing if there is no such file.
// Throws kUnavailable if this process, not the file, is at fault.
std::optional<FileSnapshot> read_contents(const std::string& path);

// A short name for a directory, however its path is spelled.
std::string tag_of(const std::string& directory);
// The path of a small file in `store` that remembers something about `folder`.
std::string memo_path(const std::string& store, std::string_view kind, const std::string& folder);

}  // namespace donelog
