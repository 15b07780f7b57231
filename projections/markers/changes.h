#pragma once

#include <set>
#include <stop_token>
#include <string>

#include "projections/markers/folder.h"

namespace donelog {

struct FolderChanges {
  bool everything = false;  // Notices were lost, or a folder came or went.
  bool ledger = false;
  std::set<std::string> names;  // As entries have them.

  bool any() const { return everything || ledger || !names.empty(); }
};

// Listens, through inotify, for changes in a marker folder, its processed folder and its ledger. Any of them
// may be missing, or be removed or replaced at any time. `folder` must outlive it.
class ChangeListener {
 public:
  explicit ChangeListener(const Folder& folder);

  // What has changed since the last call. It never blocks.
  FolderChanges take();
  // Blocks until something has, or until `timeout` or `stop`.
  void await(Duration timeout, const std::stop_token& stop);
  // Whether the kernel refused to report on the folder, which then has to be scanned.
  bool is_deaf() const { return is_deaf_; }

 private:
  void attach();
  void drain();
  void note(int watch, const std::string& name);

  const Folder& folder_;
  Fd notices_;
  Fd interrupt_;
  int folder_watch_ = -1;
  int processed_watch_ = -1;
  int ledger_watch_ = -1;
  bool is_deaf_ = false;
  FolderChanges changes_;
};

}  // namespace donelog
