#include "engine/store/store.h"

#include <unistd.h>

#include "engine/store/builder.h"
#include "engine/store/check.h"
#include "engine/store/parts.h"
#include "engine/store/replacement.h"

namespace donelog {
namespace {

StoreOptions settled(StoreOptions options, const std::string& directory) {
  options = store::with_env(options);
  options.read_only = options.read_only || access((directory + '/').append(kBackupMark).c_str(), F_OK) == 0;
  return options;
}

}  // namespace

Store::Parts::Parts(const std::string& directory, const Clock& its_clock, const StoreOptions& given)
    : clock(its_clock),
      options(settled(given, directory)),
      held(store::hold(directory, options.read_only)),
      gate(directory, options, [this] { waiters.notify_all(); }),
      log(gate, waiters, clock, *options.env) {
  log.add_missing_readings();
}

Hash Store::Parts::hash_of(Subtree subtree) {
  const auto stored = gate.read(
      [&](const store::Contents& contents) { return store::StoredTree(contents.database).find(subtree); });
  if (stored) return *stored;
  Frontier archived;
  for_each_record(log,
                  {.from = Position{(subtree.index << subtree.level) + 1},
                   .to = Position{(subtree.index + 1) << subtree.level}},
                  [&](const Record& record) { archived.add(leaf_of(record)); });
  return archived.root();
}

std::unique_lock<std::mutex> Store::Parts::take_turn() {
  std::unique_lock turn(care);
  const bool is_unsettled = gate.read([](const store::Contents& contents) {
    return contents.head.load() < store::last_position(contents.database) &&
           store::awaits_purge(contents.database);
  });
  if (is_unsettled) gate.write([](store::Contents& /*contents*/) {});
  return turn;
}

std::unique_lock<std::mutex> Store::Parts::take_turn_to_replace() {
  std::unique_lock turn(care);
  log.await_writable();
  log.archive().settle();
  return turn;
}

void Store::Parts::purge() {
  if (!gate.write([](store::Contents& contents) {
        return store::purge_replaced(contents.database, /*is_alone=*/false);
      }))
    gate.replace({}, no_progress);  // Opening purges.
}

Store::Store(const std::string& directory, const Clock& clock, const StoreOptions& options)
    : parts_(std::make_unique<Parts>(directory, clock, options)) {}

Store::~Store() {
  parts_->log.close();
}

bool Store::exists(const std::string& directory) {
  return access((directory + "/head").c_str(), F_OK) == 0 || access((directory + "/db").c_str(), F_OK) == 0;
}

LocalLog& Store::log() {
  return parts_->log;
}

StateStore& Store::state() {
  return parts_->state;
}

Tree& Store::tree() {
  return *parts_;
}

bool Store::is_read_only() const {
  return parts_->options.read_only;
}

bool Store::is_reopening() const {
  return parts_->gate.is_reopening();
}

Activity Store::activity() const {
  return parts_->log.activity();
}

std::optional<TableCheck> Store::check_next_table(std::uint64_t after) {
  const auto in_use = [&] {
    return parts_->gate.read([](const store::Contents& contents) { return contents.database.tables(); });
  };
  const auto tables = in_use();
  const auto next = tables.upper_bound(after);
  if (next == tables.end()) return std::nullopt;
  try {
    store::check_table(next->second, *parts_->options.env);
  } catch (const Error& error) {
    // It may have been merged into another meanwhile.
    if (!in_use().contains(next->first)) return TableCheck{next->first};
    if (error.code() != Code::kDamaged) throw;
    return TableCheck{next->first, error};
  }
  return TableCheck{next->first};
}

Verified Store::verify(const Progress& progress, ArchiveUse archive) {
  const auto turn = parts_->take_turn();
  store::ArchiveReader reader(*parts_->options.env, archive == ArchiveUse::kNone
                                                        ? std::vector<std::string>()
                                                        : parts_->log.archive().folders());
  return parts_->gate.read(
      [&](const store::Contents& contents) { return store::verify(contents, reader, progress); });
}

void Store::rebuild_indexes(const Progress& progress) {
  const auto turn = parts_->take_turn();
  const auto subtrees = parts_->gate.read(
      [&](const store::Contents& contents) { return store::hash_records(contents, progress); });
  const auto erase = [&](store::Contents& contents) {
    store::Writes writes(contents.database);
    for (const auto& [subtree, hash] : subtrees) store::put_subtree(writes, subtree, hash);
    writes.commit(Durability::kLazy);
    contents.erase_index();
  };
  parts_->gate.replace(erase, [&](std::string_view stage, std::uint64_t done, std::uint64_t total) {
    try {
      progress(stage, done, total);
    } catch (const std::exception&) {
      // There is no index to go back to, so the work goes on with nobody watching.
    }
  });
}

void Store::purge_state() {
  const auto turn = parts_->take_turn();
  const std::array all{store::KeyRange{store::Family::kState}};
  if (parts_->gate.write(
          [&](store::Contents& contents) { return contents.database.purge(all, /*is_alone=*/false); }))
    return;
  parts_->gate.replace([&](store::Contents& contents) { contents.database.purge(all, /*is_alone=*/true); },
                       no_progress);
}

Position Store::copy_to(const std::string& directory, const Progress& progress) {
  const auto turn = parts_->take_turn();
  StoreOptions options = parts_->options;
  options.read_only = false;
  store::Builder copy(directory, log().id(), options);
  parts_->gate.read([&](const store::Contents& contents) {
    // State first, so that no cursor is ahead of the records.
    copy.add_state(contents.database, /*with_projections=*/true);
    store::each_checked_line(contents, "Copying records", progress,
                             [&](std::string_view line) { return copy.add(line); });
    store::StoredTree tree(contents.database);
    const Frontier& copied = copy.records().tree();
    if (copied.root() != Frontier(tree, 0, copied.size()).root())
      throw store::damaged("its records are not those that it acknowledged");
  });
  copy.records().finish();
  return copy.finish();
}

}  // namespace donelog
