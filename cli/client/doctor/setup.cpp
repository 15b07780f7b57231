#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "cli/client/agents/installed.h"
#include "cli/client/args/folder_flags.h"
#include "cli/client/args/settings.h"
#include "cli/client/doctor/checks.h"
#include "cli/client/pickup/collector_calls.h"
#include "cli/client/pickup/sending.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/wakes/holdups/holdups.h"
#include "projections/wakes/runner/enable_file.h"
#include "projections/wakes/senders/notify_sender.h"

namespace donelog::cli {
namespace {

// What `donelog pickup` would do with the settings alone, as under systemd.
struct Plan {
  std::optional<std::string> enable_file;
  bool uses_cokacdir = false;
  std::string program;  // The sender. Empty if there is none.
  std::optional<std::string> watched;
  std::map<std::string, std::string> collectors;  // The sender of each other.
  std::vector<std::string> notices;               // The `notify` settings.
};

Invocation call_from_settings(const Checkup& checkup, const Command& command) {
  return {command, read_settings(command, checkup.store()).request, checkup.store(), checkup.call().out()};
}

// The reader of settings checks names, and leaves a value to the command that uses it.
void add_bad_values(const Checkup& checkup, std::vector<Error>& faults) {
  for (const Command* command : all_commands()) {
    const Invocation call = call_from_settings(checkup, *command);
    for (const Flag& flag : command->flags) {
      try {
        if (flag.value == "DURATION") call.duration(flag.name);
        if (flag.value == "N") call.count(flag.name);
      } catch (const Error& fault) {
        faults.push_back(fault);
      }
    }
  }
}

Plan plan_of(const Checkup& checkup, std::vector<Error>& faults) {
  Invocation call = call_from_settings(checkup, command_named("pickup"));
  Plan plan;
  try {
    plan.enable_file = call.path("enable-file");
    plan.watched = call.path("watch");
    plan.program = call.trailing().empty() ? "" : call.trailing().front();
    plan.program = sender_program(call);
    suffixes_of(call);
    for (const auto& [its_call, settings] : collector_calls(call)) {
      const std::string program = sender_program(*its_call);
      if (program.empty()) continue;
      sender_of(*its_call, settings, SystemClock(), {});
      plan.uses_cokacdir = plan.uses_cokacdir || sender_key(*its_call) == "cokacdir";
      if (sender_key(*its_call) == "notify") plan.notices.push_back(*its_call->text("notify"));
      if (settings.policy.collector != kDefaultCollector)
        plan.collectors[settings.policy.collector] = program;
    }
  } catch (const Error& fault) {
    const auto is_same = [&](const Error& known) { return std::string_view(known.what()) == fault.what(); };
    if (std::ranges::none_of(faults, is_same)) faults.push_back(fault);
  }
  return plan;
}

Plan check_settings(Checkup& checkup) {
  const std::string path = settings_path(checkup.store());
  Settings settings = read_settings(command_named("pickup"), checkup.store());
  std::vector<Error> faults = std::move(settings.faults);
  std::ranges::move(settings.collector_faults, std::back_inserter(faults));
  add_bad_values(checkup, faults);
  Plan plan = plan_of(checkup, faults);
  for (const Error& fault : faults) {
    std::string_view rest = fault.what();
    const std::string origin = path + ", line ";
    rest = rest.starts_with(origin) ? rest.substr(origin.size()) : "";
    checkup.fail("settings", sentence(fault.what()), std::string(trim(fault.hint() + " Edit it")),
                 edit_command(path, parse_number(rest.substr(0, rest.find(':')))));
  }
  if (faults.empty()) {
    checkup.pass("settings", access(path.c_str(), F_OK) == 0
                                 ? path + " has no fault."
                                 : "There is no donelog.conf, so the defaults apply.");
  }
  return plan;
}

void check_key(Checkup& checkup, bool is_required) {
  const Keys keys = read_keys(checkup.store(), is_required);
  const std::string settings = settings_path(checkup.store());
  struct stat file{};
  const bool is_file = stat(keys.file.c_str(), &file) == 0 && S_ISREG(file.st_mode);
  const std::string make_private = "chmod 600 " + inert_word(keys.file);
  if (keys.fault) {
    const std::string message = fmt::format(
        "No wake can go out: {}.{}", keys.fault->reason,
        keys.secrets.empty() ? " Until the key has been read, it cannot be kept out of the log." : "");
    if (is_file && access(keys.file.c_str(), R_OK) != 0) {
      checkup.fail("key", message, "Make it readable", make_private);
    } else if (keys.fault->is_in_settings || !is_file) {
      checkup.fail("key", message,
                   "Under [key], set `file` to the file of keys, and `name` to the collector's",
                   edit_command(settings));
    } else {
      checkup.fail("key", message, "Give the collector a key of its own, as NAME='KEY'",
                   edit_command(keys.file));
    }
  } else if (!keys.configured) {
    checkup.pass("key", "No key is named, and the sender needs none.");
  } else if (!keys.is_whole) {
    checkup.fail("key",
                 fmt::format("{} lacks a plain key for some name in `executors`, so that key is not masked.",
                             keys.file),
                 "Add it there, or mend [key]", edit_command(settings));
  } else if ((file.st_mode & S_IRWXO) != 0) {
    checkup.fail("key", fmt::format("{} is open to every user.", keys.file), "Make it private", make_private);
  } else {
    checkup.pass("key", fmt::format("The collector's key is in {}, and is no executor's.", keys.file));
  }
}

void check_program(Checkup& checkup, const std::string& program, const std::string& collector) {
  const bool is_default = collector == kDefaultCollector;
  if (can_run(program)) {
    checkup.pass("sender", fmt::format("Wakes{} go to {}.", is_default ? "" : " for " + collector, program));
  } else if (program == kApprise || program == "tmux") {
    checkup.fail("sender", fmt::format("The sender needs {}, which was not found.", program), "Install it",
                 "sudo apt install " + program);
  } else if (program.find('/') != std::string::npos && access(program.c_str(), F_OK) == 0) {
    checkup.fail("sender", fmt::format("The sender {} cannot be run.", program), "Allow it",
                 "chmod u+x " + inert_word(program));
  } else {
    checkup.fail("sender", fmt::format("The sender {} was not found.", in_quotes(program, 200)),
                 fmt::format("Install it, or give its full path under [{}{}]", is_default ? "" : "collector ",
                             collector),
                 edit_command(settings_path(checkup.store())));
  }
}

void check_sender(Checkup& checkup, const Plan& plan, bool has_runner) {
  const std::string edit = edit_command(settings_path(checkup.store()));
  if (plan.watched && access((*plan.watched + "/.").c_str(), R_OK) != 0) {
    checkup.fail("watch", sentence(system_error("cannot read the watched folder " + *plan.watched).what()),
                 "Set `watch` under [pickup] to the folder of marker files", edit);
  }
  for (const auto& [collector, program] : plan.collectors) check_program(checkup, program, collector);
  if (!plan.program.empty()) {
    check_program(checkup, plan.program, std::string(kDefaultCollector));
  } else if (!plan.collectors.empty()) {
    checkup.pass(
        "sender",
        "[pickup] names none, so an ending that no collector claims depends on the runner's command line.");
  } else if (has_runner) {
    checkup.pass("sender", "donelog.conf names none, so the runner depends on its command line.");
  } else {
    checkup.fail("sender", "donelog.conf names no program that wakes the collector.",
                 "Under [pickup], set `notify = URL`, `command = PROGRAM` or another sender", edit);
  }
}

void check_sending(Checkup& checkup, const std::string& enable_file) {
  if (const auto why = why_sending_is_off(enable_file)) {
    checkup.fail("sending", fmt::format("Sending is off: {}.", *why), "Turn it on",
                 enable_command(enable_file));
  } else {
    checkup.pass("sending", fmt::format("Sending is on, by {}.", enable_file));
  }
}

void check_runner(Checkup& checkup, const RunnerHealth& runner, const Systemd& systemd) {
  if (runner.stuck) {
    return checkup.fail("runner", "No wake can go out: " + stuck_clause(runner) + '.',
                        "It is safe to kill it and start another. If it was only stopped, let it go on",
                        resume_command(*runner.stuck));
  }
  if (runner.alive) {
    const std::string cap = runner.capped_until ? " The hourly cap holds wakes until " +
                                                      format_local_time(*runner.capped_until) + '.'
                                                : "";
    return checkup.pass("runner", "A runner is alive." + cap);
  }
  checkup.fail("runner",
               runner.last_seen
                   ? "No runner is alive. One was last seen at " + format_local_time(*runner.last_seen) + '.'
               : runner.has_run ? "No runner is alive. The last one ran while the clock was ahead."
                                : "No runner has ever run.",
               "Start one",
               systemd.start_command().value_or(checkup.detached_command({"pickup", "--no-once"})));
}

}  // namespace

bool check_use(Checkup& checkup) {
  const std::string& store = checkup.store();
  const Settings settings = read_settings(command_named("pickup"), store);
  const auto has = [&](const char* name) {
    return access(fmt::format("{}/{}", store, name).c_str(), F_OK) == 0;
  };
  if (!settings.request.flags.empty() || !settings.request.trailing.empty() || !settings.collectors.empty() ||
      read_keys(store).configured || has(kEnableFile) || has(kInstalledFile) ||
      !ask_status(checkup.call().owner(IfMissing::kRefuse), {.limit = 1, .endings = 0, .brief = true})
           .tasks.empty())
    return true;
  checkup.pass("wakes", "The store has no tasks and no settings for wakes, so it needs no runner.");
  return false;
}

void check_setup(Checkup& checkup, bool sends) {
  const Plan plan = check_settings(checkup);
  const RunnerHealth runner = runner_health(checkup.store(), SystemClock().now());
  // A live runner's flags go before the settings, and the last one's stand in for them.
  check_key(checkup, (runner.alive || plan.program.empty() ? runner.needs_key : plan.uses_cokacdir) ||
                         (plan.uses_cokacdir && !plan.collectors.empty()));
  if (!sends) return;
  check_sender(checkup, plan, runner.alive);
  for (const std::string& setting : plan.notices) check_notices(checkup, setting);
  check_sending(checkup, runner.alive ? runner.enable_file : plan.enable_file.value_or(runner.enable_file));
  const Systemd systemd(checkup.store());
  check_runner(checkup, runner, systemd);
  systemd.check(checkup, runner.alive);
}

}  // namespace donelog::cli
