
#include <fmt/core.h>

#include "cli/client/args/settings.h"
#include "cli/client/doctor/checks.h"
#include "engine/base/text.h"

namespace donelog::cli {

namespace {

// The store may fail between two checks.
void guarded(Checkup& checkup, std::string_view name, const std::function<void(Checkup&)>& check) {
  try {
    check(checkup);
  } catch (const Error& error) {
    checkup.fail(name, "It could not be checked: " + std::string(error.what()) + '.', "Check the store",
                 checkup.command({"verify"}));
  }
}

Exit run(Invocation& call) {
  call.set_patience(call.positive_duration("patience"));
  Checkup checkup(call);
  const StoreState state = check_store(checkup);
  bool sends = state != StoreState::kBackup;
  if (state == StoreState::kOpen) guarded(checkup, "fleet", [&](Checkup& it) { sends = check_fleet(it); });
  if (state == StoreState::kOpen && sends)
    guarded(checkup, "wakes", [&](Checkup& it) { sends = check_use(it); });
  if (state != StoreState::kForeign) {
    check_setup(checkup, sends);
    check_hooks(checkup);
    guarded(checkup, "unrecorded", check_unrecorded);
  }
  if (state == StoreState::kOpen) {
    guarded(checkup, "care", check_care);
    guarded(checkup, "clock", check_clock);
    guarded(checkup, "relay", check_relay);
    guarded(checkup, "parked", check_parked);
    guarded(checkup, "uncertain", check_uncertain);
    guarded(checkup, "open", check_neglect);
  }
  if (checkup.failures() == 0) {
    call.out().note("Nothing needs mending.");
    return Exit::kOk;
  }
  call.out().note(fmt::format("{} to mend. Start at the top, then run `{} doctor` again.",
                              counted(checkup.failures(), "finding"), call.program()));
  return state == StoreState::kDamaged ? Exit::kDamaged : Exit::kNegative;
}

const Command kCommand{
    .name = kSettingsChecker,
    .group = Group::kCare,
    .summary = "Check the set-up, and say what to type for each fault",
    .description =
        "It checks the store's permissions, free space, health and place; the settings, the key and the "
        "sender; the "
        "enable file and the runner; the hooks that `init` installed; the unit and lingering where systemd "
        "runs; the clock; the relay; "
        "unrecorded, parked and uncertain work, and endings that have been open too long. It never shows the "
        "key, creates no store and mends nothing itself.\n\n"
        "It exits 0 if all is well, 4 if the store is damaged, and 1 for any other finding.",
    .flags = {{.name = "quick",
               .help = "Only open the store, and do not verify every record",
               .setting = true},
              {.name = "patience",
               .value = "DURATION",
               .help = "How long to wait for the owner",
               .fallback = "10s",
               .setting = true}},
    .json = "`check`, `ok` and `message`, and for a finding a `hint` that ends with its `command`.",
    .examples = {{"When no wake comes, or after setting up", "donelog doctor"}},
    .outlives_bad_settings = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
