#include "cli/owner/care_loop.h"

#include <algorithm>

#include "cli/owner/store/archiving.h"
#include "engine/base/pause.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/care/findings.h"
#include "projections/secrets/keys.h"

namespace donelog {
namespace {

using Steady = std::chrono::steady_clock;

// An owner that is up for one command leaves before it has done any of this.
constexpr Duration kFirstPause = 2s;
constexpr Duration kIdlePause = 1min;
constexpr Duration kBetweenRounds = 6h;
// After a table it rests for so many times as long as that took.
constexpr int kRestFactor = 50;
constexpr Duration kLeastRest = 20ms;
constexpr Duration kBetweenArchivings = 24h;

// Nothing unless the section [archive] has both of its settings. Throws kInvalid for a bad one.
std::optional<ArchiveRequest> routine_of(const std::string& store) {
  ArchiveRequest request;
  for (const IniLine& line : read_settings_lines(store)) {
    if (line.section != "archive" || line.value.empty() || line.key == "json") continue;
    if (line.key == "older-than" && !request.older_than) {
      request.older_than = parse_duration(line.value);
    } else if (line.key == "directory" && request.directory.empty()) {
      request.directory = path_in_settings(line.value, store);
    } else {
      throw Error(Code::kInvalid, "[archive] has the unknown or repeated key " + in_quotes(line.key));
    }
  }
  return request.older_than && !request.directory.empty() ? std::optional(request) : std::nullopt;
}

class Care {
 public:
  Care(Store& store, const std::string& directory, TaskService& tasks, Cursors& cursors)
      : store_(store),
        directory_(directory),
        tasks_(tasks),
        cursors_(cursors),
        findings_(read_findings(directory)) {}

  // Returns how long to rest.
  Duration check_a_table() {
    const auto start = Steady::now();
    if (start < next_round_) return kIdlePause;
    try {
      const std::optional<TableCheck> check = store_.check_next_table(findings_.table);
      const std::uint64_t reached = check ? check->table : UINT64_MAX;
      // What was found stands until the round is past that table again.
      if (findings_.table < findings_.damaged_table && findings_.damaged_table <= reached)
        findings_.damage.clear();
      if (check && check->damage)
        std::tie(findings_.damage, findings_.damaged_table) = std::pair(check->damage->what(), reached);
      findings_.table = check ? reached : 0;
      findings_.check_fault.clear();
      if (!check) {
        findings_.checked = tasks_.now();
        next_round_ = start + kBetweenRounds;
      }
    } catch (const Error& error) {
      findings_.check_fault = error.what();
    }
    write_findings(directory_, findings_);
    if (!findings_.check_fault.empty()) return kIdlePause;
    return std::clamp(kRestFactor * std::chrono::ceil<Duration>(Steady::now() - start), kLeastRest,
                      kIdlePause);
  }

  void archive_if_due(const std::stop_token& stop) {
    if (Steady::now() < next_look_) return;
    next_look_ = Steady::now() + kIdlePause;
    std::string fault;
    try {
      if (!std::exchange(has_settled_, true)) store_.settle_archive();
      const std::optional<ArchiveRequest> routine = routine_of(directory_);
      const Time now = tasks_.now();
      if (routine &&
          (!findings_.archived || findings_.archived > now ||
           *findings_.archived + std::min(kBetweenArchivings, routine->older_than.value()) <= now)) {
        archive_old(store_, directory_, tasks_, cursors_, *routine,
                    [&](std::string_view, std::uint64_t, std::uint64_t) {
                      if (stop.stop_requested()) throw Error(Code::kStopped, "the owner is leaving");
                    });
        findings_.archived = now;
      } else if (findings_.archive_fault.empty()) {
        return;
      }
    } catch (const std::exception& failure) {
      if (stop.stop_requested()) return;
      fault = failure.what();
    }
    findings_.archive_fault = fault;
    write_findings(directory_, findings_);
  }

 private:
  Store& store_;
  const std::string& directory_;
  TaskService& tasks_;
  Cursors& cursors_;
  Findings findings_;
  Steady::time_point next_round_;
  Steady::time_point next_look_;  // At the settings.
  bool has_settled_ = false;
};

}  // namespace

void take_care(const std::stop_token& stop, Store& store, const std::string& directory, TaskService& tasks,
               Cursors& cursors) {
  if (store.is_read_only() || !pause_for(kFirstPause, stop)) return;
  Care care(store, directory, tasks, cursors);
  do {
    care.archive_if_due(stop);
  } while (!stop.stop_requested() && pause_for(care.check_a_table(), stop));
}

}  // namespace donelog
