#pragma once

// How requests about tasks share a sync.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "projections/tasks/commands/transaction.h"

namespace donelog {

// A request that reads and changes no task but its own. It refers to the request.
struct TaskJob {
  const std::string& id;
  const std::string& task;
  std::function<void(Transaction&)> run;
  std::function<void()> fail;  // Called where the exception that ended it is being handled.
};

// `request` is a Start, an Attach, a Finish or an Exited. `answer` takes its reply.
template <class Request, class Answer>
TaskJob job_for(const Request& request, Answer answer, std::function<void()> fail) {
  return {request.id, request.task,
          [&request, answer](Transaction& transaction) { answer(carry_out(transaction, request)); },
          std::move(fail)};
}

using JobRound = std::vector<const TaskJob*>;

// Splits jobs into rounds, within which none has the task or the id of another. So each can be decided from
// what is already synced, and still sees the earlier ones that concern it.
std::vector<JobRound> rounds_of(std::span<const TaskJob> jobs);

// Lets each job decide, gives all of their batches to `commit`, and then lets each reply.
void run_round(const JobRound& round,
               const std::function<Transaction(const std::string& id, Transaction::Append)>& begin,
               const std::function<void(std::span<Batch>)>& commit);

}  // namespace donelog
