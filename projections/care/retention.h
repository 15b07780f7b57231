#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/proof/redaction.h"
#include "engine/subscription/cursors.h"

namespace donelog {

class TaskService;

// Old records that stay in the store for one task, or for one cursor.
struct Kept {
  std::string name;
  std::uint64_t records = 0;
};
BOOST_DESCRIBE_STRUCT(Kept, (), (name, records))

// Decides which old records can be archived, and what their remnants keep. The arguments must outlive it.
class Retention {
 public:
  // It goes by where the cursors stand now.
  Retention(TaskService& tasks, Cursors& cursors);

  // Nothing if the record is still needed.
  std::optional<Erasure> choose(const Record& record);

  // So far, by name. A record counts for the first that needs it.
  std::vector<Kept> kept_for_tasks() const;
  std::vector<Kept> kept_for_cursors() const;

 private:
  struct Reader {
    CursorStatus status;
    std::set<Position> parked;
  };

  TaskService& tasks_;
  std::vector<Reader> readers_;
  std::map<std::string, std::uint64_t> for_tasks_;
  std::map<std::string, std::uint64_t> for_cursors_;
};

}  // namespace donelog
