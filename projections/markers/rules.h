#pragma once

// The rules for what the reader of marker files reports.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "projections/markers/ingest.h"
#include "projections/tasks/model/task.h"

namespace donelog {

// What the rules read and write.
struct TaskAccess {
  // With all that has been added, and with the groups of its backlog that are `needed`.
  std::function<Task(const std::string& task, const std::function<bool(const EndingGroup&)>& needed)> task;
  std::function<void(const std::string& task, std::vector<Change>)> add;
  std::function<bool(const std::string& key)> has_read;  // Before this call.
  std::string writer;  // This store's. Its files say nothing of what happened on other machines.
};

// Decides each file in turn. Throws kInvalid for a report that the reader of marker files cannot have made.
std::vector<Ingested> read_files(std::span<const FileReport> files, Time now, const TaskAccess& access);

// What `read_files` would answer in an empty store.
std::vector<Ingested> preview_files(std::span<const FileReport> files, Time now = SystemClock().now());

}  // namespace donelog
