#include "projections/wakes/due/begin_wake.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/proof/hash.h"
#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/views/text_reader.h"
#include "projections/wakes/due/planner.h"
#include "projections/wakes/due/share.h"

namespace donelog {
namespace {

// The failed endings of a task that go with a try which may be repeated without end.
constexpr std::size_t kFailedEndingsInAProbe = 20;

// What a wake is to carry, as things stand now.
class WakeContents {
 public:
  WakeContents(Transaction& transaction, const BeginWake& request)
      : transaction_(transaction),
        request_(request),
        round_(request.wake.round()),
        collector_(request.policy.collector),
        share_(request.policy),
        backoffs_(transaction.table().wakes().backoffs(collector_)) {
    load(retry_queue(round_, /*suspect=*/false), /*with_new=*/true);
    if (tasks_.empty()) load(retry_queue(round_, /*suspect=*/true), /*with_new=*/false);
  }

  // An intent for each task.
  std::vector<std::pair<std::string, Moved>> intents() const {
    std::string id = id_to_keep(
        transaction_.table(),
        {.reminder = request_.wake.reminder, .collector = collector_, .escalation = request_.wake.escalation},
        tasks_, [&](const Ending& e) { return carried_.contains(e.position); });
    // Derived, so that a simulation that fixes its request ids replays exactly.
    if (id.empty()) id = short_digest(to_hex(bytes_of(sha256({transaction_.id()}))));
    Moved built = moved_by(debts::kBeginWake);
    built.wake = id;
    built.reminder = round_ == Round::kReminder;
    built.escalation = round_ == Round::kEscalation;
    built.collector = collector_;
    const auto backoff = backoffs_.find(retries_);
    // A new ending's try does not lengthen the backoff, or a burst of endings would park them all.
    if (backoff != backoffs_.end()) built.failures = backoff->second.failures - (is_a_retry_ ? 0 : 1);
    if (retries_ == retry_queue(round_, /*suspect=*/true) || (has_failed_ && backoff == backoffs_.end()))
      built.suspect = true;

    std::vector<std::pair<std::string, Moved>> intents;
    for (const Task& task : tasks_) {
      Moved& intent = intents.emplace_back(task.id, built).second;
      std::set<std::string> replaced;
      for (const Ending* ending : task.open_endings()) {
        if (!carried_.contains(ending->position)) continue;
        intent.endings.push_back(ending->ref);
        const Debt* debt = ending->debt_in(round_, collector_);
        if (debt != nullptr && queue_of(*debt) == retries_ && debt->wake != id) replaced.insert(debt->wake);
      }
      intent.replaces.assign(replaced.begin(), replaced.end());
    }
    return intents;
  }

 private:
  void load(Queue retries, bool with_new) {
    retries_ = retries;
    const bool may_retry =
        room_for_retries(backoffs_, retries, request_.policy.batch, transaction_.now()) > 0;
    const auto backoff = backoffs_.find(retries);
    std::set<std::string> seen{request_.policy.executor};
    for (const std::string& id : request_.wake.tasks) {
      if (!seen.insert(id).second) continue;
      Task task = transaction_.task(id);
      const bool has_new = with_new && carry_new(task);
      if (!has_new && !may_retry) continue;
      // A task's failed endings go with its new ones, so that they are read in order.
      const bool is_probe = backoff != backoffs_.end() && (has_new || backoff->second.parked);
      const std::size_t most = is_probe ? kFailedEndingsInAProbe : SIZE_MAX;

      const bool has_failed = carry(task, retries, most);
      has_failed_ = has_failed_ || has_failed;
      is_a_retry_ = is_a_retry_ || (has_failed && !has_new);
      if (has_new || has_failed) tasks_.push_back(std::move(task));
    }
  }

  bool carry_new(Task& task) {
    if (round_ != Round::kFirst)
      return carry(task, round_ == Round::kReminder ? Queue::kReminders : Queue::kAges, SIZE_MAX);
    const bool has_first_try = carry(task, Queue::kFirstTries, SIZE_MAX);
    return (!request_.wake.groups.empty() && carry(task, Queue::kFanOuts, SIZE_MAX)) || has_first_try;
  }

