#include "projections/tasks/views/history.h"

#include <map>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/log/gap.h"
#include "engine/log/moment.h"
#include "engine/log/own_source.h"
#include "projections/fleet/membership/fleet_fact.h"

namespace donelog {
namespace {

constexpr std::uint64_t kLines = 1000;
constexpr std::size_t kTextCharacters = 300;

// ", LABEL "text"", or nothing if there is no text.
std::string aside(std::string_view label, std::string_view text) {
  return text.empty() ? std::string() : fmt::format(", {} {}", label, in_quotes(text, kTextCharacters));
}

// Another machine's process is of another boot, so it gets none.
std::string_view caveat_for(const ProcessId& process) {
  if (probe(process) != Liveness::kUnknown) return {};
  return ". That pid is unwatched: it is in another PID namespace, or /proc hides it";
}

std::string words_for(const Started& started) {
  std::string text =
      fmt::format("Attempt {} {}", number(started.attempt), started.is_expected ? "is expected" : "started") +
      aside("title", started.title) + aside("team", started.team) + aside("group", started.group) +
      aside("schedule", started.schedule_id);
  if (started.process) text += fmt::format(", pid {}", started.process->pid);
  if (started.deadline) text += ", deadline " + format_time(*started.deadline);
  if (started.idle) text += ", idle after " + format_duration(*started.idle);
  if (started.wake == false) {
    text += started.chain
                ? fmt::format(". The last {} led only to the sender's own runs, so its endings wake nobody",
                              counted(*started.chain, "wake"))
                : ". Its endings are to wake nobody";
  }
  if (started.process) text += caveat_for(*started.process);
  return text;
}

std::string words_for(const DeadlineMoved& moved) {
  return fmt::format("The clock has stepped back, so the deadline of attempt {} is now {}",
                     number(moved.attempt), format_time(moved.deadline));
}

std::string words_for(const Attached& attached) {
  return fmt::format("Pid {} joined attempt {}{}", attached.process.pid, number(attached.attempt),
                     caveat_for(attached.process));
}

std::string words_for(const ResultWritten& result) {
  if (!result.repeats) return "A result was recorded";
  return "Another result was recorded for the same ending, and owes no wake" + aside("reason", result.reason);
}

std::string words_for(const Ended& ended) {
  if (ended.reopens)
    return fmt::format("What attempt {} reported ({}) was reopened", number(ended.attempt),
                       label_of(ended.state, ended.alert));
  if (ended.alert == Alert::kOverdue)
    return fmt::format("Attempt {} passed its deadline", number(ended.attempt));
  if (is_of_waiting_agent(ended.alert))
    return fmt::format("Attempt {} raised the alert {}", number(ended.attempt), name_of(*ended.alert)) +
           aside("text", ended.reason);
  if (ended.alert)
    return fmt::format("Attempt {} raised an alert: {}", number(ended.attempt), printable(ended.reason));
  if (ended.occasion == Occasion::kQuarantine)
    return (ended.file ? "A file was quarantined" : "It was quarantined") + aside("reason", ended.reason);
  std::string text = fmt::format("Attempt {} ended as {}", number(ended.attempt), name_of(ended.state)) +
                     aside("reason", ended.reason) + aside("report", ended.report.value_or("")) +
                     aside("from the file", ended.file.value_or(""));

  if (ended.pickup == Pickup::kHeld || ended.pickup == Pickup::kNone) text += ". It was to wake nobody";
  if (ended.pickup == Pickup::kAdopted) text += ". It was adopted as history";
  if (ended.pickup == Pickup::kAcked) text += ". The old system had handled it";
  if (ended.pickup == Pickup::kPending) text += ". It awaits its proof";
  return text;
}

std::string step_of(const Moved& moved) {
  const std::string wake =
      fmt::format("{} {}",
                  moved.escalation ? "Escalation"
                  : moved.reminder ? "Reminder"
                                   : "Wake",
                  printable(moved.wake)) +
      (moved.collector == kDefaultCollector && !moved.escalation ? "" : " to " + printable(moved.collector));
  switch (moved.step) {
    case Step::kCalledOff:
      return "No wake is to be sent";
    case Step::kBuilt:
      return wake +
             (moved.failures == 0 ? " was built" : fmt::format(" was built for try {}", moved.failures + 1));
    case Step::kSent:
      return wake + " was sent" + aside("receipt", moved.receipt);
    case Step::kFailed:
      return wake + (moved.pickup == Pickup::kParked ? " failed, and is parked" : " failed");
    case Step::kUncertain:
      return moved.wake.empty() ? "A wake may have gone out" : wake + " may or may not have gone out";
    case Step::kRequeued:
      return "A wake is owed again";
    case Step::kAcked:
      break;
  }
  return (moved.wake.empty() ? "Acknowledged" : "Acknowledged with wake " + printable(moved.wake)) +
         aside("by", moved.by) + aside("token", moved.token) + aside("note", moved.note);
}

std::string words_for(const Moved& moved) {
  constexpr std::size_t kListed = 3;
  std::string step = step_of(moved);
  if (!moved.replaces.empty()) {
    step +=
        ", in place of " + (moved.replaces.size() <= kListed ? printable(join(moved.replaces, ", "))
                                                             : counted(moved.replaces.size(), "failed wake"));
  }
  return step + (moved.detail.empty() ? "" : ": " + printable(shorten(moved.detail, kTextCharacters)));
}

std::string words_for(const HeldBack& held) {
  return fmt::format("Its wake was held back ({}): {}", printable(held.cause),
                     printable(shorten(held.detail, kTextCharacters)));
}

std::string words_for(const FileRead& file) {
  constexpr auto kOutcomes = std::to_array<std::string_view>(
      {"it had been read before", "a new ending", "history", "it asks for no wake", "nothing new",
       "it is older than the attempt's start or its latest ending, so it changes nothing",
       "the old system has handled the task", "the old system has built a wake",
       "the ledger says that a wake was built", "it awaits its proof", "it cannot be trusted"});
  static_assert(kOutcomes.size() == names_of(FileOutcome{}).size());
  return fmt::format("Read {}{}: {}", file.kind == FileKind::kLedgerRow ? "a row of " : "",
                     in_quotes(file.name, kTextCharacters),
                     kOutcomes.at(static_cast<std::size_t>(file.outcome)));
}

std::string words_for(const Fact& fact, const MachineNames& machines, bool has_schedules,
                      const ContentFinder& find_content) {
  std::string text = std::visit([](const auto& change) { return words_for(change); }, fact.change);
  const auto* ended = std::get_if<Ended>(&fact.change);
  if (has_schedules && ended != nullptr && ended->occasion == Occasion::kEnding &&
      ended->callback_context == CallbackContext::kUnresolved)
    text += ". Its callback context is unresolved";
  if (const auto* result = std::get_if<ResultWritten>(&fact.change); result != nullptr && find_content) {
    const Position first = find_content(result->sha256).value_or(fact.position);
    if (first < fact.position)
      text += fmt::format(". Its content was first seen at position {}", number(first));
  }
  const auto machine = machines.of(fact.ref.source);
  return machine ? fmt::format("[{}] {}", printable(*machine), text) : text;
}

std::string words_for(const Record& record) {
  if (!is_store_note(record, kGapType)) return "An event of type " + in_quotes(record.type());
  return "This record was lost to damage" + aside("type", record.event()["data"]["type"].string());
}

// Which endings an acknowledgement closed, if the task has had more than one. `endings` has the words for
// each.
std::string closed_by(const Moved& moved, const std::map<Ref, std::string>& endings) {
  constexpr std::size_t kListed = 5;
  if (moved.step != Step::kAcked || endings.size() < 2) return {};
  std::vector<std::string> named;
  for (const Ref& ref : moved.endings) {
    if (named.size() < kListed && endings.contains(ref)) named.push_back(endings.at(ref));
  }
  if (named.size() < moved.endings.size())
    named.push_back(
        counted(moved.endings.size() - named.size(), named.empty() ? "earlier ending" : "other ending"));
  return ". That closed " + join(named, ", ");
}

}  // namespace

std::vector<HistoryLine> history_of(Log& log, const std::string& task, bool has_schedules, Position to,
                                    const ContentFinder& find_content,
                                    const std::function<void(std::string&)>& edit) {
  check_task_id(task);
  const MachineNames machines(log);
  std::vector<HistoryLine> lines;
  std::map<Ref, std::string> endings;
  for_each_record(
      log, {.filter = {task}, .to = to, .last = kLines, .corrected = true, .archive = ArchiveUse::kOptional},
      [&](const Record& record) {
        auto fact = to_fact(record);
        auto* moved = fact ? std::get_if<Moved>(&fact->change) : nullptr;
        if (fact && edit) edit_free_text(*fact, edit);
        if (moved != nullptr && edit) edit(moved->detail);
        lines.push_back({record.position(),
                         fact ? time_to_print(fact->time, record.recorded()) : record.recorded(),
                         record.type(),
                         fact ? words_for(*fact, machines, has_schedules, find_content) : words_for(record)});
        if (const auto* ended = fact ? std::get_if<Ended>(&fact->change) : nullptr)
          endings[fact->ref] =
              fmt::format("@{} ({})", number(fact->position), label_of(ended->state, ended->alert));
        if (moved != nullptr) lines.back().text += closed_by(*moved, endings);
        if (!record.is_remnant()) return;
        lines.back().missing = true;
        lines.back().text += ". Any text of it is missing, with its file of the archive";
      });
  return lines;
}

}  // namespace donelog
