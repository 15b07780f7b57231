#pragma once

// What the store's redaction and archival events tell the projections of tasks. After each, their state is
// the same whether they have seen the records, or only what is left of them.

#include <optional>
#include <string>
#include <vector>

#include "engine/log/filter.h"
#include "projections/tasks/model/fact.h"

namespace donelog {

struct TaskNote {
  std::string task;
  // With neither of these two, the task's last record has been archived.
  std::optional<Ref> ending;     // Its digests are erased.
  std::string reading;           // So is that of a file, whose `name_of_reading` this is.
  std::optional<Position> text;  // The first of the ending's records with a reason.

  bool is_archival() const { return !ending && reading.empty(); }
};
BOOST_DESCRIBE_STRUCT(TaskNote, (), (task, ending, reading, text))

// `filter`, and the events that have notes.
Filter with_notes(Filter filter);

// None for any other record.
std::vector<TaskNote> notes_in(const Record& record);

}  // namespace donelog
