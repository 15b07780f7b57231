#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string_view>

#include "engine/log/local_log.h"
#include "projections/tasks/views/status.h"
#include "projections/tasks/views/status_reader.h"
#include "projections/tasks/views/task_list.h"

namespace donelog {

// Answers queries about past moments. A task that has changed since is replayed from its own stream, and any
// other is as it is now. Any thread may call it.
class Past {
 public:
  // `TaskTable::each_known_task` on the present. Its visitor is quick, so it may hold a lock.
  using EachLiveTask = std::function<void(std::string_view after, const TaskList::TaskSink& visit)>;

  Past(LocalLog& log, EachLiveTask each_live_task) : log_(log), each_live_task_(std::move(each_live_task)) {}

  // Throws kInvalid if `as_of` is past the head.
  FoundTasks find(const StatusQuery& query, Position as_of);

 private:
  class Then;
  struct Inbox;

  LocalLog& log_;
  EachLiveTask each_live_task_;
  std::mutex mutex_;
  // An inbox's order takes a walk over all tasks, which its pages share. The latest used is first.
  std::list<std::shared_ptr<Inbox>> inboxes_;
};

}  // namespace donelog
