#include "projections/tasks/commands/transaction.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "projections/tasks/model/endings.h"

namespace donelog {
namespace {

// A fact must outrank each one that it follows.
void keep_term(const Task& task, Moved& moved) {
  for (const Ending& ending : task.endings) {
    const std::uint64_t term = ending.debt.stamp.term;
    if (term > moved.term.value_or(0) && std::ranges::count(moved.endings, ending.ref) > 0) moved.term = term;
  }
}

}  // namespace

Transaction::Transaction(LocalLog& log, Append append, const State& state, const WriterIdentity& identity,
                         std::string id, Time now, const StoreFiles* files)
    : log_(log),
      append_(std::move(append)),
      state_(state),
      identity_(identity),
      table_(state),
      id_(id.empty() ? random_hex(12) : std::move(id)),
      now_(now),
      files_(files) {
  check_name("request id", id_);
}

const std::vector<Fact>& Transaction::run(const std::function<void()>& decide) {
  if (recall()) return facts_;
  decide();
  std::vector<Event> events;
  events.reserve(facts_.size());
  for (const Fact& fact : facts_) events.push_back(to_event(fact));
  if (events.empty()) return facts_;

  const std::vector<Receipt> receipts = append_(events);
  for (std::size_t i = 0; i < facts_.size(); ++i) facts_[i].position = receipts.at(i).position;
  return facts_;
}

void Transaction::run_in_fleet(const std::function<std::optional<FleetFact>()>& decide) {
  if (recall()) return;
  std::optional<FleetFact> fact = decide();
  if (!fact) return;
  fact->ref = ref_in_request(writer(), id_, 0);
  fact->time = now_;
  const Event event = to_event(*fact);
  append_({&event, 1});
}

// It may have been carried out before a restore.
bool Transaction::recall() {
  return std::ranges::any_of(identity_.writers(), [&](const std::string& then) {
    const Ref first = ref_in_request(then, id_, 0);
    const auto position = log_.find(first.source, first.id);
    if (!position) return false;
    log_.read({.from = *position, .archive = ArchiveUse::kNone}, [&](std::string_view lines) {
      while (!lines.empty()) {
        auto fact = to_fact(Record(take_line(lines)));
        if (!fact || fact->ref != ref_in_request(then, id_, facts_.size())) return false;
        facts_.push_back(std::move(*fact));
      }
      return true;
    });
    return true;
  });
}

const FleetState& Transaction::fleet() const {
  return fleet_ ? *fleet_ : fleet_.emplace(state_, writer(), files_ != nullptr && files_->is_copy());
}

const Task& Transaction::task(const std::string& id) {
  const auto loaded = tasks_.find(id);
  return loaded != tasks_.end() ? loaded->second : tasks_.emplace(id, table_.task(id)).first->second;
}

const Task& Transaction::known_task(const std::string& id) {
  check_task_id(id);
  const Task& found = task(id);
  if (!found.exists()) {
    throw Error(Code::kNotFound, fmt::format("there is no task {}", in_quotes(id)),
                "See the tasks that need the collector: donelog inbox");
  }
  return found;
}

void Transaction::add(const std::string& task_id, Change change) {
  auto* moved = std::get_if<Moved>(&change);
  if (moved == nullptr) return add_fact(task_id, std::move(change));
  for (Moved& piece : in_pieces(std::move(*moved))) add_fact(task_id, std::move(piece));
}

std::optional<AttemptFolder> Transaction::folder_of(const std::string& task, Attempt attempt) const {
  return files_ != nullptr ? std::optional(AttemptFolder(files_->store, task, attempt)) : std::nullopt;
}

void Transaction::complete(const std::string& task_id, Ended& ended, Time time) {
  // JSON may spell a byte of output with six, and the output must not cost an ending its place in an event.
  constexpr std::size_t kRoomForOutput = 128 * 1024;
  place_in_task(ended, task(task_id), time);
  if (ended.state == TaskState::kDone || ended.reopens ||
      json::encode(ended).size() >= kMaxEventBytes - kRoomForOutput)
    return;
  if (output_) {
    ended.output = output_;
  } else if (const auto folder = folder_of(task_id, ended.attempt)) {
    ended.output = folder->last_output(*files_->keys.secrets());
  }
}

void Transaction::bring(const std::optional<LastOutput>& output) {
  output_ = output;
  if (!output_) return;
  for (std::string* text : {&output_->stdout, &output_->stderr, &output_->log}) {
    if (text->size() > AttemptFolder::kRecordedBytes)
      *text = repair_utf8(text->substr(text->size() - AttemptFolder::kRecordedBytes));
  }
}

void Transaction::add_fact(const std::string& task_id, Change change) {
  const std::uint64_t clock = task(task_id).clock + 1;
  const Time time = time_of(change, facts_.empty() ? nullptr : &facts_.back(), now_);
  if (auto* ended = std::get_if<Ended>(&change)) complete(task_id, *ended, time);
  // The fact has no position until it is appended, so it gets one that sorts the same way.
  const Position position = log_.head() + facts_.size() + 1;
  Fact& fact = facts_.emplace_back(
      Fact{ref_in_request(writer(), id_, facts_.size()), task_id, clock, time, position, std::move(change)});
  Task& changed = tasks_.at(task_id);
  take_from_backlog(*backlogs_, changed, fact);
  if (auto* moved = std::get_if<Moved>(&fact.change)) keep_term(changed, *moved);
  changed = evolve(std::move(changed), fact);
  move_to_backlog(*backlogs_, changed);
}

void Transaction::add(const std::string& task_id, std::vector<Change> changes) {
  for (Change& change : changes) add(task_id, std::move(change));
}

Error Transaction::reused() const {
  return {Code::kConflict, fmt::format("the request id {} belongs to a different request", in_quotes(id_)),
          "Draw a new id for each request, and use it again only to repeat that request."};
}

}  // namespace donelog
