#include <csignal>
#include <thread>

#include <fmt/core.h>

#include "cli/client/doctor/checks.h"
#include "cli/client/init/steps.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/process/detach.h"
#include "projections/wakes/runner/enable_file.h"
#include "projections/wakes/runner/heartbeat.h"
#include "projections/wakes/senders/sender.h"

namespace donelog::cli {

extern const char* const kRunnerUnit;  // The text of the shipped unit, which the build supplies.

namespace {

bool has_runner(const std::string& store) {
  return runner_health(store, SystemClock().now()).alive;
}

// Returns whether it came true in time.
bool awaits(const std::function<bool()>& condition) {
  for (const auto deadline = std::chrono::steady_clock::now() + 30s; !condition();
       std::this_thread::sleep_for(10ms)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

void systemctl(std::vector<std::string> words) {
  words.insert(words.begin(), {"systemctl", "--user"});
  const ChildResult result = run_child({.argv = words, .timeout = 4min});
  if (result.succeeded()) return;
  throw Error(
      Code::kUnavailable,
      fmt::format("`{}` {}: {}", join(words, " "), describe_end(result), in_quotes(trim(result.err), 200)),
      fmt::format("See what is wrong: journalctl --user -n 30 -u {}", kRunnerService));
}

// Quoted as systemd.syntax(7) has it.
std::string unit_word(std::string_view text) {
  std::string word = "\"";
  for (const char c : text) {
    if (c == '%') word += c;
    word += c == '"' || c == '\\' || c == '\n' ? fmt::format("\\x{:02x}", c) : std::string(1, c);
  }
  return word + '"';
}

// The shipped unit, for this program and this store. It has our PATH, in which the user's agents are.
std::string unit_for(const std::string& store) {
  std::string unit;
  for (const std::string_view line : split(trim(kRunnerUnit), '\n')) {
    if (line.starts_with("ExecStart=")) {
      unit += fmt::format("ExecStart={}{}\n", unit_word(own_program()), line.substr(line.find(' ')));
    } else if (line.starts_with("Environment=")) {
      unit += fmt::format("Environment={} {}\n", unit_word("PATH=" + environment("PATH")),
                          unit_word("DONELOG_STORE=" + store));
    } else {
      unit.append(line) += '\n';
    }
  }
  return unit;
}

void start_unit(Changes& changes, bool has_unit) {
  if (!has_unit) {
    const std::string config = environment("XDG_CONFIG_HOME");
    const std::string path = fmt::format(
        "{}/systemd/user/{}", config.starts_with('/') ? config : absolute_path("~/.config"), kRunnerService);
    changes.make("Write " + path, [&] {
      rewrite_file(path, unit_for(changes.store()));
      changes.installed().unit_file = path;
    });
  }
  changes.make(fmt::format("Enable and start {}, and ask that your units outlast a logout", kRunnerService),
               [&] {
                 systemctl({"daemon-reload"});
                 systemctl({"enable", "--now", kRunnerService});
                 changes.installed().enabled_unit = true;
                 run_child({.argv = {"loginctl", "enable-linger"},
                            .timeout = 10s});  // If that is refused, `doctor` says so.
               });
}

void start_without_unit(Changes& changes) {
  const std::string log = changes.store() + "/pickup.log";
  changes.make(
      fmt::format("Start a runner, which prints to {}. With no unit to do it, run init again after a reboot",
                  log),
      [&] {
        const ProcessId runner = identify(
            start_in_background({.argv = {own_program(), "pickup", "--no-once", "--store=" + changes.store()},
                                 .environment = collector_environment(),
                                 .directory = "/"},
                                log));
        changes.installed().runner = runner;
        awaits([&] { return has_runner(changes.store()) || probe(runner) != Liveness::kAlive; });
        if (!has_runner(changes.store()))
          throw Error(Code::kUnavailable, "the runner did not start", "See why: tail " + shell_word(log));
      });
}

}  // namespace

void start_sending(Changes& changes, const std::string& enable_file) {
  if (why_sending_is_off(enable_file)) {
    changes.make("Switch sending on, in " + enable_file, [&] {
      changes.installed().enable_file_before = read_text_file(enable_file);
      rewrite_file(enable_file, "enabled\n");
      changes.installed().switched_on = true;
    });
  }
  if (has_runner(changes.store())) return;
  const Systemd systemd(changes.store());
  if (systemd.is_usable() && (systemd.has_own_service() || !systemd.has_unit())) {
    start_unit(changes, systemd.has_unit());
  } else {
    start_without_unit(changes);
  }
}

void undo_sending(Changes& changes, const std::string& enable_file) {
  Installed& installed = changes.installed();
  if (installed.enabled_unit) {
    changes.make(fmt::format("Stop and disable {}", kRunnerService), [&] {
      systemctl({"disable", "--now", kRunnerService});
      installed.enabled_unit = false;
    });
  }
  if (!installed.unit_file.empty()) {
    changes.make("Remove " + installed.unit_file, [&] {
      rewrite_file(std::exchange(installed.unit_file, {}), std::nullopt);
      systemctl({"daemon-reload"});
    });
  }
  if (installed.runner && probe(*installed.runner) == Liveness::kAlive) {
    changes.make(fmt::format("Stop the runner, pid {}", installed.runner->pid), [&] {
      kill(installed.runner->pid, SIGTERM);
      awaits([&] { return probe(*installed.runner) != Liveness::kAlive; });
      installed.runner.reset();
    });
  }
  if (installed.switched_on) {
    changes.make("Switch sending off, in " + enable_file, [&] {
      rewrite_file(enable_file, installed.enable_file_before);
      installed.switched_on = false;
    });
  }
}

}  // namespace donelog::cli