  bool is_due(const Ending& ending, Queue queue) const {
    const auto wait = share_.wait_in(queue, group_of(ending));
    if (!wait || is_retry(queue) || queue == Queue::kFirstTries) return wait.has_value();
    if (queue == Queue::kFanOuts) return std::ranges::count(request_.wake.groups, ending.fan_out) > 0;
    return has_waited(queue == Queue::kAges ? ending.opened() : ending.debt.since, *wait, transaction_.now());
  }

  // Takes the oldest of the task's endings in this queue that may go now, from its backlog too. Returns
  // whether there was one.
  bool carry(Task& task, Queue queue, std::size_t most) {
    Selection due = share_.select(queue, most);
    due.goes_on = [&](const Ending& ending) { return is_due(ending, queue); };
    task = transaction_.table().with_backlog(std::move(task), due);
    std::size_t taken = 0;
    for (const Ending* ending : task.open_endings()) {
      if (taken == most || !is_due(*ending, queue)) continue;
      if (transaction_.fleet().awaited_for(ending->debt.stamp.writer, ending->debt.since)) continue;
      carried_.insert(ending->position);
      ++taken;
    }
    return taken > 0;
  }

  Transaction& transaction_;
  const BeginWake& request_;
  Round round_;
  const std::string& collector_;
  Share share_;
  Backoffs backoffs_;
  Queue retries_{};  // The queue that its failed endings are from.
  std::vector<Task> tasks_;
  std::set<Position> carried_;
  bool has_failed_ = false;
  bool is_a_retry_ = false;  // A task is in it for its failed endings alone.
};

void add_intents(Transaction& transaction, const BeginWake& request) {
  const FleetState& fleet = transaction.fleet();
  if (!fleet.may_send()) return;
  std::optional<std::uint32_t> cap;
  if (const std::uint32_t per_hour = request.policy.wakes_per_hour; per_hour > 0) {
    if (transaction.table().wakes().bucket(request.policy.collector).tokens(per_hour, transaction.now()) == 0)
      return;
    cap = per_hour;
  }
  for (auto& [task, built] : WakeContents(transaction, request).intents()) {
    built.wakes_per_hour = std::exchange(cap, std::nullopt);
    if (fleet.knows_fleet()) built.term = fleet.term();
    transaction.add(task, std::move(built));
  }
}

}  // namespace

BegunWake carry_out(Transaction& transaction, const BeginWake& request) {
  BegunWake begun;
  Wake& wake = begun.wake;
  std::set<std::string> replaced;
  for (const Fact& fact : transaction.run([&] { add_intents(transaction, request); })) {
    const auto* built = std::get_if<Moved>(&fact.change);
    if (built == nullptr || built->step != Step::kBuilt) throw transaction.reused();
    wake.id = built->wake;
    wake.reminder = built->reminder;
    wake.escalation = built->escalation;
    wake.collector = built->collector;
    wake.failures = built->failures;
    replaced.insert(built->replaces.begin(), built->replaces.end());
    if (wake.tasks.empty() || wake.tasks.back() != fact.task) wake.tasks.push_back(fact.task);
    const Task task = transaction.task(fact.task, std::span<const Ref>(built->endings));
    const std::set<Ref> cited(built->endings.begin(), built->endings.end());
    for (const Ending* ending : task.open_endings()) {
      if (!cited.contains(ending->ref)) continue;
      wake.chain = wake.endings.empty() ? ending->chain : std::min(wake.chain, ending->chain);
      wake.endings.push_back({.task = fact.task,
                              .attempt = ending->attempt,
                              .state = ending->state,
                              .position = ending->position,
                              .callback_context = ending->callback_context,
                              .machine = transaction.fleet().machine_of(writer_of(ending->ref)),
                              .alert = ending->alert,
                              .reopened = ending->reopens.has_value()});
      begun.endings.push_back(with_texts_located(task, *ending));
    }
  }
  wake.replaces.assign(replaced.begin(), replaced.end());
  wake.has_schedules = transaction.table().has_schedules();
  return begun;
}

Wake with_texts(LocalLog& log, BegunWake begun) {
  std::map<std::string_view, TextReader> readers;
  for (auto source = begun.endings.begin(); WakeEnding & ending : begun.wake.endings) {
    EndingText read = readers.try_emplace(ending.task, log).first->second.read(*source++);
    static_cast<EndingDetails&>(ending) = std::move(read.details);
    ending.reason = std::move(read.reason);
    ending.report = std::move(read.report);
  }
  return std::move(begun.wake);
}

}  // namespace donelog
