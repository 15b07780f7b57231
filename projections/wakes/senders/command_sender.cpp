#include "projections/wakes/senders/command_sender.h"

#include <utility>

#include "engine/json/codec.h"
#include "engine/process/child.h"

namespace donelog {
namespace {

struct WakeLine {
  std::string wake;
  bool reminder = false;
  std::string prompt;
  std::vector<WakeEnding> endings;
  std::vector<std::string> replaces;
  std::string collector;
  bool escalation = false;
};
BOOST_DESCRIBE_STRUCT(WakeLine, (), (wake, reminder, prompt, endings, replaces, collector, escalation))

}  // namespace

CommandSender::CommandSender(std::vector<std::string> argv, Duration timeout, Complaint on_complaint)
    : argv_(std::move(argv)), timeout_(timeout), on_complaint_(std::move(on_complaint)) {}

Sent CommandSender::send(const Wake& wake, const std::string& prompt, const Keys& keys) {
  std::vector<Variable> environment = collector_environment(wake);
  if (keys.configured && !keys.fault) environment.push_back({"DONELOG_WAKE_KEY", keys.collector});
  const ChildResult result = run_child({
      .argv = argv_,
      .input = json::encode(WakeLine{wake.id, wake.reminder, prompt, wake.endings, wake.replaces,
                                     wake.collector, wake.escalation}) +
               '\n',
      .environment = std::move(environment),
      .timeout = timeout_,
  });
  if (result.succeeded()) return {.outcome = Outcome::kSent};

  complain(on_complaint_, result.err, keys);
  const bool refused = result.end == ChildEnd::kNotStarted || result.end == ChildEnd::kExited;
  return {.outcome = refused ? Outcome::kFailed : Outcome::kUncertain,
          .detail = "the sender " + describe_end(result)};
}

}  // namespace donelog
