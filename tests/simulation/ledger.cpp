#include "tests/simulation/ledger.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/log/own_source.h"

namespace donelog::simulation {

void require(bool holds, std::string_view what, std::string_view subject) {
  if (!holds) throw Violation(subject.empty() ? std::string(what) : fmt::format("{}: {}", what, subject));
}

void require(bool holds, std::string_view what, Position position) {
  if (!holds) require(false, what, fmt::format("record {}", number(position)));
}

void Ledger::offered(const std::string& id, const std::string& secret) {
  offered_[id] = secret;
}

void Ledger::acknowledged(const std::string& id, Position position) {
  require(acknowledged_.emplace(id, position).first->second == position, "a repeat got another position", id);
}

void Ledger::collected(const std::string& task, Position through) {
  collected_[task] = std::max(collected_[task], through);
}

void Ledger::reached_collector(const Wake& wake) {
  require(reached_.insert(wake.id).second, "two wakes went out under one id", wake.id);
  for (const std::string& id : wake.replaces)
    require(!reached_.contains(id), "a wake that went out was merged", id);
  for (const WakeEnding& ending : wake.endings)
    deliveries_[ending.position].push_back({.id = wake.id,
                                            .reminder = wake.reminder,
                                            .collector = wake.collector,
                                            .escalation = wake.escalation});
}

bool Ledger::has_reached_collector(const std::string& wake) const {
  return reached_.contains(wake);
}

void Ledger::check_log(Store& store, bool remember) {
  const Verified verified = store.verify();
  require(verified.unchecked == 0, "the archive lacks a record");
  endings_.clear();
  notes_.clear();
  erased_secrets_.clear();
  std::map<std::string, Position> found;
  std::map<std::string, std::uint64_t> versions;
  std::map<std::string, std::uint64_t> clocks;
  Time newest = Time::min();
  for_each_record(store.log(), {}, [&](const Record& record) {
    const Position position = record.position();
    const std::string id = record.event()["id"].string();
    require(number(position) == found.size() + 1, "positions are not dense", position);
    require(found.emplace(id, position).second, "an event is in the log twice", id);
    require(number(record.version()) == ++versions[record.stream()], "versions are not dense", position);
    require(std::exchange(newest, record.recorded()) <= record.recorded(), "time runs backwards", position);
    require(store.log().find(record.event()["source"].string(), id) == position, "the index misses an id",
            id);
    require(record.is_stub() || !erased_.contains(position), "a redaction was undone", position);
    if (found.size() <= seen_.size()) {
      require(seen_[found.size() - 1] == leaf_of(record), "a record has changed since it was read", position);
    } else if (remember) {
      seen_.push_back(leaf_of(record));
    }

    const auto offer = offered_.find(id.substr(0, id.find('.')));
    if (offer != offered_.end() && record.is_stub()) erased_secrets_.insert(offer->second);
    if (record.type().starts_with("task.")) {
      // A lower clock was decided without the fact before it, and a higher one from a fact that was lost.
      require(parse_number(record.event()["taskclock"].text()) == ++clocks[record.stream()],
              "a fact was not decided from just those before it", position);
      return read_task_event(record, id);
    }
    if (is_store_note(record)) return;
    require(offer != offered_.end(), "nobody appended this", id);
    require(record.is_stub() || record.line().find(offer->second) != std::string_view::npos,
            "a payload has changed", id);
    notes_.push_back(position);
  });
  for (const auto& [id, position] : acknowledged_)
    require(found.contains(id) && found.at(id) == position, "an acknowledged event is lost", id);
  require(found.size() >= seen_.size(), "a record that was read is lost", Position{seen_.size()});
  for (const auto& ids : batches_) {
    for (const std::string& id : ids)
      require(found.contains(id) == found.contains(ids.front()), "a batch is there in part", id);
  }
  require(verified.size == found.size(), "verify counts other records than a reader does");
}

void Ledger::read_task_event(const Record& record, const std::string& id) {
  const std::string type = record.type();
  const json::View data = record.event()["data"];
  if (type == "task.done" || type == "task.failed" || type == "task.reopened")
    endings_[id] = {record.stream(), record.position(), data["team"].string()};
  if (type != "task.acked" && type != "task.requeued" && !type.ends_with("_built")) return;
  for (json::Items cited(data["endings"]); cited.next();) {
    Ending& ending = endings_.at(cited.value()["id"].string());
    if (type == "task.escalation_built") ending.escalations.insert(data["wake"].string());
    if (type == "task.acked") ending.is_acked = true;
    if (type == "task.requeued") ending.requeues.insert(record.position());
    if (type == "task.wake_built")
      ending.intents[data["wake"].string()] = {record.position(), data["reminder"].text() == "true"};
  }
}

void Ledger::check_inbox(TaskService& tasks) const {
  std::set<Position> inbox;
  for (const Status& status : tasks.query({.inbox = true}).tasks) {
    for (const OpenEnding& open : status.open) {
      inbox.insert(open.position);
      require(open.pickup != Pickup::kSent || has_reached_collector(open.wake.value()),
              "an ending is called sent, and was not", open.position);
    }
  }
  for (const auto& [id, ending] : endings_) {
    require(ending.is_acked != inbox.contains(ending.position),
            "an ending must be either acknowledged or in the inbox", ending.position);
    const auto through = collected_.find(ending.task);
    require(!ending.is_acked || (through != collected_.end() && ending.position <= through->second),
            "an ending was cleared unseen", ending.position);
  }
}

void Ledger::check_escalated() const {
  for (const auto& [id, ending] : endings_)
    require(ending.is_acked || !ending.escalations.empty(), "an ending stays open, and is never escalated",
            ending.position);
}

void Ledger::check_wakes() const {
  std::size_t checked = 0;
  for (const auto& [id, ending] : endings_) {
    if (!deliveries_.contains(ending.position)) continue;
    ++checked;
    std::optional<Intent> before;
    int escalations = 0;
    for (const Wake& wake : deliveries_.at(ending.position)) {
      const char* own = ending.team == "dev" ? "lead" : "pickup";
      require(wake.collector == (wake.escalation ? "person" : own), "an ending went to the wrong collector",
              ending.position);
      if (wake.escalation) {
        require(ending.escalations.contains(wake.id), "an escalation went out with no intent in the log",
                ending.position);
        require(++escalations == 1, "an ending was escalated twice", ending.position);
        continue;
      }
      const auto intent = ending.intents.find(wake.id);
      require(intent != ending.intents.end() && intent->second.reminder == wake.reminder,
              "a wake went out with no intent in the log", ending.position);
      const auto requeue = ending.requeues.upper_bound(before.value_or(Intent{}).position);
      const bool was_requeued = requeue != ending.requeues.end() && *requeue < intent->second.position;
      require(!before || was_requeued || (wake.reminder && !before->reminder),
              "an ending was sent again, and the log does not say why", ending.position);
      before = intent->second;
    }
  }
  require(checked == deliveries_.size(), "a wake went out for an ending that is not in the log");
}

}  // namespace donelog::simulation
