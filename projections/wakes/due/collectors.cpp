#include "projections/wakes/due/collectors.h"

#include <algorithm>
#include <functional>
#include <map>

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/secrets/keys.h"

namespace donelog {
namespace {

// Spaces or commas part them, and quotes hold a name together.
std::vector<std::string> names_in(std::string_view text) {
  std::vector<std::string> names(1);
  char quote = 0;
  for (const char c : text) {
    if (c == quote || (quote == 0 && names.back().empty() && (c == '"' || c == '\''))) {
      quote = c == quote ? '\0' : c;
    } else if (quote == 0 && (c == ' ' || c == '\t' || c == ',')) {
      names.emplace_back();
    } else {
      names.back() += c;
    }
  }
  std::erase(names, "");
  return names;
}

// It names a lock file, so it is plain.
void check_collector_name(const std::string& name) {
  constexpr std::size_t kMaxBytes = 64;
  const bool is_plain = is_task_id(name) && name.size() <= kMaxBytes;
  if (name == kDefaultCollector)
    throw Error(Code::kInvalid, "pickup is the name of the collector of [pickup]",
                "Give this one another name.");
  if (!is_plain)
    throw Error(Code::kInvalid, "a collector needs a name of one word",
                "Write the section as [collector NAME].");
}

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path) {}

  CollectorSettings read(std::span<const IniLine> lines) && {
    for (const IniLine& line : lines) {
      const auto name = line.section == kDefaultCollector ? line.section : collector_named_by(line.section);
      if (!name || line.kind == IniLine::Kind::kMalformed) continue;
      at(line.number, [&] { take(*name, line); });
    }
    for (const Collector& collector : settings_.collectors) {
      if (const auto line = escalation_lines_.find(collector.name); line != escalation_lines_.end())
        at(line->second, [&] { check_escalation(collector); });
    }
    return std::move(settings_);
  }

 private:
  void at(std::size_t line, const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& fault) {
      settings_.faults.push_back(
          line == 0 ? fault : fault.with_message(fmt::format("{}, line {}: {}", path_, line, fault.what())));
    }
  }

  Collector* find(std::string_view name) {
    const auto found = std::ranges::find(settings_.collectors, name, &Collector::name);
    return found == settings_.collectors.end() ? nullptr : &*found;
  }

  void take(const std::string& name, const IniLine& line) {
    if (line.kind == IniLine::Kind::kSection && line.section != kDefaultCollector) {
      check_collector_name(name);
      if (find(name) == nullptr) settings_.collectors.push_back({name});
    }
    Collector* collector = find(name);
    if (collector == nullptr || line.value.empty()) return;
    if (line.key == "teams" && name != kDefaultCollector) add_teams(*collector, line);
    if (line.key == "escalate-to") {
      collector->escalate_to = lower_case(trim(line.value));
      escalation_lines_[name] = line.number;
    }
    try {
      if (line.key == "remind") collector->remind = parse_duration(line.value);
      if (line.key == "escalate-after") {
        collector->escalate_after = parse_duration(line.value);
        escalation_lines_.try_emplace(name, line.number);
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is named with the bad values of other keys.
    }
  }

  void add_teams(Collector& collector, const IniLine& line) {
    // Quotes round the whole value may be the file's, or one team's.
    std::vector<std::string> teams = names_in(line.value);
    if (line.text != line.value && teams.size() > 1) teams.push_back(line.value);
    for (std::string& team : teams) {
      const std::string_view other = collector_of(settings_.collectors, team);
      if (other != kDefaultCollector && other != collector.name) {
        throw Error(
            Code::kInvalid,
            fmt::format("the team {} has two collectors, {} and {}", in_quotes(team), other, collector.name),
            "Leave it in the `teams` of one.");
      }
      collector.teams.push_back(std::move(team));
    }
  }

  void check_escalation(const Collector& collector) {
    if (collector.escalate_to.empty())
      throw Error(Code::kInvalid, "escalate-after has no escalate-to", "Name the collector to escalate to.");
    if (find(collector.escalate_to) == nullptr) {
      throw Error(
          Code::kInvalid,
          fmt::format("escalate-to names {}, which is no collector", in_quotes(collector.escalate_to)),
          "Name one that has a section [collector NAME], or pickup.");
    }
    std::vector<std::string> way{collector.name};
    for (const Collector* next = find(collector.escalate_to);
         next != nullptr && way.size() <= settings_.collectors.size(); next = find(next->escalate_to)) {
      way.push_back(next->name);
      if (next == &collector)
        throw Error(Code::kInvalid, "escalate-to makes a cycle: " + join(way, " to "),
                    "Remove it from the last collector to be told.");
    }
    if (!collector.escalate_after)
      throw Error(Code::kInvalid, "escalate-to has no escalate-after",
                  "Give it a time, as in escalate-after = 2h.");
  }

  const std::string& path_;
  CollectorSettings settings_{{{std::string(kDefaultCollector)}}};
  std::map<std::string, std::size_t> escalation_lines_;
};

}  // namespace

std::string_view collector_of(std::span<const Collector> collectors, std::string_view team) {
  const auto own =
      std::ranges::find_if(collectors, [&](const Collector& each) { return is_among(team, each.teams); });
  return own == collectors.end() ? kDefaultCollector : own->name;
}

std::optional<Duration> escalation_delay(std::span<const Collector> collectors, std::string_view team,
                                         std::string_view to) {
  Duration delay{};
  std::string_view at = collector_of(collectors, team);
  if (at == to) return std::nullopt;
  for (std::size_t steps = 0; steps < collectors.size(); ++steps) {
    const auto from = std::ranges::find(collectors, at, &Collector::name);
    if (from == collectors.end() || !from->escalate_after) break;
    delay += *from->escalate_after;
    at = from->escalate_to;
    if (at == to) return delay;
  }
  return std::nullopt;
}

std::optional<std::string> collector_named_by(std::string_view section) {
  constexpr std::string_view kWord = "collector";
  if (section.substr(0, section.find_first_of(" \t")) != kWord) return std::nullopt;
  std::string_view name = trim(section.substr(kWord.size()));
  if (name.size() >= 2 && name.front() == '"' && name.back() == '"') name = name.substr(1, name.size() - 2);
  return std::string(name);
}

CollectorSettings read_collectors(std::span<const IniLine> lines, const std::string& path) {
  return Reader(path).read(lines);
}

std::vector<Collector> collectors_of(const std::string& store) {
  std::vector<IniLine> lines;
  try {
    lines = read_settings_lines(store);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return read_collectors(lines, settings_path(store)).collectors;
}

}  // namespace donelog
