#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "projections/tasks/views/backlog.h"

namespace donelog {

// Where a task stands in the inbox. Places sort as their keys do.
struct InboxPlace {
  std::size_t section = 0;
  Position position{};  // Of the task's oldest open ending.
  auto operator<=>(const InboxPlace&) const = default;

  // Nothing if the task has no open ending of these teams. None means all.
  static std::optional<InboxPlace> of(const Task& task, std::span<const std::string> teams = {});
  // Whether all of the task's open endings are adopted.
  bool is_adopted() const;
  std::string key() const;
};

struct InboxPart {
  std::string_view after;  // A key that a visitor was given.
  bool skip_adopted = false;
  std::span<const std::string> teams;  // None means all.
};

// The tasks at one moment. Each visitor returns whether to go on, and is given a key from which a later call
// can resume. A long search also visits tasks that do not exist, so that its caller can pause it.
class TaskList {
 public:
  using TaskSink = std::function<bool(std::string_view key, const Task& task)>;

  virtual ~TaskList() = default;

  // A task that is not known has no attempts.
  virtual Task task(const std::string& id) const = 0;
  virtual Task with_backlog(Task task, const Selection& selection) const = 0;
  // In order of id.
  virtual void each_task(std::string_view after, const TaskSink& visit) const = 0;
  // Tasks with an open ending: failures first, then oldest first.
  virtual void each_in_inbox(const InboxPart& part, const TaskSink& visit) const = 0;
  // In order of id, at least those with a recent attempt in this group.
  virtual void each_member(const std::string& fan_out, std::string_view after,
                           const TaskSink& visit) const = 0;
};

}  // namespace donelog
