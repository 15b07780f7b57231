#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/log/log.h"
#include "engine/log/state_store.h"

namespace donelog {

// One projection's keys and values. It shows its own changes at once; they reach the disk with the cursor.
class State {
 public:
  State(StateStore& store, std::string prefix) : store_(store), prefix_(std::move(prefix)) {}

  std::optional<std::string> get(std::string_view key) const;
  // Visits, in order, the keys that start with `prefix` and are not below `from`. `sink` must not write.
  void scan(std::string_view prefix, std::string_view from, const EntrySink& sink) const;

  void put(std::string_view key, std::string value);
  void erase(std::string_view key);

 private:
  friend class Projector;

  void change(std::string_view key, std::optional<std::string> value);
  void undo();
  void scan_store(const std::string& prefix, const std::string& first, const EntrySink& sink) const;
  // Once `saving_` is in the store.
  void narrow_gaps();

  StateStore& store_;
  std::string prefix_;
  bool ignores_store_ = false;  // What is stored is to be erased, so `unsaved_` is the whole state.
  Changes saving_;              // On their way to the store, and older than `unsaved_`.
  Changes unsaved_;
  std::size_t unsaved_bytes_ = 0;
  // The store has no key from each of these keys up to its value. A queue's erased entries pile up before its
  // first, and the store takes long to pass them. Only a `Projector` knows when the store changes, and sets
  // it.
  mutable std::optional<std::map<std::string, std::string>> gaps_;
  // For each change that the current call made, the unsaved entry that it replaced, if any.
  std::vector<std::pair<Changes::iterator, std::optional<Changes::mapped_type>>> replaced_;
};

// State that is derived from the log alone.
class Projection {
 public:
  virtual ~Projection() = default;

  // Names its cursor and its keys, so it is unique in a store. It holds no '/'.
  virtual std::string name() const = 0;
  virtual Filter filter() const = 0;
  // Change it whenever `filter` or what `apply` writes changes. The state that any other version saved is
  // then dropped, and derived again from the first record.
  virtual std::uint32_t version() const { return 0; }
  // One that writes the same for a remnant as for its record can be derived again without the archive.
  virtual ArchiveUse archive_use() const { return ArchiveUse::kRequired; }

  // Folds in the next matching record. What it writes must depend on nothing but `record` and `state`: after
  // a crash, the records since the last save are applied again. If it throws, its changes are undone.
  virtual void apply(const Record& record, State& state) = 0;
  // One that gains by taking many records at once does so here, and returns true. The state must end as
  // `apply` would leave it. If it throws, its changes for all of them are undone.
  virtual bool apply_together(std::span<const Record> /*records*/, State& /*state*/) { return false; }
};

}  // namespace donelog
