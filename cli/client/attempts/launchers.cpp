#include "cli/client/attempts/launchers.h"

#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "cli/client/agents/panes.h"
#include "cli/client/attempts/script_words.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/process/forwarder.h"
#include "engine/process/identity.h"

namespace donelog::cli {
namespace {

// A launcher starts its executor last. An older process is a server or the like, which an agent left behind.
constexpr Duration kLaunchTime = 10s;
constexpr std::size_t kMaxScriptBytes = 64 * 1024;

using Words = std::span<const ScriptWord>;

bool is_in(std::string_view word, std::string_view list) {
  return std::ranges::count(split(list, ' '), word) > 0;
}

std::string_view file_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

bool is_shell(std::string_view path) {
  return is_in(file_name(path), "sh bash dash zsh ksh");
}

// The options that some words start with, and the words after them.
struct Options {
  std::string letters;
  std::vector<std::string> names;
  Words rest;

  bool has(std::string_view any_letter, std::string_view any_name = "") const {
    return letters.find_first_of(any_letter) != std::string::npos ||
           std::ranges::any_of(names, [&](const std::string& name) { return is_in(name, any_name); });
  }
};

// `valued` lists the letters that take a value, and `bare` the long options that take none.
Options options_of(Words words, std::string_view valued, std::string_view bare = "") {
  Options options;
  std::size_t at = 0;
  while (at < words.size() && words[at].text.starts_with('-')) {
    const std::string& word = words[at++].text;
    if (word == "--") break;
    if (word.starts_with("--")) {
      options.names.push_back(word.substr(2, word.find('=') - 2));
      if (word.find('=') == std::string::npos && !is_in(word.substr(2), bare)) ++at;
    } else {
      const std::size_t last = word.find_first_of(valued);
      options.letters += word.substr(1, last);
      if (last == word.size() - 1) ++at;
    }
  }
  options.rest = words.subspan(std::min(at, words.size()));
  return options;
}

bool calls_donelog(const ScriptCommand& command, std::string_view verb) {
  std::string text;
  for (const ScriptWord& word : command.words) text.append(word.text).append(" ");
  return text.find(fmt::format("donelog {} ", verb)) != std::string::npos;
}

// The command with which a script's work ends, since messages after it change nothing. It has no words if
// that cannot be the launch of this task: the script has ended the task before, or starts another `run`.
ScriptCommand last_work_of(std::string_view script) {
  std::vector<ScriptCommand> commands = commands_of(script);
  const auto is_one_of = [](const ScriptCommand& command, std::string_view programs) {
    return command.words.empty() || is_in(file_name(command.words[0].text), programs);
  };
  while (!commands.empty() && is_one_of(commands.back(), "echo printf logger date true : exit disown"))
    commands.pop_back();
  const auto finishes = [&](const ScriptCommand& command) {
    return is_one_of(command, "donelog") && calls_donelog(command, "finish");
  };
  if (commands.empty() || std::ranges::any_of(commands, finishes) || calls_donelog(commands.back(), "run"))
    return {};
  return commands.back();
}

// Rewrites a script that ends in a launcher, so that the launcher starts `run`.
class Rewriter {
 public:
  Rewriter(std::string script, std::string run, bool finish_on_exit)
      : script_(std::move(script)), run_(std::move(run)), finish_on_exit_(finish_on_exit) {}

  // Nothing if the script ends in no launcher that must be refused.
  std::optional<std::string> rewrite() const {
    const ScriptCommand command = last_work_of(script_);
    for (Words words = command.words; !words.empty(); words = words.subspan(1)) {
      if (auto line = rewrite(words)) return line;
      const std::string& first = command.words[0].text;
      const bool is_prefix = is_in(file_name(first), "env exec nohup nice sudo timeout command setsid");
      if (!is_prefix && first.find('=') == std::string::npos) break;
    }
    if (!finish_on_exit_ || command.words.empty() || command.ampersand == std::string::npos)
      return std::nullopt;
    return fmt::format("{} -- sh -c {} &", run_, shell_word(trim(script_.substr(0, command.ampersand))));
  }

