#include "projections/markers/intake.h"

#include <algorithm>
#include <tuple>

#include "engine/base/text.h"
#include "projections/markers/content.h"

namespace donelog {
namespace {

constexpr std::size_t kBatchFiles = 400;
constexpr std::size_t kBatchBytes = 1024 * 1024;
// Past so many batches' worth, even one task's entries are split.
constexpr std::size_t kMostOverrun = 4;

// One task's entries.
struct Group {
  Time first;
  std::size_t begin;
  std::size_t end;
};

// Of files with the same time, failures are read last, so that chance cannot leave a failed task looking
// done.
auto order_of(const Entry& entry) {
  return std::tuple(entry.meaning.role != FileRole::kLedgerRow, entry.time, entry.meaning.role,
                    entry.meaning.state, std::string_view(entry.name));
}

std::vector<Group> sort_into_groups(Listing& entries) {
  std::ranges::sort(entries, [](const Entry& a, const Entry& b) {
    const int order = a.task().compare(b.task());
    return order != 0 ? order < 0 : order_of(a) < order_of(b);
  });
  const auto twins = std::ranges::unique(entries, {}, &Entry::name);
  entries.erase(twins.begin(), twins.end());

  std::vector<Group> groups;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (i == 0 || entries[i].task() != entries[i - 1].task()) groups.push_back({Time{}, i, i});
    if (groups.back().first == Time{}) groups.back().first = entries[i].time;
    ++groups.back().end;
  }
  std::ranges::stable_sort(groups, {}, &Group::first);
  return groups;
}

std::string why_unknown(const Entry& entry) {
  if (entry.meaning.role == FileRole::kUnknown) return "its name has no known suffix";
  return is_task_id(entry.task()) ? "" : "its name does not start with a valid task id";
}

// The owner never saw the bytes of a result that `mirror` wrote, so a row about one is told as that file.
std::optional<FileReport> mirrored_result_of(const Folder& folder, const FileReport& row) {
  Entry entry{row.task + folder.suffixes.result(),
              {.role = FileRole::kWakeBuilt, .task_size = row.task.size()}};
  const auto contents = read_contents(folder.path_of(entry.name));
  if (!contents || contents->sha256 != row.sha256 || !was_mirrored(*contents)) return std::nullopt;
  return interpret(entry, *contents).report;
}

void read_row(const Intake& intake, Taken& taken) {
  const FileReport row{.task = std::string(taken.entry.task()),
                       .name = std::string(kLedgerName),
                       .sha256 = taken.entry.name.substr(taken.entry.meaning.task_size),
                       .kind = FileKind::kLedgerRow};
  taken.report = mirrored_result_of(intake.folder, row).value_or(row);
  taken.fate = FileFate::kAnswered;
}

void read_entry(const Intake& intake, Taken& taken) {
  Entry& entry = taken.entry;
  if (taken.report.reason = why_unknown(entry); !taken.report.reason.empty()) {
    taken.fate = FileFate::kUnknown;
    return;
  }
  const std::string path = intake.folder.path_of(entry.name);
  auto contents = read_contents(path);
  if (contents && contents->is_moving) contents = read_contents(path);
  if (!contents) return;
  Reading reading = interpret(entry, *contents);
  if (!reading.report) return;

  const Time now = intake.clock.now();
  entry.time = contents->modified > now ? contents->changed : contents->modified;
  taken.report = std::move(*reading.report);
  taken.report.adopt = entry.time < intake.settings.adopt_before;
  if (entry.meaning.role == FileRole::kResult || entry.meaning.role == FileRole::kEnvelope)
    taken.report.path = path;
  // History wakes nobody, so it has nothing to prove.
  if (taken.report.adopt) taken.report.proof = Proof::kNotNeeded;

  // A time in the future must not make a file wait for ever.
  const Time written = std::min(contents->modified, contents->changed);
  const FileReport& report = taken.report;
  const bool is_unfilled = report.kind == FileKind::kEnding && report.reason.empty() && report.wake &&
                           !report.adopt && report.proof == Proof::kNotNeeded;
  const bool is_unfinished = reading.may_be_unfinished || contents->is_moving;
  const Duration patience = is_unfinished ? intake.settings.settle : is_unfilled ? intake.settings.grace : 0s;
  taken.ready_at = written + patience;
  if (patience == 0s || taken.ready_at <= now || written > now + patience) {
    taken.fate = FileFate::kAnswered;
  } else {
    taken.fate = is_unfinished ? FileFate::kWaiting : FileFate::kUnfilled;
  }
}

// Files must reach the owner in order, so one that is followed by a report cannot wait for more text.
void end_grace_before_last_report(std::span<Taken> group) {
  const auto last = std::find_if(group.rbegin(), group.rend(),
                                 [](const Taken& taken) { return taken.fate == FileFate::kAnswered; });
  for (auto earlier = last; earlier != group.rend(); ++earlier) {
    if (earlier->fate == FileFate::kUnfilled) earlier->fate = FileFate::kAnswered;
  }
}

void ask(const Intake& intake, std::span<Taken> batch) {
  Ingest request{.dry_run = intake.settings.dry_run};
  for (const Taken& taken : batch) {
    if (taken.fate == FileFate::kAnswered) request.files.push_back(taken.report);
  }
  if (request.files.empty()) return;
  const std::vector<Ingested> answers = intake.ingest(request);
  std::size_t next = 0;
  for (Taken& taken : batch) {
    if (taken.fate == FileFate::kAnswered) taken.answer = answers.at(next++);
  }
}

}  // namespace

void Intake::report(std::span<Taken> batch) const {
  try {
    return ask(*this, batch);
  } catch (const Error& error) {
    if (error.code() != Code::kInvalid) throw;
  }
  // One file that the owner refuses must not hold up the others.
  for (Taken& taken : batch) {
    try {
      ask(*this, {&taken, 1});
    } catch (const Error& error) {
      if (error.code() != Code::kInvalid) throw;
      taken.fate = FileFate::kUnknown;
      taken.report.reason = std::string("it cannot be recorded: ") + error.what();
    }
  }
}

bool Intake::take(Listing entries, const std::function<void(std::span<const Taken>)>& visit,
                  const std::stop_token& stop) const {
  std::vector<Taken> batch;
  std::size_t bytes = 0;
  const auto flush_at = [&](std::size_t batches) {
    if (batch.empty() || (batch.size() < batches * kBatchFiles && bytes < batches * kBatchBytes)) return;
    std::ranges::sort(batch,
                      [](const Taken& a, const Taken& b) { return order_of(a.entry) < order_of(b.entry); });
    report(batch);
    visit(batch);
    batch.clear();
    bytes = 0;
  };
  for (const Group& group : sort_into_groups(entries)) {
    if (stop.stop_requested()) return false;
    for (std::size_t i = group.begin; i < group.end; ++i) {
      Taken& taken = batch.emplace_back(Taken{std::move(entries[i])});
      if (taken.entry.meaning.role == FileRole::kLedgerRow) {
        read_row(*this, taken);
      } else {
        read_entry(*this, taken);
      }
      bytes += taken.report.data.text.size() + taken.report.reason.size() + taken.report.report.size();
      flush_at(kMostOverrun);
    }
    end_grace_before_last_report(std::span(batch).last(std::min(batch.size(), group.end - group.begin)));
    flush_at(1);
  }
  flush_at(0);
  return true;
}

}  // namespace donelog
