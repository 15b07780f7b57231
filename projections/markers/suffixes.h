#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "projections/tasks/model/vocabulary.h"

namespace donelog {

inline constexpr std::string_view kLedgerName = "callback_4tuple_index.jsonl";
inline constexpr std::string_view kProcessedName = "processed";

// What a name says that a file is. Files of one instant are taken in this order.
enum class FileRole : std::uint8_t {
  kLedgerRow,
  kResult,    // With no state, it means done.
  kEnvelope,  // A result that must give its state.
  kMarker,
  kWakeBuilt,
  kHandled,
  kUnknown,
  kIgnored,  // A leftover, or one of the old system's own switches.
};

struct Meaning {
  FileRole role = FileRole::kUnknown;
  TaskState state = TaskState::kDone;  // Of a marker.
  std::size_t task_size = 0;           // The name starts with so many bytes of task id.
};

// The suffixes of a marker folder's files. The longest that fits a name wins, in any letter case.
class Suffixes {
 public:
  Suffixes();

  // Adds or changes one, from `SUFFIX=MEANING`. Throws kInvalid.
  void set(std::string_view setting);

  Meaning meaning_of(std::string_view name) const;
  // The suffix that was set last for a marker of `state`, or for a result. Empty if there is none.
  std::string marker_for(TaskState state) const;
  std::string result() const { return last_for({FileRole::kResult}); }
  // Those that say that an ending was handled, without numbers.
  std::vector<std::string> handled() const;
  // The same text for the same settings.
  const std::string& settings() const { return settings_; }

 private:
  struct Suffix {
    std::string text;  // As it was given.
    std::string folded;
    Meaning meaning;
  };

  std::string last_for(Meaning meaning) const;

  std::vector<Suffix> suffixes_;
  std::string settings_;
};

}  // namespace donelog
