#include "projections/wakes/due/neglect.h"

#include <set>

#include "projections/tasks/task_service.h"
#include "projections/wakes/due/collectors.h"

namespace donelog {

std::vector<Neglect> find_neglect(TaskService& tasks, const std::string& store) {
  const std::vector<Collector> collectors = collectors_of(store);
  auto reading = tasks.read();
  const QueueReader open = reading.table().queue(Queue::kAges);
  const Time now = tasks.now();
  std::vector<Neglect> found;
  for (const Collector& collector : collectors) {
    Neglect& neglect = found.emplace_back(Neglect{collector.name, open_limit_of(collector)});
    std::set<std::string> late;
    for (const Lane& lane : open.lanes()) {
      if (collector_of(collectors, lane.team) != collector.name) continue;
      const Duration limit =
          neglect.limit + (lane.fan_out.empty() ? Duration{} : patience_of(collector.remind));
      open.only({lane}).each_since({}, [&](Time since, const std::string& task) {
        if (since + limit > now) return false;
        late.insert(task);
        if (!neglect.since || since < *neglect.since)
          std::tie(neglect.oldest, neglect.since) = std::tie(task, since);
        return true;
      });
    }
    neglect.tasks = late.size();
  }
  return found;
}

}  // namespace donelog
