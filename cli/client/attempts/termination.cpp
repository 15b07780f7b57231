#include "cli/client/attempts/termination.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <thread>

#include <fmt/format.h>

#include "cli/client/agents/panes.h"
#include "engine/process/forwarder.h"
#include "engine/process/process_table.h"
#include "projections/tasks/run_identity.h"

namespace donelog::cli {
namespace {

// Whether others depend on it, though the attempt may have started it.
bool is_shared(const ProcessEntry& process, const std::set<std::int32_t>& spared) {
  return spared.contains(process.pid) || process.name == kTmuxServer || process.name == kForwarderName ||
         process.name == "donelogd";
}

// Whether it is shared, or descends from a shared process that has the run's variable too. A tmux server
// hands its variables to every later session, whoever opens it.
bool is_under(const ProcessEntry& process, const std::set<std::int32_t>& spared) {
  const std::string own = variable_of(process.pid, kRunVariable);
  for (std::optional<ProcessEntry> at = process; at && variable_of(at->pid, kRunVariable) == own;
       at = find_process(at->parent)) {
    if (is_shared(*at, spared)) return true;
  }
  return false;
}

void send(const ProcessId& process, int signal) {
  // The descriptor cannot come to stand for another process, as the pid can.
  if (const Fd target = exit_descriptor(process)) {
    syscall(SYS_pidfd_send_signal, target.get(), signal, nullptr, 0);
  } else if (probe(process) == Liveness::kAlive) {
    kill(process.pid, signal);
  }
}

}  // namespace

std::vector<ProcessId> processes_to_end(const std::string& store, const Cancelled& cancelled, bool named) {
  const auto is_alive = [](const ProcessId& process) { return probe(process) == Liveness::kAlive; };
  std::set<std::int32_t> spared{getpid()};
  for (const ProcessId& other : cancelled.others) {
    if (is_alive(other)) spared.insert(other.pid);
  }
  std::set<std::int32_t> chosen;
  for (const CancelledProcess& each : cancelled.processes) {
    if ((each.launched || named) && !each.shared_with && is_alive(each.process))
      chosen.insert(each.process.pid);
  }
  const auto is_its_run = [&](std::string_view value) {
    const auto run = parse_run_identity(value);
    return run && run->task == cancelled.task && run->attempt == std::to_string(number(cancelled.attempt)) &&
           is_store_of(*run, store);
  };
  for (const ProcessEntry& process : processes_with(kRunVariable, is_its_run)) {
    if (!is_under(process, spared)) chosen.insert(process.pid);
  }
  for (const ProcessEntry& process : descendants_of(std::vector(chosen.begin(), chosen.end()))) {
    if (chosen.contains(process.parent) && !is_shared(process, spared)) chosen.insert(process.pid);
  }
  std::vector<ProcessId> processes;
  std::ranges::transform(chosen, std::back_inserter(processes), identify);
  std::erase_if(processes, std::not_fn(is_alive));
  return processes;
}

std::vector<std::int32_t> terminate(const std::function<std::vector<ProcessId>()>& find, Duration grace) {
  std::vector<ProcessId> all;
  const auto send_to_all = [&](int signal) {
    for (ProcessId& process : find()) {
      if (std::ranges::count(all, process) == 0) all.push_back(std::move(process));
    }
    for (const ProcessId& process : all) send(process, signal);
  };
  const auto await_end = [&](Duration patience) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    const auto is_alive = [](const ProcessId& process) { return probe(process) == Liveness::kAlive; };
    while ((std::ranges::any_of(all, is_alive) || !find().empty()) &&
           std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(20ms);
  };
  send_to_all(SIGTERM);
  for (const ProcessId& process : all)
    send(process, SIGCONT);  // A stopped process would not see the SIGTERM.
  await_end(grace);
  // A process may fork between the search and the signal.
  for (int round = 0; round < 3; ++round) {
    send_to_all(SIGKILL);
    await_end(500ms);
  }
  std::vector<std::int32_t> pids;
  std::ranges::transform(all, std::back_inserter(pids), &ProcessId::pid);
  return pids;
}

}  // namespace donelog::cli
