#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include <boost/describe/class.hpp>

namespace donelog {

enum class VerdictKind {
  kNoopDisabled,
  kNoopNotTarget,
  kNoopNotReady,
  kQuarantine,
  kPendingOwnerProof,
  kSkipTerminal,
  kSkipDedupe,
  kSealedKeyMissing,
  kSelfCollectorForbidden,
  kWakeBuilt,
  kWakeSent,
  kWakeFailed,
  kWakeUncertain,
  kNoopNotSender,
  kNoopBusy,
};

constexpr auto names_of(VerdictKind /*unused*/) {
  return std::to_array<std::string_view>(
      {"NOOP_DISABLED", "NOOP_NOT_TARGET", "NOOP_NOT_READY", "QUARANTINE", "PENDING_OWNER_PROOF",
       "SKIP_TERMINAL", "SKIP_DEDUPE", "SEALED_KEY_MISSING", "SELF_COLLECTOR_FORBIDDEN", "WAKE_BUILT",
       "WAKE_SENT", "WAKE_FAILED", "WAKE_UNCERTAIN", "NOOP_NOT_SENDER", "NOOP_BUSY"});
}

// What a pass did about one task or file, or why it did nothing. A member that does not apply is empty.
struct Verdict {
  VerdictKind verdict{};
  std::string task;
  std::string wake;
  std::string file;
  std::string reason;
  std::optional<bool> reminder;
  std::optional<bool> dry_run;
  std::string collector;  // Empty for that of [pickup].
  std::optional<bool> escalation;
};
BOOST_DESCRIBE_STRUCT(Verdict, (),
                      (verdict, task, wake, file, reason, reminder, dry_run, collector, escalation))

}  // namespace donelog
