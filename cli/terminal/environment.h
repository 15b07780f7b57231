#pragma once

#include <string>
#include <string_view>

namespace donelog::cli {

// A variable of the environment. Empty if it is not set.
std::string environment(const char* name);

// Whether DONELOG_TASK and DONELOG_ATTEMPT were set by a `run` that is gone, as in a tmux server that it
// started. Variables that were set by hand never are.
bool variables_outlived_run();
// The same of DONELOG_ATTEMPT alone, which stays behind when a new pane is given only its task.
bool attempt_outlived_run();

// The task that the caller is working on, from DONELOG_TASK. Empty if there is none, or its `run` is gone.
std::string executor();

// The login name, or the user's number where no variable gives one.
std::string user_name();

// Empty if it has been removed.
std::string working_directory_if_any();

// `path` from the root. `~/` is the home directory, and a relative path starts from `base`, or from the
// working directory if that is empty. Throws kInvalid if `path` is empty.
std::string absolute_path(std::string_view path, std::string_view base = {});

// The store to use without --store. It never depends on the working directory: it throws kInvalid instead.
std::string default_store();

}  // namespace donelog::cli
