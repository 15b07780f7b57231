#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/log/state_store.h"
#include "engine/proof/record_check.h"
#include "engine/store/contents.h"

namespace donelog::store {

// Visits the state's keys. Without the projections it reads none of theirs, so damage to those does no harm.
void scan_state(const Database& database, bool with_projections, const EntrySink& visit);

// Makes a new store from the lines of another, byte for byte. The store is of no use until `finish` returns.
class Builder {
 public:
  // `directory` holds no store.
  Builder(const std::string& directory, const std::string& id, const StoreOptions& options);

  // Adds the next record and returns its leaf hash. Throws kDamaged if it cannot be that.
  Hash add(std::string_view line);
  // Copies the state's keys as of one moment.
  void add_state(const Database& from, bool with_projections);

  const RecordCheck& records() const { return check_; }
  // Makes it durable, and returns its head.
  Position finish();

 private:
  void commit(Durability durability);

  Fd held_;
  std::optional<Contents> contents_;
  RecordCheck check_;
  std::optional<Writes> writes_;
  std::optional<RecordWriter> writer_;
  std::size_t uncommitted_bytes_ = 0;
};

}  // namespace donelog::store
