#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace donelog {

enum class Code {
  kNotFound,         // A negative answer: no such store, stream or record.
  kInvalid,          // Bad usage or input. Nothing was written.
  kConflict,         // The request contradicts the log. Nothing was written.
  kDamaged,          // The store is not what was acknowledged.
  kUnavailable,      // Could not be recorded or reached. A write's outcome is unknown; repeating it is safe.
  kStopped,          // A wait ended because someone stopped the owner.
  kUnauthenticated,  // The caller has no valid token. Nothing was written.
  kForbidden,        // Its token does not allow this. Nothing was written.
};

constexpr auto names_of(Code /*unused*/) {
  return std::to_array<std::string_view>({"not_found", "invalid", "conflict", "damaged", "unavailable",
                                          "stopped", "unauthenticated", "forbidden"});
}

// A way out of an error that takes another call on the store. The engine cannot know what a program calls
// that, so it names the remedy, and leaves the hint to the program.
enum class Remedy {
  kNone,
  kSalvage,          // Copy what still verifies into a new store.
  kRebuild,          // The records are whole. Derive the indexes and projections again.
  kUpgrade,          // A newer version wrote the store, or one of its records.
  kRestoreBackup,    // The store is a backup. Make a store from it.
  kEndOtherProcess,  // Another process has the store open. The subject is its folder.
  kReadNewest,       // See how far the log goes.
  kListCursors,
  kDropCursor,  // The subject of these three is the cursor.
  kListParked,
  kRetryParked,
  kGiveWholeExport,
  kSalvageExport,  // Keep the export's other records.
  kGiveWholeCheckpoint,
  kGiveWholeKey,
  kGiveMatchingKey,
  kFindArchive,  // A file of the archive is missing or damaged. The subject is its name.
};

constexpr auto names_of(Remedy /*unused*/) {
  return std::to_array<std::string_view>(
      {"none", "salvage", "rebuild", "upgrade", "restore_backup", "end_other_process", "read_newest",
       "list_cursors", "drop_cursor", "list_parked", "retry_parked", "give_whole_export", "salvage_export",
       "give_whole_checkpoint", "give_whole_key", "give_matching_key", "find_archive"});
}

enum class Position : std::uint64_t;
enum class Version : std::uint64_t;

// Why an append was refused.
struct Conflict {
  enum class Reason { kWrongVersion, kIdReused, kConditionFailed };

  Reason reason{};
  std::string stream;  // This and the two versions are for kWrongVersion.
  Version expected{};
  Version actual{};
  // Of the event that has the id, or of the first record that matches. 0 if one batch uses an id twice.
  Position position{};
};

constexpr auto names_of(Conflict::Reason /*unused*/) {
  return std::to_array<std::string_view>({"wrong_version", "id_reused", "condition_failed"});
}

// The one exception type. The message says what happened, and the hint or the remedy what to do next. The
// words are for people: code decides by `code`, `remedy` and `conflict`.
class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message, std::string hint = {})
      : std::runtime_error(message), code_(code), hint_(std::move(hint)) {}
  Error(Code code, const std::string& message, Remedy remedy, std::string subject = {})
      : std::runtime_error(message), code_(code), remedy_(remedy), subject_(std::move(subject)) {}

  Error(Conflict conflict, const std::string& message, std::string hint)
      : std::runtime_error(message),
        code_(Code::kConflict),
        hint_(std::move(hint)),
        conflict_(std::move(conflict)) {}

  Code code() const { return code_; }
  const std::string& hint() const { return hint_; }
  Remedy remedy() const { return remedy_; }
  // What the remedy applies to, if it needs one.
  const std::string& subject() const { return subject_; }

  const std::optional<Conflict>& conflict() const { return conflict_; }

  // The same error in other words.
  Error with_message(const std::string& message) const {
    Error reworded = *this;
    static_cast<std::runtime_error&>(reworded) = std::runtime_error(message);
    return reworded;
  }
  Error with_hint(std::string hint) const {
    Error reworded = *this;
    reworded.hint_ = std::move(hint);
    return reworded;
  }

 private:
  Code code_;
  std::string hint_;
  Remedy remedy_ = Remedy::kNone;
  std::string subject_;
  std::optional<Conflict> conflict_;
};

}  // namespace donelog
