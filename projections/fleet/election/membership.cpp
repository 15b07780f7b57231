#include "projections/fleet/election/membership.h"

#include "projections/fleet/election/decisions.h"
#include "projections/tasks/task_service.h"

namespace donelog {
namespace {

using Locked = TaskService::Locked;

void record(Locked& locked, std::optional<FleetFact> fact) {
  if (fact) locked.begin().run_in_fleet([&] { return std::move(fact); });
}

template <class Request>
FleetView carry_out(Locked locked, const std::string& id, const Request& request) {
  Transaction transaction = locked.begin(id);
  transaction.run_in_fleet([&] { return decide(transaction, request); });
  return locked.fleet().view();
}

}  // namespace

FleetView Membership::join(const Join& join) {
  return carry_out(tasks_.lock(), {}, join);
}

FleetView Membership::choose_sender(const ChooseSender& choice) {
  return carry_out(tasks_.lock(), choice.id, choice);
}

FleetView Membership::leave() {
  Locked locked = tasks_.lock();
  if (const std::optional<FleetFact> left = decide_leave(locked.begin())) {
    // Mark the wakes uncertain before recording the leave. In the other order, a crash between the two would
    // let this store send a wake that the sending machine had already sent.
    locked.change_inbox([&](const Task& task, const FleetState& fleet) {
      return decide_take_over(task, locked.writer(), "the store left its fleet", [&](const Debt& debt) {
        return !fleet.may_send() || fleet.awaited_for(debt.stamp.writer, debt.since) ||
               debt.pickup == Pickup::kBuilt;
      });
    });
    record(locked, left);
  }
  return locked.fleet().view();
}

FleetView Membership::fleet() {
  return tasks_.lock().fleet().view();
}

void Membership::caught_up(const CaughtUp& event) {
  Locked locked = tasks_.lock();
  const auto position = tasks_.log().find(event.source, event.id);
  // An event from before a restore is early in the stream, however late it came back into the log. So reading
  // it back says nothing of what followed.
  if (!position || writer_of({event.source, event.id}) != locked.writer()) return;

  if (const WriterState own = locked.fleet().own_state(); own.restores > 0 && !own.has_caught_up)
    record(locked, FleetFact{.step = FleetStep::kCaughtUp});
  const std::optional<FleetFact> outcome = decide_claim(locked.fleet(), *position);
  // Mark the wakes uncertain before the claim takes effect. In the other order, a crash between the two would
  // let this store send a wake that the machine before it had already sent.
  if (outcome && outcome->step == FleetStep::kBegan && locked.fleet().has_other_that_may_send()) {
    locked.change_inbox([&](const Task& task, const FleetState& /*fleet*/) {
      return decide_take_over(task, locked.writer(), "the sending was taken over",
                              [](const Debt&) { return true; });
    });
  }
  record(locked, outcome);
  record(locked, decide_yield(locked.fleet()));
}

void Membership::heard_as_own(const Event& event) {
  constexpr Duration kBetweenNotes = 1h;
  Locked locked = tasks_.lock();
  const bool is_same_writer = writer_of({event.source(), event.id()}) == locked.writer();
  // A restored store names the writers that it takes to be gone.
  bool takes_us_for_gone = false;
  for (json::Items earlier(json::View(event.text())["data"]["earlier"]); earlier.next();)
    takes_us_for_gone =
        takes_us_for_gone || (event.type() == "fleet.joined" && earlier.value().string() == locked.writer());
  if (!is_same_writer && !takes_us_for_gone) return;
  const WriterState own = locked.fleet().own_state();
  // These two tell that the twin has stopped sending, and may arrive after this store was chosen again.
  const bool has_twin_stopped = event.type() == "fleet.yielded" || event.type() == "fleet.twin_heard";
  if (is_same_writer && !has_twin_stopped && own.may_be_sending())
    record(locked, FleetFact{.step = FleetStep::kYielded, .term = own.highest_term});
  if (!own.twin_heard || *own.twin_heard + kBetweenNotes < tasks_.now())
    record(locked, FleetFact{.step = FleetStep::kTwinHeard});
}

void Membership::yield_if_replaced() {
  Locked locked = tasks_.lock();
  record(locked, decide_yield(locked.fleet()));
}

}  // namespace donelog
