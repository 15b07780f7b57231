#include "projections/tasks/death_watch.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "projections/tasks/unrecorded.h"

namespace donelog {
namespace {

std::string obituary(const Vigil& vigil) {
  constexpr std::size_t kListed = 8;
  std::vector<std::string> pids;
  for (const ProcessId& process : vigil.processes) {
    if (pids.size() < kListed) pids.push_back(std::to_string(process.pid));
  }
  const bool rebooted = std::ranges::none_of(vigil.processes, is_of_this_boot);
  return fmt::format("{} {} ended without finish{}", pids.size() == 1 ? "pid" : "pids", join(pids, ", "),
                     rebooted ? ": the machine was restarted" : "");
}

}  // namespace

Watch::Watch(TaskService& tasks, Log& log, std::string store, KeyWatch& keys, const Clock& clock, Probe probe)
    : tasks_(tasks),
      log_(log),
      store_(std::move(store)),
      keys_(keys),
      clock_(clock),
      probe_(std::move(probe)) {}

Outlook Watch::sweep() {
  seen_ = log_.head();
  watched_.clear();
  tasks_.yield_if_replaced();
  Outlook outlook;
  std::vector<Vigil> dead;
  std::vector<Vigil> timed;
  for (Vigil& vigil : tasks_.vigils()) {
    if (has_died(vigil, outlook)) {
      dead.push_back(std::move(vigil));
      continue;
    }
    watched_.insert(vigil.task);
    if (vigil.deadline) timed.push_back(std::move(vigil));
  }

  // The order matters. Whatever a process that is gone by now has said is in the log or in this folder.
  record_unrecorded(store_, tasks_, *keys_.secrets());
  for (const Vigil& vigil : dead) {
    // The count voids the death if another process was attached since the probe.
    tasks_.exited({.task = vigil.task,
                   .attempt = vigil.attempt,
                   .reason = obituary(vigil),
                   .processes = vigil.processes.size(),
                   .start = vigil.start});
  }
  for (const Vigil& vigil : timed) {
    // One that has passed stays in the outlook until a sweep finds it settled, as the clock may step back.
    if (*vigil.deadline <= clock_.now()) tasks_.alert_if_overdue(vigil.task, vigil.attempt);
    outlook.deadline = std::min(outlook.deadline.value_or(*vigil.deadline), *vigil.deadline);
  }
  return outlook;
}

bool Watch::has_died(const Vigil& vigil, Outlook& outlook) const {
  const ProcessId* alive = nullptr;
  for (const ProcessId& process : vigil.processes) {
    const Liveness liveness = probe_(process);
    if (liveness == Liveness::kUnknown) return false;  // Then the end of the others would prove nothing.
    if (liveness == Liveness::kAlive) alive = &process;
  }
  if (alive != nullptr) outlook.processes.push_back(*alive);
  return alive == nullptr && !vigil.processes.empty();
}

bool Watch::has_news() {
  keys_.secrets();  // So that a key is known before an edit can break its file.
  bool news = false;
  const Position head = log_.head();
  log_.read({.filter = {.types = {"task.started", "task.attached", "fleet.*"}},
             .from = seen_ + 1,
             .to = head,
             .limit = 1},
            [&](std::string_view /*lines*/) { return news = true; });
  if (!news && !watched_.empty()) {
    for_each_record(log_, {.filter = ending_events(), .from = seen_ + 1, .to = head},
                    [&](const Record& record) { news = news || watched_.contains(record.stream()); });
  }
  if (!news) seen_ = head;
  return news;
}

}  // namespace donelog