 private:
  std::optional<std::string> rewrite(Words words) const {
    const std::string_view program = file_name(words[0].text);
    const Words arguments = words.subspan(1);
    if (program == "tmux") return rewrite_tmux(options_of(arguments, "cfLST").rest);
    if (is_in(program, "docker podman")) return rewrite_container(words);
    if (program == "systemd-run") {
      const Options options =
          options_of(arguments, "upEMH",
                     "user system scope wait pty pipe shell quiet collect same-dir no-block "
                     "remain-after-exit send-sighup no-ask-password slice-inherit");
      return options.has("tPS", "scope wait pty pipe shell") ? std::nullopt : run_before(options.rest);
    }
    if (finish_on_exit_ && program == "setsid") {
      const Options options = options_of(arguments, "", "fork wait ctty");
      if (options.has("f", "fork") && !options.has("w", "wait")) return run_before(options.rest);
    }
    if (finish_on_exit_ && program == "screen") {
      const Options options = options_of(arguments, "ScehpstT");
      if (options.has("d") && options.has("m")) return run_before(options.rest);
    }
    return std::nullopt;
  }

  std::optional<std::string> rewrite_tmux(Words words) const {
    // With `wait-for`, tmux returns only when it is told to.
    const auto waits = [](const ScriptWord& word) { return is_in(word.text, "wait wait-for"); };
    if (std::ranges::any_of(words, waits)) return std::nullopt;
    while (!words.empty()) {
      const auto size =
          static_cast<std::size_t>(std::ranges::find(words, ";", &ScriptWord::text) - words.begin());
      if (auto line =
              size > 0 ? rewrite_tmux_command(words[0].text, words.subspan(1, size - 1)) : std::nullopt)
        return line;
      words = words.subspan(std::min(size + 1, words.size()));
    }
    return std::nullopt;
  }

  std::optional<std::string> rewrite_tmux_command(std::string_view name, Words arguments) const {
    if (is_in(name, "send send-keys")) {
      const Words keys = options_of(arguments, "tNc").rest;
      if (keys.size() != 2 || !is_in(keys[1].text, "Enter C-m")) return std::nullopt;
      const std::string typed = fmt::format("{} -- sh -c {}", run_, shell_word(keys[0].text));
      return script_.substr(0, keys[0].start) + shell_word(typed) + script_.substr(keys[0].end);
    }
    const bool splits = is_in(name, "split splitw split-window");
    if (!splits &&
        !is_in(name, "new new-session neww new-window respawnp respawn-pane respawnw respawn-window"))
      return std::nullopt;
    const Words command = options_of(arguments, splits ? "celptF" : "cefnstxyF").rest;
    // tmux gives a command of one word to a shell.
    return run_before(command, command.size() == 1 ? "sh -c " : "");
  }

  // The store is out of a container's reach, so `run` stays outside and the container stays attached to it.
  std::optional<std::string> rewrite_container(Words words) const {
    const auto verb =
        std::ranges::find_if(words, [](const ScriptWord& w) { return is_in(w.text, "run exec"); });
    if (verb == words.end() || verb - words.begin() > 3) return std::nullopt;
    const Words arguments(verb + 1, words.end());
    const Options options = options_of(
        arguments, "acehlmpuvw", "detach rm init interactive tty privileged read-only publish-all quiet");
    if (!options.has("d", "detach")) return std::nullopt;
    std::string line = script_;
    for (std::size_t at = arguments.size() - options.rest.size(); at-- > 0;) {
      const ScriptWord& word = arguments[at];
      // With no terminal of ours, -t and -i have to go too.
      const bool is_letters =
          word.text.starts_with('-') && word.text.find_first_not_of("dit", 1) == std::string::npos;
      if (is_letters || is_in(word.text, "--detach --detach=true --tty --interactive"))
        line.erase(word.start, word.end - word.start + 1);
    }
    return line.insert(words[0].start,
                       fmt::format("setsid -f {}{} -- ", run_, finish_on_exit_ ? "" : " --finish-on-exit"));
  }

