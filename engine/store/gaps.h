#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/store/recovery.h"

namespace donelog::store {

// Makes a whole log of lines that are in order, but of which some are missing.
class GapFiller {
 public:
  // Passes over `lines` once. The log is to reach `head` at least.
  GapFiller(LineSource lines, Position head);

  bool has_gaps() const { return !missing_.empty(); }

  // Takes what is missing from another copy of the log, and returns how many records that is. Throws kInvalid
  // if its records beside a gap are not ours.
  std::uint64_t fill_from(const LineSource& copy);

  // Tells of a record's stream or type, in case it is missing. `list` is as in lists.h.
  void add_clue(std::string_view list, Position position);

  // Visits a line for each position: its record, or else a mark under `source`. Returns those marks' gaps.
  std::vector<Gap> each_line(const std::string& source, const std::function<void(std::string_view)>& visit);

 private:
  struct Lost {
    std::string stream;  // Each is empty if it is not known.
    std::string type;
  };

  void each_present(const std::function<void(std::string_view)>& visit) const;
  void find_missing();
  void infer_streams();

  LineSource lines_;
  Position head_;
  std::map<Position, std::string> filled_;
  std::map<Position, Lost> missing_;
  std::map<Position, std::string> neighbours_;  // The bookmarks of the records on either side of a gap.
};

}  // namespace donelog::store
