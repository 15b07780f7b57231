#include "engine/store/store.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "engine/log/tags.h"
#include "engine/proof/redaction.h"
#include "engine/store/builder.h"
#include "engine/store/check.h"
#include "engine/store/stored_log.h"
#include "engine/store/stored_state.h"

namespace donelog {
namespace {

StoreOptions settled(StoreOptions options, const std::string& directory) {
  options = store::with_env(options);
  options.read_only = options.read_only || access((directory + '/').append(kBackupMark).c_str(), F_OK) == 0;
  return options;
}

class GatedTree final : public Tree {
 public:
  explicit GatedTree(store::Gate& gate) : gate_(gate) {}
  Hash hash_of(Subtree subtree) override {
    return gate_.read([&](const store::Contents& contents) {
      return store::StoredTree(contents.database).hash_of(subtree);
    });
  }

 private:
  store::Gate& gate_;
};

}  // namespace

struct Store::Parts {
  Parts(const std::string& directory, const Clock& its_clock, const StoreOptions& given)
      : clock(its_clock),
        options(settled(given, directory)),
        held(store::hold(directory, options.read_only)),
        gate(directory, options, [this] { waiters.notify_all(); }),
        log(gate, waiters, clock) {
    log.add_missing_readings();
  }

  // The turn to pass over all records. After a redaction that failed, its stubs may show while its event is
  // hidden, which would look like damage. Reopening settles that, or throws kUnavailable.
  std::unique_lock<std::mutex> take_turn() {
    std::unique_lock turn(care);
    const bool is_unsettled = gate.read([](const store::Contents& contents) {
      return contents.head.load() < store::last_position(contents.database) &&
             store::awaits_purge(contents.database);
    });
    if (is_unsettled) gate.write([](store::Contents& /*contents*/) {});
    return turn;
  }

  const Clock& clock;
  StoreOptions options;
  Fd held;
  store::Waiters waiters;
  store::Gate gate;
  store::StoredLog log;
  store::StoredState state{gate};
  GatedTree tree{gate};
  // A check or a copy that overlapped a redaction could meet a stub and not its voucher.
  std::mutex care;
};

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
  return parts_->tree;
}

bool Store::is_read_only() const {
  return parts_->options.read_only;
}

Activity Store::activity() const {
  return parts_->log.activity();
}

Verified Store::verify(const Progress& progress) {
  const auto turn = parts_->take_turn();
  return parts_->gate.read(
      [&](const store::Contents& contents) { return store::verify(contents, progress); });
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

std::optional<Position> Store::redact(std::span<const Erasure> erasures, const std::string& reason,
                                      const std::string& token) {
  const auto turn = parts_->take_turn();
  std::map<Position, std::string> stubs;
  std::map<std::string, std::set<Position>> lost_tags;
  for (const Erasure& erasure : erasures) {
    const std::string line = line_at(log(), erasure.position);
    const Record record(line);
    if (is_redaction(record))
      throw Error(Code::kInvalid, "a redaction event cannot be redacted",
                  "It is what vouches for its stubs.");
    if (record.is_stub()) continue;
    const std::string& stub = stubs.emplace(erasure.position, stub_of(record, erasure)).first->second;
    const std::vector<std::string> kept = tags_of(Record(stub).event());
    for (const std::string& tag : tags_of(record.event())) {
      if (!std::ranges::binary_search(kept, tag)) lost_tags[tag].insert(erasure.position);
    }
  }
  std::optional<Position> position;
  if (!stubs.empty()) {
    Redaction redaction{.reason = reason, .token = token};
    for (const auto& [at, stub] : stubs) redaction.stubs.push_back(digest_of_stub(Record(stub)));
    position = parts_->log
                   .append_with(redaction_event(log().id(), redaction, parts_->clock.now()),
                                [&](store::Contents& contents, store::Writes& writes) {
                                  store::replace_lines(contents.database, writes, stubs,
                                                       /*had_tags=*/!lost_tags.empty());
                                  for (const auto& [tag, positions] : lost_tags)
                                    contents.index->remove(writes, tag, positions);
                                })
                   .position;
  }
  parts_->gate.replace({}, no_progress);  // Opening purges.
  return position;
}

Position Store::copy_to(const std::string& directory, const Progress& progress) {
  const auto turn = parts_->take_turn();
  StoreOptions options = parts_->options;
  options.read_only = false;
  store::Builder copy(directory, log().id(), options);
  parts_->gate.read([&](const store::Contents& contents) {
    // State first, so that no cursor is ahead of the records.
    copy.add_state(contents.database, std::nullopt);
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
