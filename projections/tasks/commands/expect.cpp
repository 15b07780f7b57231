#include "projections/tasks/commands/expect.h"

#include <map>
#include <set>

#include "projections/tasks/commands/start.h"
#include "projections/tasks/commands/transaction.h"

namespace donelog {

std::vector<Expected> carry_out(Transaction& transaction, const Expect& expect) {
  if (expect.tasks.empty()) throw Error(Code::kInvalid, "name a task to expect");
  std::set<std::string> tasks;
  std::vector<Expected> answers;
  for (const std::string& task : expect.tasks) {
    check_task_id(task);
    if (tasks.insert(task).second) answers.push_back({task});
  }
  const auto& facts = transaction.run([&] {
    for (const Expected& answer : answers) {
      const Task& task = transaction.task(answer.task);
      if (task.state() == TaskState::kRunning) continue;
      Started expected =
          decide(task, Start{.team = expect.team, .deadline = expect.within, .group = expect.group},
                 transaction.now());
      expected.is_expected = true;
      transaction.add(answer.task, std::move(expected));
    }
  });
  std::map<std::string, Attempt> recorded;
  for (const Fact& fact : facts) {
    const auto* expected = std::get_if<Started>(&fact.change);
    if (expected == nullptr || !expected->is_expected || !tasks.contains(fact.task))
      throw transaction.reused();
    recorded[fact.task] = expected->attempt;
  }
  for (Expected& answer : answers) {
    answer.running = !recorded.contains(answer.task);
    answer.attempt = answer.running ? transaction.task(answer.task).attempt() : recorded[answer.task];
  }
  return answers;
}

}  // namespace donelog
