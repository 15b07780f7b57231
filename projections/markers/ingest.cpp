#include "projections/markers/ingest.h"

#include "projections/markers/rules.h"
#include "projections/tasks/task_service.h"
#include "projections/tasks/views/dedupe.h"

namespace donelog {

std::vector<Ingested> ingest(TaskService& tasks, const Ingest& request) {
  auto locked = tasks.lock();
  Transaction transaction = request.dry_run ? locked.begin_dry_run() : locked.begin();
  const State& dedupe = locked.dedupe();
  const TaskAccess access{
      [&](const std::string& task, const auto& needed) { return transaction.task(task, Selection{needed}); },
      [&](const std::string& task, std::vector<Change> changes) {
        transaction.add(task, std::move(changes));
      },
      [&](const std::string& key) { return has_read(dedupe, key); }, locked.writer()};
  std::vector<Ingested> answers;
  const auto decide = [&] { answers = read_files(request.files, transaction.now(), access); };
  request.dry_run ? decide() : void(transaction.run(decide));
  return answers;
}

}  // namespace donelog
