#include <fmt/core.h>

#include "cli/client/doctor/checks.h"
#include "projections/care/findings.h"
#include "projections/care/place.h"
#include "projections/secrets/keys.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::cli {

void check_care(Checkup& checkup) {
  const Findings findings = read_findings(checkup.store());
  if (!findings.check_fault.empty())
    checkup.fail("tables", "The check of old data cannot go on: " + findings.check_fault + '.',
                 "Look at the disk, then check all of it", checkup.command({"verify"}));
  if (!findings.archive_fault.empty())
    checkup.fail("archive", "The routine archiving failed: " + findings.archive_fault + '.',
                 "Mend that, or the settings under [archive]. The owner tries again each minute",
                 edit_command(settings_path(checkup.store())));
  if (const auto moved = displacement_of(checkup.store())) {
    checkup.pass(
        "place",
        fmt::format(
            "The store was written at {}, and this is {}. If it belongs here, remove {} from it.",
            moved->from,
            moved->is_copy
                ? "a copy, or was moved to another disk. Write to only one of the two, since they have one id"
                : "where it was moved to",
            kPlaceFile));
  }
  if (const auto twin = twin_warning(checkup.summary().role, SystemClock().now())) {
    checkup.fail("twin", *twin,
                 "End the copy's relay for good. A new machine starts with an empty store. This is said for "
                 "a day after the last sign of it. Then see that a machine sends",
                 checkup.command({"sender"}));
  }
}

}  // namespace donelog::cli
