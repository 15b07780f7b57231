#include "projections/markers/marker_feed.h"

#include <algorithm>
#include <ctime>
#include <set>

#include "engine/base/pause.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/proof/hash.h"
#include "projections/markers/file_verdicts.h"
#include "projections/markers/proof_command.h"
#include "projections/restore/restored_file.h"
#include "projections/secrets/keys.h"
#include "projections/tasks/model/wake_pacing.h"

namespace donelog {
namespace {

using Steady = std::chrono::steady_clock;

constexpr Duration kHistoryAge = 24h;
constexpr Duration kLongestGrace = 1s;
constexpr Duration kFirstProofPause = 2s;
// Past this, further proofs wait until the pass has sent what it can.
constexpr Duration kProofBudget = 2s;

// Scans are spaced by their cost, so that a large folder takes no greater share of a core than a small one.
struct Pace {
  Duration least;
  int times_cost;
};
constexpr Pace kBesideNotices{30s, 1000};
constexpr Pace kWithoutNotices{2s, 50};

// What the store remembers of a folder's first scan.
struct FirstScan {
  std::string folder;
  std::string suffixes;  // A digest. Other suffixes bring other files to light, which may be history too.
  Position head{};       // A shorter log is another log, which has not seen the files.
};
BOOST_DESCRIBE_STRUCT(FirstScan, (), (folder, suffixes, head))

std::string digest_of(const Suffixes& suffixes) {
  return to_hex(bytes_of(sha256({suffixes.settings()})));
}

std::uint64_t key_of(const Entry& entry) {
  return std::hash<std::string>()(entry.name);
}

// An unknown file is told of once, however often it changes.
std::uint64_t stamp_of(const Entry& entry) {
  return entry.meaning.role == FileRole::kUnknown ? 0 : entry.stamp;
}

// The log knows when a sign of handling was read. Whether an ending is newer than the handling itself, only
// the sign can tell, so it is reported again with the ending.
void add_signs_of_handling(const Folder& folder, Listing& entries) {
  std::set<std::string> tasks;
  for (const Entry& entry : entries) {
    const FileRole role = entry.meaning.role;
    if (role == FileRole::kMarker || role == FileRole::kResult || role == FileRole::kEnvelope)
      tasks.emplace(entry.task());
  }
  for (const std::string& suffix : folder.suffixes.handled()) {
    for (const std::string& task : tasks) {
      if (auto sign = folder.find(task + suffix)) entries.push_back(std::move(*sign));
    }
  }
}

// On a folder's first watch, files from before this are adopted.
Time end_of_history(const std::string& store, Time now) {
  const auto restored = read_file((store + '/').append(kRestoredFile), kMaxFileBytes);
  return std::max(now - kHistoryAge, parse_rfc3339(trim(restored.value_or(""))).value_or(Time::min()));
}

}  // namespace

MarkerFeed::MarkerFeed(WatchSettings settings, Ingester ingest, const Clock& clock, VerdictSink sink,
                       std::function<void(const Error&)> on_trouble)
    : settings_(std::move(settings)),
      intake_{settings_.folder,
              std::move(ingest),
              clock,
              {.settle = settings_.settle, .dry_run = settings_.dry_run}},
      sink_(std::move(sink)),
      on_trouble_(std::move(on_trouble)) {
  if (settings_.dry_run) return;
  if (!settings_.once) listener_.emplace(settings_.folder);
  intake_.settings.grace = std::min(settings_.settle, kLongestGrace);
}

void MarkerFeed::read(const std::stop_token& stop) {
  // The notices and rows of a read that fails are gone, so the next one starts from the files.
  const auto start_over = [&](Duration pause) {
    next_scan_ = Steady::now() + pause;
    ledger_ = {};
  };
  try {
    if (!take_changes(stop)) return start_over(0s);
    trouble_.clear();
    if (settings_.once && await_grace(stop)) {
      intake_.settings.grace = 0s;
      if (!take_changes(stop)) return start_over(0s);
    }
    ask_for_proofs(stop);
  } catch (const Error& error) {
    if (error.code() != Code::kNotFound) {
      start_over(0s);
      throw;
    }
    start_over(kBesideNotices.least);
    waiting_.clear();
    pending_.clear();
    known_.clear();
    if (std::exchange(trouble_, error.what()) != error.what()) on_trouble_(error);
  }
}

void MarkerFeed::await(const std::stop_token& stop) {
  const Time now = intake_.clock.now();
  Duration timeout = std::chrono::ceil<Duration>(next_scan_ - Steady::now());
  for (const auto& [name, ready_at] : waiting_) timeout = std::min(timeout, ready_at - now);
  for (const auto& [name, pending] : pending_) timeout = std::min(timeout, pending.ask_at - now);
  if (listener_) listener_->await(timeout, stop);
}

bool MarkerFeed::take_changes(const std::stop_token& stop) {
  FolderChanges changes = listener_ ? listener_->take() : FolderChanges{};
  const bool scans = changes.everything || is_troubled() || Steady::now() >= next_scan_;
  Listing entries;
  if (const auto warning = ledger_.read(settings_.folder.ledger, entries)) on_trouble_(*warning);
  if (scans) scan(entries);
  for (const auto& [name, ready_at] : waiting_) changes.names.insert(name);
  // A file that was named is read whatever its stamp, which can miss two writes within one tick of the clock.
  for (const std::string& name : changes.names) {
    if (auto entry = settings_.folder.find(name)) {
      entries.push_back(std::move(*entry));
    } else {
      waiting_.erase(name);
    }
  }
  if (has_scanned_) add_signs_of_handling(settings_.folder, entries);

  const bool is_first = !has_scanned_ && is_first_scan();
  intake_.settings.adopt_before =
      is_first ? end_of_history(settings_.store, intake_.clock.now()) : Time::min();
  if (!intake_.take(std::move(entries), [&](std::span<const Taken> batch) { absorb(batch); }, stop))
    return false;
  if (is_first && !settings_.dry_run) remember_first_scan();
  has_scanned_ = true;
  return true;
}

// A single pass cannot leave a file to the next one. Returns whether any was in its grace.
bool MarkerFeed::await_grace(const std::stop_token& stop) const {
  if (!grace_ends_) return false;
  pause_for(std::clamp<Duration>(*grace_ends_ - intake_.clock.now(), 0s, kLongestGrace), stop);
  return true;
}

// Adds the files that are new or changed, and forgets those that are gone.
void MarkerFeed::scan(Listing& entries) {
  const std::clock_t start = std::clock();
  decltype(known_) unchanged;
  unchanged.reserve(known_.size());
  settings_.folder.list([&](Entry entry) {
    auto known = known_.extract(key_of(entry));
    if (known && known.mapped() == stamp_of(entry)) {
      unchanged.insert(std::move(known));
    } else {
      entries.push_back(std::move(entry));
    }
  });
  known_ = std::move(unchanged);
  const Duration cost = Duration(1s) * (std::clock() - start) / CLOCKS_PER_SEC;
  const Pace pace = listener_ && listener_->is_deaf() ? kWithoutNotices : kBesideNotices;
  next_scan_ = Steady::now() + std::max(pace.least, cost * pace.times_cost);
}

void MarkerFeed::absorb(std::span<const Taken> batch) {
  std::vector<Verdict> verdicts = settled_verdicts(batch);
  if (settings_.dry_run) forecast_.add(batch);
  for (const Taken& taken : batch) {
    const Entry& entry = taken.entry;
    if (entry.meaning.role == FileRole::kLedgerRow) continue;
    if (taken.fate == FileFate::kWaiting || taken.fate == FileFate::kUnfilled) {
      if (taken.fate == FileFate::kUnfilled)
        grace_ends_ = std::max(grace_ends_, std::optional(taken.ready_at));
      const bool is_new = waiting_.insert_or_assign(entry.name, taken.ready_at).second;
      if (is_new && taken.fate == FileFate::kWaiting) {
        verdicts.push_back(verdict_on(taken, VerdictKind::kNoopNotReady, "it may be half written"));
      }
      continue;
    }
    waiting_.erase(entry.name);
    const bool is_new = !listener_ || known_.insert_or_assign(key_of(entry), stamp_of(entry)).second;
    if (taken.fate == FileFate::kUnknown && is_new) {
      verdicts.push_back(verdict_on(taken, VerdictKind::kNoopNotTarget, taken.report.reason));
    }
    if (taken.fate != FileFate::kAnswered || taken.answer.outcome != FileOutcome::kPending) {
      pending_.erase(entry.name);
    } else if (!settings_.dry_run && !settings_.proof.empty()) {
      pending_[entry.name].ask_at = intake_.clock.now();
    } else if (is_new) {
      verdicts.push_back(verdict_on(
          taken, VerdictKind::kPendingOwnerProof,
          settings_.proof.empty() ? "there is no --proof command to ask" : "a dry run asks for no proof"));
    }
  }
  tell(std::move(verdicts));
}

void MarkerFeed::ask_for_proofs(const std::stop_token& stop) {
  std::multimap<Time, std::string> due;
  const Time now = intake_.clock.now();
  for (const auto& [name, pending] : pending_) {
    if (pending.ask_at <= now) due.emplace(pending.ask_at, name);
  }
  const Steady::time_point start = Steady::now();
  for (const auto& [ask_at, name] : due) {
    if (stop.stop_requested() || (listener_ && Steady::now() - start > kProofBudget)) return;
    ask_for_proof_of(name);
  }
}

void MarkerFeed::ask_for_proof_of(const std::string& name) {
  // The owner is asked first, since an acknowledgement or another runner may have settled it.
  Taken taken;
  if (auto entry = settings_.folder.find(name)) {
    intake_.take({std::move(*entry)}, [&](std::span<const Taken> batch) { taken = batch.front(); });
  }
  const bool is_pending = taken.fate == FileFate::kAnswered && taken.answer.outcome == FileOutcome::kPending;
  // The proof must be of the very bytes that were reported. Other bytes bring a notice of their own.
  const auto contents = is_pending ? read_contents(taken.report.path) : std::nullopt;
  if (!contents || contents->sha256 != taken.report.sha256) {
    pending_.erase(name);
    return tell(settled_verdicts({&taken, 1}));
  }

  ProofAnswer answer = ask_for_proof(settings_.proof, contents->bytes, settings_.proof_timeout,
                                     read_keys(settings_.store).secrets);
  if (answer.proof != Proof::kPending) {
    taken.report.proof = answer.proof;
    intake_.report({&taken, 1});
    pending_.erase(name);
    return tell(settled_verdicts({&taken, 1}));
  }
  Pending& pending = pending_[name];
  pending.pause = std::clamp(2 * pending.pause, kFirstProofPause, kLongestRetryDelay);
  pending.ask_at = intake_.clock.now() + pending.pause;
  if (std::exchange(pending.told, answer.reason) != answer.reason) {
    tell({verdict_on(taken, VerdictKind::kPendingOwnerProof, std::move(answer.reason))});
  }
}

bool MarkerFeed::is_first_scan() const {
  if (!settings_.head) return true;
  FirstScan first;
  try {
    const auto text = read_file(memo_path(settings_.store, "watched", settings_.folder.path), kMaxFileBytes);
    if (text) first = json::decode<FirstScan>(json::View(json::compact(*text)));
  } catch (const Error&) {
    return true;
  }
  return first.suffixes != digest_of(settings_.folder.suffixes) || first.head > settings_.head();
}

void MarkerFeed::remember_first_scan() const {
  const FirstScan first{settings_.folder.path, digest_of(settings_.folder.suffixes), settings_.head()};
  replace_file(memo_path(settings_.store, "watched", first.folder), json::encode(first) + '\n',
               Durability::kSynced);
}

void MarkerFeed::tell(std::vector<Verdict> verdicts) const {
  if (verdicts.empty()) return;
  for (Verdict& verdict : verdicts) {
    if (settings_.dry_run) verdict.dry_run = true;
  }
  sink_(verdicts);
}

}  // namespace donelog
