#include "cli/client/render/audit_printing.h"

#include <algorithm>

#include <fmt/core.h>

#include "cli/client/render/task_listing.h"
#include "engine/base/text.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kWakesNamed = 4;

constexpr auto kTitles = std::to_array<std::string_view>({"Never woken", "Woken more than once",
                                                          "Uncertain wake", "Unacknowledged", "Quarantined",
                                                          "Unresolved callback context", "Double handling"});
static_assert(kTitles.size() == names_of(ExceptionKind{}).size());

std::string_view title_of(ExceptionKind kind) {
  return kTitles.at(static_cast<std::size_t>(kind));
}

// "3 done, 1 failed", without the counts that are 0.
std::string breakdown(std::initializer_list<std::pair<std::uint64_t, std::string_view>> counts) {
  std::vector<std::string> parts;
  for (const auto& [count, name] : counts) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, name));
  }
  return join(parts, ", ");
}

void print_count(Output& out, std::string_view title, std::uint64_t total, const std::string& parts,
                 const std::string& aside = {}) {
  std::string line = out.paint(Colour::kBold, fmt::format("{:<9}", title));
  line += total == 0 ? "none" : fmt::format("{}: {}", total, parts);
  out.line(aside.empty() ? line : fmt::format("{} ({})", line, aside));
}

void print_counts(Output& out, const AuditReport& report) {
  const EndingCounts& endings = report.endings;
  print_count(out, "Endings", endings.total,
              breakdown({{endings.done, "done"},
                         {endings.failed, "failed"},
                         {endings.blocked, "blocked"},
                         {endings.escalated, "escalated"},
                         {endings.died, "died"},
                         {endings.unknown, "unknown"}}),
              breakdown({{endings.adopted, "adopted"}}));
  if (const auto [overdue, quarantined] = report.alerts; overdue + quarantined > 0)
    print_count(out, "Alerts", overdue + quarantined,
                breakdown({{overdue, "overdue"}, {quarantined, "quarantined"}}));
  const WakeCounts& wakes = report.wakes;
  print_count(out, "Wakes", wakes.total,
              breakdown({{wakes.sent, "sent"},
                         {wakes.failed, "failed"},
                         {wakes.uncertain, "uncertain"},
                         {wakes.in_flight, "in flight"}}),
              breakdown({{wakes.reminders, wakes.reminders == 1 ? "reminder" : "reminders"},
                         {wakes.retries, wakes.retries == 1 ? "retry" : "retries"}}));
}

// To two units, as in 4m 12s, since one alone would hide up to half of a delay.
std::string delay_text(std::uint64_t millis) {
  const Duration delay = std::chrono::milliseconds(millis);
  if (delay >= 1s && delay < 1min) return fmt::format("{}.{}s", millis / 1000, millis % 1000 / 100);
  const std::string first = format_roughly(delay);
  const Duration rest = delay - parse_duration(first);
  return rest < 1s ? first : first + ' ' + format_roughly(rest);
}

std::string target_of(const std::string& task, Position position) {
  return fmt::format("{}@{}", task, number(position));
}

void print_delays(Output& out, const AuditReport& report) {
  Table table(out, {"DELAY FROM ENDING", "ENDINGS", "MEDIAN", "P99", "WORST", ""});
  for (const auto& [title, delay] :
       {std::pair("To wake", report.delay_to_wake), std::pair("To acknowledgement", report.delay_to_ack)}) {
    if (!delay) continue;
    table.add({{title},
               {std::to_string(delay->endings)},
               {delay_text(delay->median_ms)},
               {delay_text(delay->p99_ms)},
               {delay_text(delay->worst_ms)},
               {target_of(delay->worst_task, delay->worst_position), Colour::kFaint}});
  }
  if (!table.empty()) out.line("");
  table.flush();
}

void print_exception_counts(Output& out, const AuditReport& report) {
  const auto cell = [](std::uint64_t count, Colour colour) {
    return Cell{std::to_string(count), count > 0 ? colour : Colour::kFaint};
  };
  Table table(out, {"EXCEPTION", "OPEN", "CLOSED"});
  for (const ExceptionCount& count : report.exception_counts)
    table.add({{std::string(title_of(count.kind))},
               cell(count.open, Colour::kRed),
               cell(count.closed, Colour::kPlain)});
  out.line("");
  table.flush();
}

