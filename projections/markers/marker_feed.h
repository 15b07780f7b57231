#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "projections/markers/changes.h"
#include "projections/markers/forecast.h"
#include "projections/markers/intake.h"
#include "projections/markers/ledger.h"
#include "projections/wakes/runner/feed.h"
#include "projections/wakes/runner/runner.h"

namespace donelog {

struct WatchSettings {
  std::string store;  // It remembers which folders have had their first scan.
  // The last position of its log. Unset for a dry run that has no store.
  std::function<Position()> head;
  Folder folder;
  Duration settle = 2s;
  std::string proof;  // A shell command, or none.
  Duration proof_timeout = 60s;
  bool once = false;     // There will be one `read`, and no `await`.
  bool dry_run = false;  // Likewise, and it records and runs nothing.
};

// Feeds a runner from a marker folder. It reads a file again only when that changes, and may be killed at any
// time, since the owner knows what was read. A folder that cannot be read does not stop the runner:
// `on_trouble` is told, once for each outage, and of broken rows in the ledger.
class MarkerFeed final : public Feed {
 public:
  MarkerFeed(WatchSettings settings, Ingester ingest, const Clock& clock, VerdictSink sink,
             std::function<void(const Error&)> on_trouble);

  void read(const std::stop_token& stop) override;
  void await(const std::stop_token& stop) override;

  // Whether the last `read` found the folder or the ledger unreadable.
  bool is_troubled() const { return !trouble_.empty(); }
  // Of a dry run.
  const Forecast& forecast() const { return forecast_; }

 private:
  // A file that awaits its proof.
  struct Pending {
    Time ask_at;
    Duration pause{};
    std::string told;  // The reason in its last verdict.
  };

  bool take_changes(const std::stop_token& stop);
  bool await_grace(const std::stop_token& stop) const;
  void scan(Listing& entries);
  void absorb(std::span<const Taken> batch);
  void ask_for_proofs(const std::stop_token& stop);
  void ask_for_proof_of(const std::string& name);
  bool is_first_scan() const;
  void remember_first_scan() const;
  void tell(std::vector<Verdict> verdicts) const;

  WatchSettings settings_;
  Intake intake_;
  VerdictSink sink_;
  std::function<void(const Error&)> on_trouble_;
  std::optional<ChangeListener> listener_;
  LedgerReader ledger_;
  Forecast forecast_;

  // The stamp of each file that needs no further reading, by the hash of its name.
  std::unordered_map<std::uint64_t, std::uint64_t> known_;
  std::map<std::string, Time> waiting_;
  std::optional<Time> grace_ends_;  // For the last of the files that gave no reason.
  std::map<std::string, Pending> pending_;
  std::chrono::steady_clock::time_point next_scan_;
  bool has_scanned_ = false;
  std::string trouble_;
};

}  // namespace donelog
