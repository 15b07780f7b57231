#pragma once

#include <optional>

#include "projections/tasks/views/task_table.h"
#include "projections/wakes/due/wakes.h"

namespace donelog {

// The part of the queues that is one collector's. `policy` must outlive it.
class Share {
 public:
  explicit Share(const WakePolicy& policy) : policy_(policy) {}

  // How long an ending waits in this lane before the collector gets it. Nothing if it never does.
  std::optional<Duration> wait_in(Queue queue, const Lane& lane) const;
  // The same for endings of this kind, or nothing if they are not in the queue.
  std::optional<Duration> wait_in(Queue queue, const EndingKind& kind) const;

  QueueReader read(const TaskTable& table, Queue queue) const;
  // The task's backlog in this queue, as far as it is the collector's.
  Selection select(Queue queue, std::size_t limit = SIZE_MAX) const;

 private:
  const WakePolicy& policy_;
};

}  // namespace donelog
