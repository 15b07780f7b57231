#include "projections/care/retention.h"

#include "engine/json/codec.h"
#include "projections/fleet/relay/endpoint.h"
#include "projections/tasks/task_service.h"
#include "projections/tasks/views/erasure.h"
#include "projections/tasks/views/notes.h"

namespace donelog {
namespace {

std::vector<Kept> listed(const std::map<std::string, std::uint64_t>& counts) {
  std::vector<Kept> kept;
  kept.reserve(counts.size());
  for (const auto& [name, records] : counts) kept.push_back({name, records});
  return kept;
}

}  // namespace

Retention::Retention(TaskService& tasks, Cursors& cursors) : tasks_(tasks) {
  for (const CursorStatus& status : cursors.list()) {
    // The other built-in subscribers read task state, or what the remnants keep.
    if (status.built_in && status.name != relay::kOutCursor) continue;
    Reader& reader = readers_.emplace_back(Reader{status});
    for (const Parked& parked : cursors.parked(status.name, {}, UINT64_MAX))
      reader.parked.insert(parked.position);
  }
}

std::optional<Erasure> Retention::choose(const Record& record) {
  const bool is_donelogs = record.event()["source"].string().starts_with(kOwnSourcePrefix);
  std::optional<Fact> fact = is_donelogs ? to_fact(record) : std::nullopt;
  const Task task = fact ? tasks_.lock().table().task(fact->task) : Task{};
  if (task.is_active()) {
    ++for_tasks_[task.id];
    return std::nullopt;
  }
  for (const auto& [status, parked] : readers_) {
    if (parked.contains(record.position()) ||
        (record.position() > status.position && status.filter.matches(record))) {
      ++for_cursors_[status.name];
      return std::nullopt;
    }
  }
  if (!is_donelogs) return Erasure{};
  // The fleet's facts have no free text, and nor has one that only a newer version knows.
  if (!fact)
    return Erasure{.data = {std::string(record.event()["data"].text())},
                   .extensions = {std::string(kClockAttribute)}};
  const bool is_last = fact->clock == task.clock;
  Erasure kept = without_text(std::move(*fact), record.is_stub() ? "[redacted]" : "[archived]");
  if (is_last) kept.note = {json::encode(TaskNote{task.id}, json::Empty::kOmit)};
  return kept;
}

std::vector<Kept> Retention::kept_for_tasks() const {
  return listed(for_tasks_);
}

std::vector<Kept> Retention::kept_for_cursors() const {
  return listed(for_cursors_);
}

}  // namespace donelog
