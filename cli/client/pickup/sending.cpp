#include "cli/client/pickup/sending.h"

#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "cli/client/args/settings.h"
#include "cli/client/args/shell_words.h"
#include "cli/client/pickup/agent_senders.h"
#include "engine/base/text.h"
#include "projections/secrets/notify_url.h"
#include "projections/wakes/runner/enable_file.h"
#include "projections/wakes/senders/cokacdir_sender.h"
#include "projections/wakes/senders/command_sender.h"
#include "projections/wakes/senders/notify_sender.h"

namespace donelog::cli {
namespace {

// An old cokacdir takes a chat that is no number as a missing one, and exits 0.
std::string chat_of(const std::string& text) {
  const auto size = parse_number(std::string_view(text).substr(text.starts_with('-') ? 1 : 0));
  if (size && *size <= INT64_MAX) return text;
  throw Error(Code::kInvalid, "a chat is a whole number", "Give the id that cokacdir takes as --chat.");
}

std::string home_directory() {
  const char* home = std::getenv("HOME");
  return home != nullptr && access(home, X_OK) == 0 ? home : "/";
}

// For a runner that only reads and reports. If sending is switched on under it, the wake stays owed.
class NoSender : public Sender {
 public:
  Sent send(const Wake& /*wake*/, const std::string& /*prompt*/, const Keys& /*keys*/) override {
    return {.outcome = Outcome::kFailed, .detail = "this runner was started with no sender for [pickup]"};
  }
};

std::string cokacdir_program(const Invocation& call) {
  std::string name = *call.text("cokacdir-program");
  return name.find('/') == std::string::npos ? name : *call.path("cokacdir-program");
}

std::vector<std::string> agent_of(const Invocation& call) {
  std::vector<std::string> words = *call.parsed("agent", split_shell_words);
  if (words.empty())
    throw Error(Code::kInvalid, "`agent` names no program", "Give a command, such as: claude -p");
  if (words[0].find('/') != std::string::npos) words[0] = absolute_path(words[0], call.store());
  return words;
}

}  // namespace

std::string_view sender_key(const Invocation& call) {
  std::vector<std::string_view> keys(kSenderKeys.begin(), kSenderKeys.end());
  std::erase_if(keys, [&](std::string_view key) {
    return key == kTrailingKey ? call.trailing().empty() : !call.text(key);
  });
  if (keys.size() < 2) return keys.empty() ? "" : keys[0];
  // A sender on the command line goes before one in the settings.
  const CommandInput set = read_settings(command_named("pickup"), call.store()).request;
  std::erase_if(keys, [&](std::string_view key) {
    const Given* given = set.find(key);
    return key == kTrailingKey ? set.trailing == call.trailing()
                               : given != nullptr && given->text == call.text(key);
  });
  if (keys.size() == 1) return keys[0];
  throw Error(Code::kInvalid, "pickup was given two senders", std::string(kOneSenderHint));
}

std::string sender_program(const Invocation& call) {
  const std::string_view key = sender_key(call);
  if (key == "cokacdir") return cokacdir_program(call);
  if (key == "notify") return kApprise;
  if (key == "agent") return agent_of(call)[0];
  if (key == "pane") return "tmux";
  return key.empty() ? "" : call.trailing()[0];
}

std::unique_ptr<Sender> sender_of(const Invocation& call, const PickupSettings& settings, const Clock& clock,
                                  Complaint on_complaint) {
  const std::string_view key = sender_key(call);
  if (key == "cokacdir") {
    return std::make_unique<CokacdirSender>(Cokacdir{.program = cokacdir_program(call),
                                                     .chat = *call.parsed("cokacdir", chat_of),
                                                     .key_in_argv = call.is_on("key-in-argv"),
                                                     .directory = home_directory(),
                                                     .timeout = settings.timeout},
                                            clock, std::move(on_complaint));
  }
  if (key == "notify") {
    std::string setting = *call.text(key);
    if (!setting.starts_with('@')) call.parsed(key, parse_notify_url);
    return std::make_unique<NotifySender>(std::move(setting), settings.store, settings.timeout,
                                          settings.prompts_have_output);
  }
  if (key == "agent")
    return std::make_unique<HeadlessSender>(
        agent_of(call), call.path("agent-directory").value_or(home_directory()), settings);
  if (key == "pane") return std::make_unique<PaneSender>(*call.text(key), settings);
  if (call.trailing().empty()) {
    if (!settings.policy.collectors.empty()) return std::make_unique<NoSender>();
    const bool has_other_work = call.is_on("once") || call.text("watch");
    if (has_other_work && why_sending_is_off(settings.enable_file)) return std::make_unique<NoSender>();
    throw Error(
        Code::kInvalid, "pickup needs a sender",
        "Give a command after --, or --notify, --agent, --pane or --cokacdir, or set one of them under "
        "[pickup] in donelog.conf. To try it with a file: donelog pickup --once -- tee -a wakes.jsonl");
  }
  return std::make_unique<CommandSender>(call.trailing(), settings.timeout, std::move(on_complaint));
}

RunnerMonitor::RunnerMonitor(const PickupSettings& settings, const Sender& sender, bool once,
                             const Clock& clock, ServiceNotifier& notifier, const std::stop_token& stop)
    : notifier_(notifier),
      heartbeat_(settings.store,
                 {.enable_file = settings.enable_file,
                  .needs_key = sender.needs_key(),
                  .once = once,
                  .collector = settings.policy.collector},
                 clock),
      on_stop_(stop, [&notifier] { notifier.stopping(); }) {
  if (settings.policy.collector == kDefaultCollector) notifier_.ready();
}

}  // namespace donelog::cli
