// Agents in tmux.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/base/time.h"
#include "engine/process/identity.h"

namespace donelog::cli {

// Its name in the table of processes.
inline constexpr std::string_view kTmuxServer = "tmux: server";

// Runs a tmux command, and returns what it printed, less the last newline. A server that this starts gets
// none of a task's variables. Throws kUnavailable.
std::string tmux(std::vector<std::string> words);

bool has_terminal(std::int32_t pid);

// The command that shows the pane which is this process's terminal. Empty if it has none.
std::string attach_command(std::int32_t pid);

// What the hooks of the agent in a pane have said of it. It is kept in the store's `panes/`, and is not
// durable.
class Pane {
 public:
  struct State {
    ProcessId agent;
    bool is_idle = false;
    std::optional<Time> told;  // When a wake was typed, if no hook has run since.
  };

  // `id` is such as %3.
  Pane(const std::string& store, std::string_view server_pid, std::string_view id);
  // The one that the caller's variables name, if any.
  static std::optional<Pane> around(const std::string& store);

  // Nothing unless its agent is alive.
  std::optional<State> state() const;
  void set_state(const State& state) const;

  // An agent that has been sent a wake is a collector.
  void mark_collector(const ProcessId& agent) const;
  // Nothing unless it is alive.
  std::optional<ProcessId> collector() const;

 private:
  std::string path_;
};
BOOST_DESCRIBE_STRUCT(Pane::State, (), (agent, is_idle, told))

}  // namespace donelog::cli