std::string standing_of(const AuditException& exception) {
  if (!exception.open) return exception.pickup == Pickup::kAcked ? "acknowledged" : "needs no collector";
  switch (exception.pickup.value_or(Pickup::kOwed)) {
    case Pickup::kBuilt:
      return "its wake has no outcome yet";
    case Pickup::kSent:
      return "its wake was sent";
    case Pickup::kUncertain:
      return "its wake may have gone out";
    case Pickup::kParked:
      return "the sender keeps failing";
    case Pickup::kPending:
      return "awaits its proof";
    case Pickup::kAdopted:
      return "adopted, with no sign of handling";
    case Pickup::kHeld:
      return "asked for no wake";
    default:
      return "a wake is owed";
  }
}

std::string note_on(const AuditException& exception) {
  if (exception.file) return *exception.file;
  std::vector<std::string> notes;
  for (const WakeDelivery& wake : exception.wakes) {
    if (exception.kind == ExceptionKind::kUncertain && wake.outcome == Outcome::kUncertain)
      notes.push_back("wake " + wake.wake);
    if (exception.kind == ExceptionKind::kWokenAgain && wake.why != WakeCause::kFirst)
      notes.emplace_back(wake.why == WakeCause::kRequeued ? "requeued by hand" : name_of(wake.why));
  }
  if (notes.empty() && exception.kind == ExceptionKind::kUncertain && exception.pickup != Pickup::kUncertain)
    return "it was open at a restore, a take-over or the leaving of a fleet";
  if (notes.empty()) return standing_of(exception);
  if (notes.size() > kWakesNamed) {
    notes.resize(kWakesNamed);
    notes.emplace_back("…");
  }
  const bool is_repeat = exception.kind == ExceptionKind::kWokenAgain;
  if (!is_repeat) return join(notes, ", ");
  std::vector<std::string> machines;
  for (const WakeDelivery& wake : exception.wakes) {
    if (wake.machine && std::ranges::count(machines, *wake.machine) == 0) machines.push_back(*wake.machine);
  }
  return fmt::format("{} wakes{}: {}", exception.wakes.size(),
                     machines.size() > 1 ? " from " + join(machines, " and ") : "", join(notes, ", "));
}

// These are routine once they are closed, and would bury the rest.
bool is_only_counted(const AuditException& exception) {
  return !exception.open && (exception.kind == ExceptionKind::kNeverWoken ||
                             exception.kind == ExceptionKind::kUnresolvedContext);
}

// Returns whether the limit cut the list short.
bool print_list(Output& out, const ExceptionCount& count, std::span<const AuditException> listed) {
  Table table(out, {"", "TASK@POSITION", "STATE", "TIME", "STANDING", "NOTE"});
  std::uint64_t left = is_only_counted({.kind = count.kind}) ? count.open : count.open + count.closed;
  for (const AuditException& exception : listed) {
    if (exception.kind != count.kind || is_only_counted(exception)) continue;
    if (table.empty()) out.line("\n" + out.paint(Colour::kBold, title_of(count.kind)));
    Cell state = exception.state ? cell_for(*exception.state) : Cell{};
    if (exception.state == TaskState::kRunning) state = {"overdue", Colour::kYellow};
    table.add({{},
               {target_of(exception.task, exception.position)},
               state,
               {format_local_time(exception.time)},
               exception.open ? Cell{"open", Colour::kRed} : Cell{"closed", Colour::kFaint},
               {note_on(exception)}});
    --left;
  }
  table.flush();
  if (left > 0 && !table.empty()) out.line(out.paint(Colour::kFaint, fmt::format("  … and {} more", left)));
  return left > 0;
}

}  // namespace

void print_audit(Output& out, const AuditReport& report, std::span<const AuditException> listed,
                 const std::string& program) {
  if (!report.first || !report.last) {
    out.line("No records fall in this window.");
    return;
  }
  out.line(fmt::format("Records {} to {}, recorded from {} to {}, hold {}.\n", number(report.first->position),
                       number(report.last->position), format_local_time(report.first->recorded),
                       format_local_time(report.last->recorded), counted(report.task_events, "task event")));
  print_counts(out, report);
  print_delays(out, report);
  print_exception_counts(out, report);
  bool is_cut = false;
  for (const ExceptionCount& count : report.exception_counts)
    is_cut = print_list(out, count, listed) || is_cut;

  out.line("");
  if (is_cut) out.line("--limit N lists more, and --json all.");
  if (report.open == 0) {
    out.line(out.paint(Colour::kGreen, "No exception is open."));
    return;
  }
  out.line(out.paint(Colour::kRed, fmt::format("{} {} open.", counted(report.open, "exception"),
                                               report.open == 1 ? "is" : "are")) +
           fmt::format(" `{} ack TASK@POSITION` closes those of an ending that you have handled.", program));
}

}  // namespace donelog::cli
