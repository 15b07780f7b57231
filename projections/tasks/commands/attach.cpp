#include "projections/tasks/commands/attach.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/model/local_part.h"

namespace donelog {
namespace {

// Each fact about a task reads and writes all of its processes.
constexpr std::size_t kMostProcesses = 1000;

}  // namespace

std::optional<Attached> decide(const Task& task, const Attach& attach, std::string_view writer) {
  const Attempt attempt = attach.attempt.value_or(current_attempt(task, writer));
  const Run* run = own_run(task, attempt, writer);
  if (run == nullptr || run->is_expected) {
    throw Error(
        Code::kNotFound,
        fmt::format(
            "attempt {} of {} was not started{}", number(attempt), printable(task.id),
            task.run(attempt) != nullptr && !task.run(attempt)->is_expected ? " on this machine" : ""),
        fmt::format("Start one with the process: donelog start {} --pid {}", shell_word(task.id),
                    attach.process.pid));
  }
  if (run->is_cited || std::ranges::count(run->processes, attach.process) > 0) return std::nullopt;
  if (run->processes.size() >= kMostProcesses) {
    throw Error(Code::kInvalid,
                fmt::format("attempt {} of {} has {} processes, which is the limit", number(attempt),
                            printable(task.id), kMostProcesses),
                "Attach one process that outlives the others, such as their parent.");
  }
  return Attached{attempt, attach.process, run->ref, attach.launched};
}

Running carry_out(Transaction& transaction, const Attach& attach) {
  const Task& task = transaction.known_task(attach.task);
  Attempt attempt = attach.attempt.value_or(current_attempt(task, transaction.writer()));
  const auto& facts = transaction.run([&] {
    if (const auto folder = transaction.folder_of(attach.task, attempt)) folder->add_masks(attach.masks);
    if (auto attached = decide(task, attach, transaction.writer()))
      transaction.add(attach.task, std::move(*attached));
  });
  for (const Fact& fact : facts) {
    const auto* attached = std::get_if<Attached>(&fact.change);
    if (attached == nullptr || fact.task != attach.task) throw transaction.reused();
    attempt = attached->attempt;
  }
  const Run* run = own_run(task, attempt, transaction.writer());
  return {attach.task, attempt, run != nullptr ? run->position : Position{}, run == nullptr || run->wake};
}

}  // namespace donelog
