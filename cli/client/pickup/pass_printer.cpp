#include "cli/client/pickup/pass_printer.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "projections/secrets/secrets.h"
#include "projections/wakes/holdups/holdups.h"
#include "projections/wakes/runner/enable_file.h"

namespace donelog::cli {
namespace {

Colour colour_of(VerdictKind kind) {
  if (kind == VerdictKind::kWakeSent) return Colour::kGreen;
  if (kind == VerdictKind::kWakeFailed || kind == VerdictKind::kSealedKeyMissing) return Colour::kRed;
  return kind == VerdictKind::kWakeBuilt ? Colour::kPlain : Colour::kYellow;
}

// What follows the task on a verdict's line.
std::string remarks_of(const Verdict& verdict) {
  std::vector<std::string> remarks;
  if (!verdict.wake.empty()) remarks.push_back("wake " + verdict.wake);
  if (!verdict.file.empty()) remarks.push_back(printable(verdict.file));
  if (!verdict.collector.empty()) remarks.push_back("to " + printable(verdict.collector));
  if (verdict.escalation) remarks.emplace_back("(escalation)");
  if (verdict.reminder) remarks.emplace_back("(reminder)");
  if (verdict.dry_run) remarks.emplace_back("(dry run)");
  // One note says why sending is off, for all tasks.
  if (!verdict.reason.empty() && verdict.verdict != VerdictKind::kNoopDisabled) {
    remarks.push_back(printable(verdict.reason));
  }
  return join(remarks, "  ");
}

// What to type after a verdict that holds a wake up. Empty for any other.
std::string next_step(const Verdict& verdict, const std::string& program) {
  const std::string task = inert_word(verdict.task);
  switch (verdict.verdict) {
    case VerdictKind::kSealedKeyMissing:
    case VerdictKind::kSelfCollectorForbidden:
      return fmt::format("See what to mend: {} doctor", program);
    case VerdictKind::kWakeFailed:
      return fmt::format("Once the sender is mended, skip the wait with: {} wake {}", program, task);
    case VerdictKind::kWakeUncertain:
      return fmt::format("If the collector did not get it, send it again: {} wake {}", program, task);
    case VerdictKind::kQuarantine:
    case VerdictKind::kPendingOwnerProof:
      return fmt::format("See what holds it up: {} why {}", program, task);
    default:
      return {};
  }
}

}  // namespace

void print_verdicts(Output& out, std::span<const Verdict> verdicts) {
  const Secrets secrets = out.secrets();
  std::size_t width = 0;
  for (const Verdict& verdict : verdicts) width = std::max(width, display_width(printable(verdict.task)));
  for (const Verdict& verdict : verdicts) {
    if (out.json()) {
      out.line(secrets.mask_json(json::encode(verdict, json::Empty::kOmit)));
      continue;
    }
    const std::string task = printable(verdict.task);
    const std::string name =
        out.paint(colour_of(verdict.verdict), fmt::format("{:14}", name_of(verdict.verdict)));
    out.line(secrets.mask(trim(fmt::format(
        "{}  {}{}  {}", name, task, std::string(width - display_width(task), ' '), remarks_of(verdict)))));
  }
  out.flush();
}

void note_if_off(Output& out, const std::string& enable_file) {
  if (const auto why = why_sending_is_off(enable_file)) {
    out.note(fmt::format("Sending is off: {}.", *why));
    out.note("Turn it on with: " + enable_command(enable_file));
  }
}

PassPrinter::PassPrinter(Invocation& call, std::string enable_file, std::stop_source stop)
    : out_(call.out()),
      program_(call.program()),
      enable_file_(std::move(enable_file)),
      stop_(std::move(stop)) {}

void PassPrinter::verdicts(std::span<const Verdict> verdicts) {
  const std::lock_guard lock(mutex_);
  gave_verdicts_ = true;
  guarded([&] { print_verdicts(out_, verdicts); });
  for (const Verdict& verdict : verdicts) {
    const std::string next = next_step(verdict, program_);
    if (!next.empty() && advised_.insert(verdict.verdict).second) guarded([&] { out_.note(next); });
  }
  if (verdicts.front().verdict == VerdictKind::kWakeSent) advised_.clear();
  if (verdicts.front().verdict == VerdictKind::kWakeBuilt) explained_ = false;
  if (verdicts.front().verdict == VerdictKind::kNoopDisabled) explain_if_off();
}

void PassPrinter::explain_if_off() {
  guarded([&] {
    if (explained_ || !why_sending_is_off(enable_file_)) return;
    explained_ = true;
    note_if_off(out_, enable_file_);
  });
}

void PassPrinter::complaint(std::string_view text) {
  guarded([&] { out_.note("The sender said: " + in_quotes(text, 500)); });
}

void PassPrinter::warning(const Error& error) {
  guarded([&] { out_.warn(error); });
}

void PassPrinter::throw_if_failed() const {
  if (failure_) std::rethrow_exception(failure_);
}

void PassPrinter::guarded(const std::function<void()>& write) {
  const std::lock_guard lock(mutex_);
  try {
    if (!failure_) write();
  } catch (const std::exception&) {
    failure_ = std::current_exception();
    stop_.request_stop();
  }
}

}  // namespace donelog::cli
