#include "projections/tasks/task_jobs.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace donelog {
namespace {

// This bounds how long a query waits for a round's decisions, and how deep `run_round` nests.
constexpr std::size_t kLargestRound = 64;

}  // namespace

std::vector<JobRound> rounds_of(std::span<const TaskJob> jobs) {
  std::vector<JobRound> rounds;
  std::unordered_map<std::string_view, std::size_t> free_from;  // The first round for a task or an id.
  for (const TaskJob& job : jobs) {
    std::size_t index = std::max(free_from[job.task], job.id.empty() ? 0 : free_from[job.id]);
    while (index < rounds.size() && rounds[index].size() == kLargestRound) ++index;
    if (index == rounds.size()) rounds.emplace_back();
    rounds[index].push_back(&job);
    free_from[job.task] = free_from[job.id] = index + 1;
  }
  return rounds;
}

// A job is one function, which decides, appends and then makes its reply from the receipts. So its append
// runs the jobs after it, and returns once the last of them has committed for all.
void run_round(const JobRound& round,
               const std::function<Transaction(const std::string& id, Transaction::Append)>& begin,
               const std::function<void(std::span<Batch>)>& commit) {
  std::vector<Batch> batches;
  auto next = round.begin();
  bool is_committed = false;
  std::function<void()> run_the_rest;
  const auto append = [&](std::span<const Event> events) {
    const std::size_t index = batches.size();
    batches.push_back({events});
    run_the_rest();
    if (const auto& error = batches[index].error) throw Error(*error);
    return std::move(batches[index].receipts);
  };
  run_the_rest = [&] {
    while (next != round.end()) {
      const TaskJob& job = **next++;
      try {
        Transaction transaction = begin(job.id, std::cref(append));
        job.run(transaction);
      } catch (const std::exception&) {
        job.fail();
      }
    }
    if (!std::exchange(is_committed, true) && !batches.empty()) commit(batches);
  };
  run_the_rest();
}

}  // namespace donelog
