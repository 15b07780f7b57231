#pragma once

// Who gets which endings, and to whom they are escalated.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/ini.h"
#include "projections/tasks/model/fact.h"

namespace donelog {

// A collector, as far as it decides who gets which ending. Its sender and its pace are the runner's affair.
struct Collector {
  std::string name;
  std::vector<std::string>
      teams;  // [pickup] has none, and gets the rest. Any other with none takes only escalations.
  std::string escalate_to;
  std::optional<Duration> escalate_after;
  Duration remind = 1h;
};
BOOST_DESCRIBE_STRUCT(Collector, (), (name, teams, escalate_to, escalate_after, remind))

// The name of the one that gets a team's endings.
std::string_view collector_of(std::span<const Collector> collectors, std::string_view team);

// How long an ending of the team must have been open to be escalated to `to`. Each collector on the way adds
// its own wait. Nothing if it never is.
std::optional<Duration> escalation_delay(std::span<const Collector> collectors, std::string_view team,
                                         std::string_view to);

// How long anything waits that waits "until its reminder", even where reminders are off.
inline Duration patience_of(Duration remind) {
  return remind > Duration{} ? remind : Duration(1h);
}

// How long an ending may stay open before `doctor` and the metrics report it: until it is escalated, or else
// until its reminder has gone unanswered for as long as its wake had.
inline Duration open_limit_of(const Collector& collector) {
  return collector.escalate_after.value_or(2 * patience_of(collector.remind));
}

// The NAME of a section `[collector NAME]`, which may be empty. Nothing for any other section.
std::optional<std::string> collector_named_by(std::string_view section);

struct CollectorSettings {
  std::vector<Collector> collectors;  // [pickup] is first.
  std::vector<Error> faults;          // Each names its line.
};

// From the lines of the settings file at `path`. A line numbered 0 is from elsewhere.
CollectorSettings read_collectors(std::span<const IniLine> lines, const std::string& path);
// Those of a store's own settings. It passes over any fault in them, which is `doctor`'s to name.
std::vector<Collector> collectors_of(const std::string& store);

}  // namespace donelog
