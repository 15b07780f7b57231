#include "cli/client/pickup/sending.h"

#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "cli/client/args/settings.h"
#include "engine/base/text.h"
#include "projections/wakes/runner/enable_file.h"
#include "projections/wakes/senders/cokacdir_sender.h"
#include "projections/wakes/senders/command_sender.h"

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

}  // namespace

std::string cokacdir_program(const Invocation& call) {
  std::string name = *call.text("cokacdir-program");
  return name.find('/') == std::string::npos ? name : *call.path("cokacdir-program");
}

bool uses_cokacdir(const Invocation& call) {
  const std::optional<std::string> chat = call.text("cokacdir");
  if (!chat || call.trailing().empty()) return chat.has_value();
  // A sender on the command line goes before one in the settings.
  const CommandInput set = read_settings(command_named("pickup"), call.store()).request;
  const Given* set_chat = set.find("cokacdir");
  const bool chat_is_set = set_chat != nullptr && set_chat->text == *chat;
  const bool command_is_set = set.trailing == call.trailing();
  if (chat_is_set != command_is_set) return command_is_set;
  throw Error(Code::kInvalid, "pickup was given two senders", "Keep either `cokacdir` or the command.");
}

std::unique_ptr<Sender> sender_of(const Invocation& call, const PickupSettings& settings, const Clock& clock,
                                  Complaint on_complaint) {
  if (uses_cokacdir(call)) {
    return std::make_unique<CokacdirSender>(Cokacdir{.program = cokacdir_program(call),
                                                     .chat = *call.parsed("cokacdir", chat_of),
                                                     .key_in_argv = call.is_on("key-in-argv"),
                                                     .directory = home_directory(),
                                                     .timeout = settings.timeout},
                                            clock, std::move(on_complaint));
  }
  if (call.trailing().empty()) {
    if (!settings.policy.collectors.empty()) return std::make_unique<NoSender>();
    const bool has_other_work = call.is_on("once") || call.text("watch");
    if (has_other_work && why_sending_is_off(settings.enable_file)) return std::make_unique<NoSender>();
    throw Error(
        Code::kInvalid, "pickup needs a sender",
        "Give --cokacdir CHAT or a command after --, or set `cokacdir` or `command` under [pickup] in "
        "donelog.conf. To try it with a file: donelog pickup --once -- tee -a wakes.jsonl");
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
