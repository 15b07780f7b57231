#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "cli/client/args/settings.h"
#include "cli/client/doctor/checks.h"
#include "cli/protocol/remote_cursors.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::cli {

struct Finding {
  std::string check;
  bool ok = true;
  std::string message;
  std::string hint;
  std::string command;
};
BOOST_DESCRIBE_STRUCT(Finding, (), (check, ok, message, hint, command))

std::string Checkup::command(const std::vector<std::string>& words) const {
  return command_line(words, store());
}

std::string Checkup::detached_command(const std::vector<std::string>& words) const {
  return fmt::format("setsid -f {} >> {} 2>&1", command(words),
                     inert_word(store() + '/' + words.front() + ".log"));
}

void Checkup::pass(std::string_view check, const std::string& message) {
  Output& out = call_.out();
  const std::string said = out.secrets().mask(message);
  out.line(out.json()
               ? json::encode(Finding{.check = std::string(check), .message = said})
               : fmt::format("{}   {:11}  {}", out.paint(Colour::kGreen, "ok"), check, printable(said)));
  out.flush();
}

void Checkup::fail(std::string_view check, const std::string& message, const std::string& advice,
                   const std::string& command) {
  ++failures_;
  Output& out = call_.out();
  const Secrets secrets = out.secrets();
  const Finding finding{std::string(check), false, secrets.mask(message),
                        secrets.mask(advice + ": " + command), secrets.mask(command)};
  if (out.json()) {
    out.line(json::encode(finding));
  } else {
    out.line(fmt::format("{}  {:11}  {}", out.paint(Colour::kRed, "FIX"), check, printable(finding.message)));
    out.line(fmt::format("{:18}{}:", "", printable(secrets.mask(advice))));
    out.line(fmt::format("{:20}{}", "", out.paint(Colour::kBold, printable(finding.command))));
  }
  out.flush();
}

std::string sentence(std::string_view clause) {
  std::string text(trim(clause));
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text.ends_with('.') ? text : text + '.';
}

std::string edit_command(const std::string& path, std::optional<std::uint64_t> line) {
  return fmt::format("${{EDITOR:-vi}} {}{}", line ? fmt::format("+{} ", *line) : "", inert_word(path));
}

namespace {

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
  RemoteCursors cursors(checkup.call().connection(IfMissing::kRefuse));
  const std::size_t before = checkup.failures();
  for (const CursorStatus& cursor : cursors.list()) {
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
  Tasks& tasks = checkup.call().tasks(IfMissing::kRefuse);
  std::uint64_t endings = 0;
  for (const PickupCount& count : tasks.summary().open) {
    if (count.pickup == Pickup::kUncertain) endings = count.endings;
  }
  std::vector<std::string> words{"wake"};
  std::uint64_t named = 0;
  const auto wants_more = [&] { return named < endings && words.size() <= kMostTasksNamed; };
  for (std::optional<std::string> after = ""; after && wants_more();) {
    const StatusPage page = tasks.query({.inbox = true, .skip_adopted = true, .after = *after});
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

// Returns whether wakes are this store's to send, now or once the finding is mended.
bool check_fleet(Checkup& checkup) {
  const std::optional<Role> role = checkup.call().tasks(IfMissing::kRefuse).summary().role;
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
  if (state != StoreState::kForeign) {
    check_setup(checkup, sends);
    guarded(checkup, "unrecorded", check_unrecorded);
  }
  if (state == StoreState::kOpen) {
    guarded(checkup, "clock", check_clock);
    guarded(checkup, "relay", check_relay);
    guarded(checkup, "parked", check_parked);
    guarded(checkup, "uncertain", check_uncertain);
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
        "It checks the store's permissions, free space and health; the settings, the key and the sender; the "
        "enable file and the runner; the unit and lingering where systemd runs; the clock; the relay; and "
        "unrecorded, "
        "parked and "
        "uncertain work. It never shows the key, creates no store and mends nothing itself.\n\n"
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
