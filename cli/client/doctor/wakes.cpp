#include <algorithm>

#include <fmt/core.h>

#include "cli/client/doctor/checks.h"
#include "cli/protocol/task_routes.h"
#include "cli/protocol/wake_routes.h"
#include "engine/base/unicode.h"
#include "engine/client/remote_cursors.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::cli {

constexpr std::size_t kMostTasksNamed = 20;

void check_unrecorded(Checkup& checkup) {
  const UnrecordedCount count = count_unrecorded(checkup.store());
  if (count.waiting > 0) {
    checkup.fail("unrecorded",
                 fmt::format("Not yet in the log: {} saved in {}.", counted(count.waiting, "ending"),
                             unrecorded_folder(checkup.store())),
                 "The owner records such endings once it can write. Mend the store, then see them arrive",
                 checkup.command({"inbox"}));
  }
  if (count.refused > 0) {
    checkup.fail("unrecorded",
                 fmt::format("The owner refused {}, so an ending may be missing.",
                             counted(count.refused, "saved request")),
                 "Read why, record what is missing with finish, and remove the files",
                 fmt::format("head -v {0}/*; rm -ri {0}/*", inert_word(refused_folder(checkup.store()))));
  }
  if (count.waiting + count.refused == 0) checkup.pass("unrecorded", "No ending waits outside the log.");
}

void check_parked(Checkup& checkup) {
  RemoteCursors cursors(checkup.call().owner(IfMissing::kRefuse));
  const std::size_t before = checkup.failures();
  for (const CursorStatus& cursor : checkup.cursors()) {
    if (cursor.parked == 0) continue;
    const std::vector<Parked> first = cursors.parked(cursor.name, {}, 1);
    checkup.fail(
        "parked",
        fmt::format("The cursor {} has parked {}. The first failed with {}.", in_quotes(cursor.name),
                    counted(cursor.parked, "record"), in_quotes(first.empty() ? "" : first[0].error, 200)),
        "Mend the cause, then try them again",
        checkup.command({"cursors", "retry"}) + (cursor.name.starts_with('-') ? " -- " : " ") +
            inert_word(cursor.name));
  }
  if (checkup.failures() == before) checkup.pass("parked", "No wake or record is parked.");
}

void check_uncertain(Checkup& checkup) {
  Connection& owner = checkup.call().owner(IfMissing::kRefuse);
  const std::uint64_t endings = count_in(checkup.summary(), Pickup::kUncertain);
  std::vector<std::string> words{"wake"};
  std::uint64_t named = 0;
  const auto wants_more = [&] { return named < endings && words.size() <= kMostTasksNamed; };
  for (std::optional<std::string> after = ""; after && wants_more();) {
    const StatusPage page =
        ask_status(owner, {.inbox = true, .skip_adopted = true, .after = *after, .brief = true});
    after = page.next;
    for (const Status& status : page.tasks) {
      const auto count = std::ranges::count(status.open, Pickup::kUncertain, &OpenEnding::pickup);
      if (count == 0 || !wants_more()) continue;
      named += static_cast<std::uint64_t>(count);
      words.push_back(status.task);
    }
  }
  if (named == 0) return checkup.pass("uncertain", "The fate of every wake is known.");
  checkup.fail("uncertain",
               fmt::format("Wakes for {} may or may not have gone out.", counted(endings, "ending")),
               fmt::format("Acknowledge what the collector has handled, and send {} again",
                           named < endings ? "the rest, starting with these," : "the rest"),
               checkup.command(words));
}

void check_neglect(Checkup& checkup) {
  const std::size_t before = checkup.failures();
  for (const Neglect& neglect : ask(checkup.call().owner(IfMissing::kRefuse), kNeglectRoute)) {
    if (!neglect.oldest || !neglect.since) continue;
    checkup.fail(
        "open",
        fmt::format("Open too long: the collector {} has left {} unacknowledged for over {}. The oldest is "
                    "{}, for {}.",
                    neglect.collector, counted(neglect.tasks, "task"), format_duration(neglect.limit),
                    *neglect.oldest, format_roughly(SystemClock().now() - *neglect.since)),
        "See that the collector works, and what became of the oldest",
        checkup.command({"why", *neglect.oldest}));
  }
  if (checkup.failures() == before)
    checkup.pass("open", "Every ending has been acknowledged in time, or still can be.");
}

bool check_fleet(Checkup& checkup) {
  const std::optional<Role> role = checkup.summary().role;
  if (!role) return true;
  if (role->standing != Standing::kSender && role->standing != Standing::kStandby) {
    checkup.fail("fleet", "No wake goes out: " + role->text + '.',
                 "Keep the relays running, and see who can send", checkup.command({"sender"}));
  } else if (!role->awaited.empty()) {
    checkup.fail("fleet", fmt::format("Wakes wait for more of the log of {}.", join(role->awaited, " and ")),
                 "Start that machine's relay. If it is lost, send them with `wake`. See which they are",
                 checkup.command({"inbox"}));
  } else {
    checkup.pass("fleet", fmt::format("In {}, {}.", role->fleet, role->text));
  }
  return role->standing != Standing::kStandby;
}

}  // namespace donelog::cli
