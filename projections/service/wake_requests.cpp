#include "projections/service/wake_requests.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/proof/hash.h"
#include "projections/service/status.h"

namespace donelog {
namespace {

void add_intents(Request& request, const Claim& claim) {
  const Roster& roster = request.roster();
  if (!roster.may_send()) return;
  const auto must_wait = [&](const Debt& debt) {
    return roster.awaited_for(debt.stamp.writer, debt.since).has_value();
  };
  std::optional<std::uint32_t> cap;
  if (const std::uint32_t per_hour = claim.policy.wakes_per_hour; per_hour > 0) {
    if (request.table().bucket().tokens(per_hour, request.now()) == 0) return;
    cap = per_hour;
  }
  // Derived, so that a simulation that fixes its request ids replays exactly.
  const std::string wake =
      claim.wake.id.empty() ? short_digest(to_hex(bytes_of(sha256({request.id()})))) : claim.wake.id;
  for (const std::string& task : claim.wake.tasks) {
    auto built = decide(request.task(task), claim, wake, must_wait, request.now());
    if (!built || task == claim.policy.executor) continue;
    built->wakes_per_hour = std::exchange(cap, std::nullopt);
    if (roster.knows_fleet()) built->term = roster.term();
    request.add(task, std::move(*built));
  }
}

}  // namespace

Wake carry_out(Request& request, const Claim& claim) {
  Wake wake;
  for (const Fact& fact : request.run([&] { add_intents(request, claim); })) {
    const auto* built = std::get_if<Moved>(&fact.change);
    if (built == nullptr || built->step != Step::kBuilt) throw request.reused();
    wake.id = built->wake;
    wake.reminder = built->reminder;
    wake.failures = std::max(wake.failures, built->failures);
    wake.tasks.push_back(fact.task);
    for (const Ending* ending : request.task(fact.task).open_endings()) {
      if (std::ranges::count(built->endings, ending->ref) == 0) continue;
      wake.chain = wake.endings.empty() ? ending->chain : std::min(wake.chain, ending->chain);
      EndingText text = text_of(request.log(), *ending);
      wake.endings.push_back({fact.task, ending->attempt, ending->state, std::move(text.reason),
                              std::move(text.report), ending->position, ending->callback_context,
                              request.roster().machine_of(writer_of(ending->ref))});
    }
  }
  return wake;
}

void carry_out(Request& request, const Report& report) {
  const auto parts = request.table().parts_of(report.wake);
  if (parts.empty()) throw Error(Code::kNotFound, fmt::format("there is no wake {}", in_quotes(report.wake)));
  request.run([&] {
    for (const WakePart& part : parts) {
      // Proof that a wake went out may come after it was called uncertain.
      const bool settles = part.step == Step::kUncertain && report.outcome == Outcome::kSent;
      if (part.step != Step::kBuilt && !settles) continue;
      // The lock that the caller holds says nothing of another machine's runner.
      if (request.roster().knows_fleet() && part.stamp.writer != request.writer()) continue;
      Moved built{
          .endings = part.endings, .wake = report.wake, .reminder = part.reminder, .failures = part.failures};
      if (part.stamp.term > 0) built.term = part.stamp.term;
      request.add(part.task, decide(request.task(part.task), report, built, request.now()));
    }
  });
}

}  // namespace donelog
