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
                         {endings.cancelled, "cancelled"},
                         {endings.unknown, "unknown"}}),
              breakdown({{endings.adopted, "adopted"}}));
  const auto [overdue, quarantined, idle, not_started, reopened, waiting] = report.alerts;
  if (const std::uint64_t alerts = overdue + quarantined + idle + not_started + reopened + waiting) {
    print_count(out, "Alerts", alerts,
                breakdown({{overdue, "overdue"},
                           {idle, "idle"},
                           {not_started, "not started"},
                           {waiting, "of agents that waited"},
                           {quarantined, "quarantined"},
                           {reopened, "reopened"}}));
  }
  const WakeCounts& wakes = report.wakes;
  print_count(out, "Wakes", wakes.total,
              breakdown({{wakes.sent, "sent"},
                         {wakes.failed, "failed"},
                         {wakes.uncertain, "uncertain"},
                         {wakes.in_flight, "in flight"}}),
              breakdown({{wakes.reminders, wakes.reminders == 1 ? "reminder" : "reminders"},
                         {wakes.escalations, wakes.escalations == 1 ? "escalation" : "escalations"},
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

// Where no dispatch has a schedule id, every context is unresolved, and that is no news.
std::vector<ExceptionCount> counts_to_show(const AuditReport& report) {
  std::vector<ExceptionCount> counts = report.exception_counts;
  if (!report.has_schedules)
    std::erase_if(
        counts, [](const ExceptionCount& count) { return count.kind == ExceptionKind::kUnresolvedContext; });
  return counts;
}

void print_exception_counts(Output& out, const AuditReport& report) {
  const auto cell = [](std::uint64_t count, Colour colour) {
    return Cell{std::to_string(count), count > 0 ? colour : Colour::kFaint};
  };
  Table table(out, {"EXCEPTION", "OPEN", "CLOSED"});
  for (const ExceptionCount& count : counts_to_show(report))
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
    const Cell state = exception.state ? cell_for(*exception.state, exception.alert) : Cell{};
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

void print_comparison(Output& out, const Comparison& comparison, std::span<const ComparedEnding> listed) {
  const auto kinds =
      std::to_array<std::pair<std::string, std::uint64_t>>({{"Seen by both systems", comparison.both},
                                                            {"Only by file", comparison.only_file},
                                                            {"Only by finish", comparison.only_finish},
                                                            {"Missed by the old system", comparison.missed}});
  Table counts(out, {"ENDINGS", "COUNT"});
  for (const auto& [title, count] : kinds)
    counts.add({{title}, {std::to_string(count), count == 0 ? Colour::kFaint : Colour::kPlain}});
  counts.flush();
  for (const Witness kind : {Witness::kOnlyFile, Witness::kOnlyFinish, Witness::kMissed}) {
    auto [title, left] = kinds.at(static_cast<std::size_t>(kind));
    if (left == 0) continue;
    out.line("\n" + out.paint(Colour::kBold, title));
    Table table(out, {"", "TASK@POSITION", "STATE", "TIME"});
    for (const ComparedEnding& ending : listed) {
      if (ending.kind != kind) continue;
      table.add({{},
                 {target_of(ending.task, ending.position)},
                 cell_for(ending.state),
                 {format_local_time(ending.time)}});
      --left;
    }
    table.flush();
    if (left > 0)
      out.line(
          out.paint(Colour::kFaint, fmt::format("  … and {} more, which --limit N or --json lists", left)));
  }
  if (comparison.only_file > 0)
    out.line("\nWhat comes only by file needs `pickup --watch` until its script calls `donelog finish`.");
}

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
  std::uint64_t open = 0;
  for (const ExceptionCount& count : counts_to_show(report)) {
    is_cut = print_list(out, count, listed) || is_cut;
    open += count.open;
  }

  out.line("");
  if (is_cut) out.line("--limit N lists more, and --json all.");
  if (report.open == 0) {
    out.line(out.paint(Colour::kGreen, "No exception is open."));
    return;
  }
  out.line(out.paint(Colour::kRed,
                     fmt::format("{} {} open.", counted(open, "exception"), open == 1 ? "is" : "are")) +
           fmt::format(" `{} ack TASK@POSITION` closes those of an ending that you have handled.", program));
}

}  // namespace donelog::cli
