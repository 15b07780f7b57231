#include "projections/tasks/views/notes.h"

#include "engine/json/codec.h"
#include "engine/log/own_source.h"
#include "engine/proof/remnant.h"

namespace donelog {

Filter with_notes(Filter filter) {
  filter.types.emplace_back(kArchivalType);
  filter.types.emplace_back(kRedactionType);
  return filter;
}

std::vector<TaskNote> notes_in(const Record& record) {
  const json::View notes = is_store_note(record) ? record.event()["data"]["notes"] : json::View();
  return notes ? json::decode<std::vector<TaskNote>>(notes) : std::vector<TaskNote>();
}

}  // namespace donelog
