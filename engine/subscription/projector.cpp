#include "engine/subscription/projector.h"

#include <utility>

#include "engine/base/on_exit.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog {
namespace {

constexpr std::size_t kSaveAfterBytes = 1024 * 1024;
constexpr std::size_t kBatchBytes = 2 * 1024 * 1024;

std::size_t sum_of(const State& state) {
  std::size_t sum = 0;
  state.scan({}, {}, [&](std::string_view key, std::string_view value) {
    for (const std::string_view part : {key, value}) sum = sum * 31 + std::hash<std::string_view>()(part);
    return true;
  });
  return sum;
}

std::string keys_of(const Projection& projection) {
  return std::string(kProjectionKeys) + projection.name() + "/";
}

// Each version has keys of its own, so that a program which knows nothing of versions never reads another's.
std::string keys_of_version(const Projection& projection) {
  const std::uint32_t version = projection.version();
  return keys_of(projection) + (version == 0 ? "" : "v" + std::to_string(version) + "/");
}

}  // namespace

Projector::Projector(Log& log, StateStore& store, Projection& projection)
    : log_(log),
      store_(store),
      projection_(projection),
      filter_(projection.filter()),
      cursor_key_(keys_of_version(projection) + "cursor"),
      state_(store, keys_of_version(projection) + "state/") {
  state_.gaps_.emplace();
}

Position Projector::cursor() {
  if (!saved_ && finds_other_version()) forget();
  if (!saved_) {
    const auto position = parse_number(store_.get(cursor_key_).value_or("0"));
    if (!position) throw Error(Code::kDamaged, "the cursor of " + projection_.name() + " cannot be read");
    saved_ = cursor_ = Position{*position};
  }
  return cursor_;
}

// This version's keys are next to each other, so any others are first or follow them.
bool Projector::finds_other_version() {
  bool found = false;
  for (const std::string& from : {std::string(), keys_of_version(projection_) + "state0"}) {
    store_.scan(keys_of(projection_), from, [&](std::string_view key, std::string_view /*value*/) {
      found = found || (key != cursor_key_ && !key.starts_with(state_.prefix_));
      return false;
    });
  }
  return found;
}

void Projector::forget() {
  state_.ignores_store_ = true;
  state_.unsaved_.clear();
  saved_ = cursor_ = Position{};
}

const State& Projector::catch_up(const Progress& progress) {
  const std::string stage = progress ? "Replaying " + projection_.name() : "";
  const Position head = progress ? log_.head() : Position{};
  const Query rest{.filter = filter_, .from = cursor() + 1, .archive = projection_.archive_use()};
  std::string batch;
  const Position through = log_.read(rest, [&](std::string_view lines) {
    if (progress && batch.empty()) progress(stage, number(cursor_), number(head));
    if (batch.append(lines).size() >= kBatchBytes) {
      apply(batch);
      batch.clear();
    }
    return true;
  });
  apply(batch);
  cursor_ = through;
  return state_;
}

void Projector::check_against(Projector& replay) {
  const State& ours = catch_up();
  const State& theirs = replay.catch_up();
  if (sum_of(ours) == sum_of(theirs)) return;
  std::string wrong;
  for (const auto& [one, other] : {std::pair(&ours, &theirs), std::pair(&theirs, &ours)}) {
    one->scan({}, {}, [&, other = other](std::string_view key, std::string_view value) {
      if (wrong.empty() && other->get(key) != value) wrong = key;
      return wrong.empty();
    });
  }
  throw Error(
      Code::kDamaged,
      "the " + projection_.name() + " projection differs from a replay of the log, at " + in_quotes(wrong),
      Remedy::kRebuild);
}

void Projector::apply(std::string_view lines) {
  std::vector<Record> records;
  while (!lines.empty()) records.emplace_back(take_line(lines));
  try {
    if (!records.empty() && projection_.apply_together(records, state_))
      return advance(records.back().position());
    for (const Record& record : records) {
      projection_.apply(record, state_);
      advance(record.position());
    }
  } catch (...) {
    state_.undo();
    throw;
  }
}

void Projector::advance(Position position) {
  state_.replaced_.clear();
  cursor_ = position;
  try {
    if (state_.unsaved_bytes_ >= kSaveAfterBytes && state_.saving_.empty()) save();
  } catch (const Error& error) {
    // On a full disk the state stays in memory, so that queries go on.
    if (error.code() != Code::kUnavailable) throw;
  }
}

void Projector::save(std::unique_lock<std::mutex>* held) {
  const Position position = cursor();
  state_.unsaved_bytes_ = 0;
  if (state_.ignores_store_) {
    // An erasure that fails may yet appear, so the store is not read until one succeeds.
    store_.erase_all(keys_of(projection_));
    state_.ignores_store_ = false;
  }
  if (position == *saved_) return;
  state_.unsaved_[cursor_key_] = std::to_string(number(position));
  state_.saving_.swap(state_.unsaved_);
  // A write that fails may yet appear, which is harmless while its changes are still here to cover it.
  const OnExit keep_if_failed([&] { state_.unsaved_.merge(std::exchange(state_.saving_, {})); });
  {
    if (held != nullptr) held->unlock();
    const OnExit lock_again([&] {
      if (held != nullptr) held->lock();
    });
    // It is synced, because the changes are then dropped.
    store_.write(state_.saving_, Durability::kSynced);
  }
  state_.narrow_gaps();
  state_.saving_.clear();
  saved_ = position;
}

void Projector::reset() {
  forget();
  save();
}

}  // namespace donelog
