// What tells an executor and a collector from any other agent.
#pragma once

#include <optional>
#include <string>

#include <boost/describe/class.hpp>

#include "engine/process/identity.h"
#include "projections/tasks/commands/attempt_folder.h"

namespace donelog::cli {

// What the agent under a `run` has told its hooks, for `run` to know when it exits. It is kept in the
// attempt's folder.
struct RunsAgent {
  ProcessId process;
  bool is_closed = false;
  std::string api_error;  // That of its last turn, if it is headless.
};
BOOST_DESCRIBE_STRUCT(RunsAgent, (), (process, is_closed, api_error))

std::optional<RunsAgent> read_runs_agent(const AttemptFolder& folder);
void write_runs_agent(const AttemptFolder& folder, const RunsAgent& agent);

// One of the caller's variables. It is empty if the caller has it only from a tmux server, which hands the
// variables of whoever started it to every later pane.
std::string own_variable(const char* name);

// Whether it was started to answer one prompt and exit.
bool is_headless(const ProcessId& agent);

}  // namespace donelog::cli
