#pragma once

// Endings that could not reach the log. Each waits as a file in the store's `unrecorded/` folder, until an
// owner records it.

#include <cstdint>
#include <functional>
#include <string>
#include <variant>

#include "engine/base/error.h"
#include "projections/tasks/commands/exited.h"
#include "projections/tasks/commands/observe.h"

namespace donelog {

class Secrets;
class TaskService;

std::string unrecorded_folder(const std::string& store);
// Holds the files that the owner would not take, each beside a NAME.why.
std::string refused_folder(const std::string& store);

// Whether a request failed through no fault of its own, and so is worth keeping.
inline bool is_outage(const Error& error) {
  return error.code() == Code::kUnavailable || error.code() == Code::kDamaged ||
         error.code() == Code::kStopped || error.code() == Code::kUnauthenticated;
}

struct Saved {
  std::string path;
  bool is_whole = true;  // If not, there was no room for its data and all of its text.
};

// Each saves a request durably, with the store's keys masked, and on a full disk too while a spare file is
// left. The request must have an id. Throws kUnavailable, or kInvalid if the task's id holds a key.
Saved save_unrecorded(const std::string& store, const Finish& finish, Time now);
Saved save_unrecorded(const std::string& store, const Exited& exited, Time now);
Saved save_unrecorded(const std::string& store, const Observe& observe, Time now);

// Creates the folder, and the spare files that hold room on the disk. It does what it can, and never throws.
void prepare_unrecorded(const std::string& store);

using SavedRequest = std::variant<Finish, Exited, Observe>;

// Carries out each saved request and removes its file: the finishes and sightings in order of time, and then
// the exits. A file that is no valid request goes to the refused folder. Any number of threads may call it at
// once. Throws if the log cannot be written, and leaves the rest where they are.
void record_unrecorded(const std::string& store, TaskService& tasks, const Secrets& secrets);

// The same by way of `deliver`. A request that the caller's token does not allow stays, for one that does.
// Returns how many were delivered.
std::uint64_t deliver_unrecorded(const std::string& store, const Secrets& secrets,
                                 const std::function<void(const SavedRequest&)>& deliver);
// The same for the requests of another store, whose files stay as they are. Returns how many were valid.
std::uint64_t inherit_unrecorded(const std::string& other_store, TaskService& tasks);

struct UnrecordedCount {
  std::uint64_t waiting = 0;
  std::uint64_t refused = 0;
};
UnrecordedCount count_unrecorded(const std::string& store);

}  // namespace donelog
