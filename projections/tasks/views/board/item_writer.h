#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/log/log.h"
#include "projections/tasks/views/backlog.h"
#include "projections/tasks/views/board/items.h"

namespace donelog {

class Secrets;

// Derives `Items` from the log by the rules of `evolve`. It holds the state of only the latest tasks to
// change, and replays any other from its stream when that changes again.
class ItemWriter {
 public:
  // It holds up to twice `tasks_held`, and those of one call.
  ItemWriter(Items& items, std::size_t tasks_held) : items_(items), tasks_held_(tasks_held) {}

  // Takes the log's next records. If it throws, it has taken none.
  void add(Log& log, std::string_view lines, const Secrets& secrets);

 private:
  struct Replay {
    Task task;
    std::unique_ptr<ScratchState> backlog;  // Only while the task has one.
    std::optional<ItemIndex> first_item;
  };
  using Replays = std::unordered_map<std::string, Replay>;
  struct Input;

  bool recall(const std::string& task);
  void replay_streams(Log& log, const std::vector<std::string>& tasks, Position to);
  Position find_ending(Log& log, const std::string& task, const Ref& ending) const;
  void apply(const Input& input, const Secrets& secrets);
  void add_item(Replay& replay, const Input& input, Phase phase, const Secrets& secrets);
  void set_phase(Position item, Phase phase, Position now);
  std::uint64_t team_number(const std::string& name, Position position);

  Items& items_;
  std::size_t tasks_held_;
  Replays newer_;
  Replays older_;
  std::unordered_map<std::string, std::uint64_t> team_numbers_{{"", 0}};
};

}  // namespace donelog
