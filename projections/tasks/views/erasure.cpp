#include "projections/tasks/views/erasure.h"

#include <map>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "projections/tasks/model/fact.h"

namespace donelog {
namespace {

// Erased text is replaced by a word and not removed, since task state depends on whether there was text.
void blot(std::string& text) {
  if (!text.empty()) text = "[redacted]";
}

void blot(std::optional<std::string>& text) {
  if (text) blot(*text);
}

Erasure erasure_of(Fact fact) {
  if (auto* result = std::get_if<ResultWritten>(&fact.change)) {
    blot(result->reason);
    blot(result->report_path);
    result->data = {};
  } else {
    auto& ended = std::get<Ended>(fact.change);
    blot(ended.reason);
    blot(ended.report);
  }
  const Event event = to_event(fact);
  return {
      fact.position, {std::string(json::View(event.text())["data"].text())}, {std::string(kClockAttribute)}};
}

// Calls `visit` with each result and ending of a task, and the ending that it belongs to.
void each_text(Log& log, const std::string& task,
               const std::function<void(const Fact&, const Ref& ending)>& visit) {
  std::map<std::string, std::optional<Fact>> results;  // Each writer's, of its ending that comes next.
  for_each_record(log, {.filter = {task, task_events().types}}, [&](const Record& record) {
    auto fact = to_fact(record);
    if (!fact) return;
    std::optional<Fact>& awaiting = results[writer_of(fact->ref)];
    if (const auto* result = std::get_if<ResultWritten>(&fact->change)) {
      result->repeats ? visit(*fact, *result->repeats) : void(awaiting = std::move(fact));
    } else if (std::holds_alternative<Ended>(fact->change)) {
      if (awaiting) visit(*std::exchange(awaiting, std::nullopt), fact->ref);
      visit(*fact, fact->ref);
    }
  });
}

}  // namespace

std::vector<Erasure> erasures_for(Log& log, Position position) {
  const std::string line = line_at(log, position);
  const Record record(line);
  if (!record.event()["source"].string().starts_with(kOwnSourcePrefix))
    return {{position, {}, {std::string(kClockAttribute)}}};

  std::optional<Ref> chosen;
  each_text(log, record.stream(), [&](const Fact& fact, const Ref& ending) {
    if (fact.position == position) chosen = ending;
  });
  if (!chosen) {
    throw Error(
        Code::kInvalid,
        fmt::format("record {} is donelog's own {}, which holds no payload", number(position), record.type()),
        "Of a task's records, only results and endings hold an executor's text.");
  }
  std::vector<Erasure> erasures;
  each_text(log, record.stream(), [&](const Fact& fact, const Ref& ending) {
    if (ending == *chosen) erasures.push_back(erasure_of(fact));
  });
  return erasures;
}

}  // namespace donelog
