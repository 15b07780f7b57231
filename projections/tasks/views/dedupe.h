#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/subscription/projection.h"
#include "projections/tasks/model/fact.h"
#include "projections/tasks/views/notes.h"

namespace donelog {

// The `dedupe` projection: maps a task and the SHA-256 of a result's content to where it was first recorded,
// and remembers the files and ledger rows that have been read.
class DedupeProjection final : public Projection {
 public:
  std::string name() const override { return "dedupe"; }
  std::uint32_t version() const override { return 2; }
  Filter filter() const override { return with_notes({.types = {"task.result_written", "task.file_read"}}); }
  ArchiveUse archive_use() const override { return ArchiveUse::kNone; }
  void apply(const Record& record, State& state) override;
};

// What a reading is known by once its digest is erased.
std::string name_of_reading(const FileRead& file);
// The same for two readings of one file, or for two ledger rows about one result.
std::string key_of_file(const std::string& task, const FileRead& file);
bool has_read(const State& dedupe, std::string_view key);

std::optional<Position> find_content(const State& dedupe, std::string_view task, std::string_view sha256);

}  // namespace donelog
