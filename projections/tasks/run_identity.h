#pragma once

// How the processes under a `run` know it, and learn whether it is still there.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/file.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {

inline constexpr const char* kRunVariable = "DONELOG_RUN";

struct RunIdentity {
  std::string secret;     // 32 hex digits.
  std::string folder_id;  // The device and inode of the store's folder.
  std::string mounts_id;  // The same of the run's mount namespace.
  std::string attempt;    // This and the task are as the run set DONELOG_ATTEMPT and DONELOG_TASK.
  std::string task;
  std::string store;
};

// The identity of a run that is the calling process.
RunIdentity new_run_identity(const std::string& store, const std::string& task, Attempt attempt);
// The run is alive for as long as any process has this descriptor, which programs do not inherit. It is a
// lock on one byte of the store's folder, so it shows through a read-only mount and in any PID namespace.
Fd hold_alive(const RunIdentity& run);

// The value of kRunVariable, and back. The latter gives nothing for any other text.
std::string format_run_identity(const RunIdentity& run);
std::optional<RunIdentity> parse_run_identity(std::string_view text);

enum class RunState {
  kAlive,
  kGone,
  kStoreHidden,  // The caller cannot see the run's store, and so cannot tell.
};
RunState state_of(const RunIdentity& run);

// Whether `store` is the run's, by the same path or another.
bool is_store_of(const RunIdentity& run, const std::string& store);

}  // namespace donelog
