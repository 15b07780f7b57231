#include "projections/tasks/views/erasure.h"

#include <map>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "projections/tasks/model/fact.h"

namespace donelog {
namespace {

// Nothing if the fact has no free text and `is_optional`.
std::optional<Erasure> erasure_of(Fact fact, bool is_optional = false) {
  // Erased text is replaced by a word and not removed, since task state depends on whether there was text.
  if (!edit_free_text(fact, [](std::string& text) { text = "[redacted]"; }) && is_optional)
    return std::nullopt;
  const Event event = to_event(fact);
  return Erasure{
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
    } else if (const auto* ended = std::get_if<Ended>(&fact->change)) {
      if (awaiting) visit(*std::exchange(awaiting, std::nullopt), fact->ref);
      visit(*fact, ended->reopens ? ended->reopens->ending : fact->ref);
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
    if (const auto fact = to_fact(record)) {
      if (auto alone = erasure_of(*fact, /*is_optional=*/true)) return {std::move(*alone)};
    }
    throw Error(
        Code::kInvalid,
        fmt::format("record {} is donelog's own {}, which holds no payload", number(position), record.type()),
        "Of a task's records, only results, endings, starts and the notes of acknowledgements hold free "
        "text.");
  }
  std::vector<Erasure> erasures;
  each_text(log, record.stream(), [&](const Fact& fact, const Ref& ending) {
    if (ending == *chosen) erasures.push_back(erasure_of(fact).value());
  });
  return erasures;
}

}  // namespace donelog