  std::optional<std::string> run_before(Words command, std::string_view shell = "") const {
    if (command.empty()) return std::nullopt;
    return std::string(script_).insert(command[0].start, fmt::format("{} -- {}", run_, shell));
  }

  std::string script_;
  std::string run_;
  bool finish_on_exit_;
};

// Empty unless `path` is a small shell script.
std::string script_in(const std::string& path, bool is_given_to_shell) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return {};
  try {
    const std::string text = read_file(path, kMaxScriptBytes).value_or("");
    const auto interpreter = split(trim(split(text, '\n').front()), ' ');
    return is_given_to_shell || (text.starts_with("#!") && std::ranges::any_of(interpreter, is_shell)) ? text
                                                                                                       : "";
  } catch (const Error&) {
    return {};
  }
}

std::string quoted(std::span<const std::string> words) {
  std::string text;
  for (const std::string& word : words) text.append(text.empty() ? "" : " ").append(shell_word(word));
  return text;
}

// A tmux server keeps the variables for its later sessions, which have nothing to do with the run.
std::vector<ProcessEntry> processes_of(const RunIdentity& run) {
  std::vector<ProcessEntry> processes = processes_with(
      kRunVariable, [own = format_run_identity(run)](std::string_view value) { return value == own; });
  std::erase_if(processes, [](const ProcessEntry& process) {
    if (process.name == kForwarderName) return true;  // That of another run, which the command started.
    // A new pane has its server's name until it runs its command.
    return process.name == kTmuxServer &&
           find_process(process.parent).value_or(ProcessEntry{}).name != kTmuxServer;
  });
  return processes;
}

}  // namespace

void refuse_launcher(std::span<const std::string> command, const std::string& task, const std::string& run,
                     bool finish_on_exit) {
  const auto refuse = [&](const std::string& hint) {
    throw Error(
        Code::kInvalid,
        fmt::format("the command starts its work elsewhere and returns, so its end would be taken for "
                    "the end of {}. Nothing was started",
                    printable(task)),
        hint);
  };
  const auto rewrite = [&](const std::string& script) {
    return Rewriter(script, run, finish_on_exit).rewrite();
  };
  const std::string advice = "Put `donelog run` around the work itself: ";
  if (const auto line = rewrite(quoted(command))) refuse(advice + *line);

  const bool in_shell = is_shell(command[0]) && command.size() > 1;
  if (in_shell && command.size() > 2 && command[1].starts_with('-') && command[1].ends_with('c')) {
    const auto script = rewrite(command[2]);
    if (!script) return;
    std::vector<std::string> words(command.begin(), command.end());
    words[2] = *script;
    // The shell may expand it before any run has set it.
    if (script->find("DONELOG_TASK") != std::string::npos) {
      words[2] = fmt::format("DONELOG_TASK={}; {}", shell_word(task), *script);
    }
    refuse(advice + quoted(words));
  }

  // A script in a file is refused only where a server takes the work.
  const std::string& path = command[in_shell ? 1 : 0];
  const std::string script = in_shell || path.find('/') != std::string::npos ? script_in(path, in_shell) : "";
  if (const auto rewritten = Rewriter(script, run, /*finish_on_exit=*/false).rewrite()) {
    const std::size_t start = script.rfind('\n', last_work_of(script).words[0].start) + 1;
    refuse(fmt::format("Run {} without `donelog run`, and end it with: {}", shell_word(path),
                       trim(std::string_view(*rewritten).substr(start))));
  }
}

std::vector<ProcessEntry> launched_by(const RunIdentity& run) {
  std::vector<ProcessEntry> processes = processes_of(run);
  std::erase_if(processes, [](const ProcessEntry& process) { return process.age > kLaunchTime; });
  return processes;
}

void await_launched(const RunIdentity& run) {
  constexpr int kPollMilliseconds = 100;
  for (auto processes = processes_of(run); !processes.empty(); processes = processes_of(run)) {
    const Fd exit = exit_descriptor(identify(processes.front().pid));
    pollfd source{.fd = exit.get(), .events = POLLIN};
    poll(&source, 1, exit ? -1 : kPollMilliseconds);
  }
}

}  // namespace donelog::cli
