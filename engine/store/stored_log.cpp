#include "engine/store/stored_log.h"

#include <algorithm>

#include "engine/base/on_exit.h"
#include "engine/store/commit.h"
#include "engine/store/record_times.h"
#include "engine/store/search.h"

namespace donelog::store {
namespace {

// What a reader holds while its sink runs.
constexpr std::size_t kPageBytes = 128 * 1024;
// Below this, indexing the records again at the next start is quicker than writing a table for them.
constexpr std::uint64_t kWorthSealingOnClose = 512;

void correct(std::string& page, RecordTimes& times) {
  for (std::string_view lines = page; !lines.empty();) {
    const Record record(take_line(lines));
    const Time time = times.at_most(record);
    if (time == record.recorded()) continue;
    // Every time has the same width, and a stream's name cannot hold a bare quote.
    constexpr std::string_view kLabel = R"(,"recorded":")";
    const auto start = static_cast<std::size_t>(record.line().data() - page.data());
    std::ranges::copy(format_time(time), &page[page.find(kLabel, start) + kLabel.size()]);
  }
}

// Puts their records in the place of a page's remnants. Where that makes it too long, or a record is out of
// reach, the page ends early. Returns the lines that it then leaves out.
std::uint64_t take_from_archive(std::string& page, ArchiveReader& archive, ArchiveUse use) {
  const std::string stored = std::exchange(page, {});
  std::string_view rest = stored;
  while (!rest.empty() && page.size() < 4 * kPageBytes) {
    std::string_view after = rest;
    const Record record(take_line(after));
    try {
      page += record.is_remnant() ? archive.line(record) : std::string(record.line());
    } catch (const Error&) {
      if (use == ArchiveUse::kRequired && page.empty()) throw;
      if (use == ArchiveUse::kRequired) break;
      page += record.line();
    }
    page += '\n';
    rest = after;
  }
  return static_cast<std::uint64_t>(std::ranges::count(rest, '\n'));
}

Position last_in(std::string_view page) {
  page.remove_suffix(1);
  return Record(page.substr(page.rfind('\n') + 1)).position();
}

}  // namespace

void StoredLog::add_missing_readings() {
  if (!gate_.is_writable()) return;
  try {
    const auto readings =
        gate_.read([&](const Contents& contents) { return missing_readings(contents, clock_.now()); });
    if (readings.empty()) return;
    gate_.write([&](Contents& contents) {
      Writes writes(contents.database);
      for (const auto& [position, time] : readings) put_reading(writes, position, time);
      contents.commit(writes, Durability::kSynced);
    });
  } catch (const Error&) {
    // The store must still open. Without the readings, a bound in time takes in more records.
  }
}

void StoredLog::close() noexcept {
  try {
    if (!gate_.is_writable()) return;
    gate_.write([](Contents& contents) {
      if (contents.unsealed_records() >= kWorthSealingOnClose) {
        Writes writes(contents.database);
        contents.index->seal(writes);
      }
      contents.index->unpack();
      if (contents.database.has_lazy_writes()) {
        Writes nothing(contents.database);
        contents.commit(nothing, Durability::kSynced);
      }
      contents.head_file.sync();
    });
  } catch (const std::exception&) {
    // Nothing acknowledged depends on this: the next start does the same work.
  }
}

std::vector<Receipt> StoredLog::append(std::span<const Event> events,
                                       std::span<const Expectation> expectations,
                                       const std::optional<Condition>& condition) {
  Batch batch{events, expectations, condition ? &*condition : nullptr};
  append_each({&batch, 1});
  if (batch.error) throw Error(*batch.error);
  return std::move(batch.receipts);
}

void StoredLog::append_each(std::span<Batch> batches) {
  std::unique_lock lock(mutex_);
  queued_.reserve(queued_.size() + batches.size());
  for (Batch& batch : batches) queued_.push_back(&batch);
  const std::uint64_t group = started_ + 1;
  group_done_.wait(lock, [&] { return finished_ >= group || is_free(); });
  if (finished_ >= group) return;

  started_ = group;
  const std::vector<Batch*> taken = std::exchange(queued_, {});
  lock.unlock();
  commit_group(taken);
  lock.lock();
  finished_ = group;
  group_done_.notify_all();
}

Receipt StoredLog::append_with(const Event& event, const std::function<void(Contents&, Writes&)>& with_it) {
  std::unique_lock lock(mutex_);
  group_done_.wait(lock, [&] { return is_free(); });
  is_taken_ = true;
  lock.unlock();
  const OnExit release([&] {
    counts_.forget();
    lock.lock();
    is_taken_ = false;
    group_done_.notify_all();
  });
  Batch batch{{&event, 1}};
  gate_.write([&](Contents& contents) {
    const auto added = commit(contents, std::array{&batch}, clock_.now(), meter_,
                              [&](Writes& writes) { with_it(contents, writes); });
    waiters_.notify(added, contents.head);
  });
  if (batch.error) throw Error(*batch.error);
  return batch.receipts.at(0);
}

void StoredLog::commit_group(std::span<Batch* const> batches) {
  const auto fail_all = [&](const Error& error) {
    for (Batch* batch : batches) {
      batch->receipts.clear();
      batch->error = error;
    }
  };
  try {
    gate_.write([&](Contents& contents) {
      contents.tend_index();
      const auto added = commit(contents, batches, clock_.now(), meter_);
      waiters_.notify(added, contents.head);
    });
  } catch (const Error& error) {
    fail_all(error);
  } catch (const std::exception& error) {
    fail_all({Code::kUnavailable, std::string("cannot write to the store: ") + error.what()});
  }
}

Position StoredLog::read(const Query& query, const LineSink& sink) {
  const Range range = gate_.read([&](const Contents& contents) { return range_of(contents, query, clock_); });
  const bool ascends = query.order == Order::kAscending;
  Range rest = range;
  std::uint64_t left = query.limit.value_or(UINT64_MAX);
  std::string page;
  std::optional<ArchiveReader> archive;
  while (rest.size() > 0 && left > 0) {
    page.clear();
    std::optional<Position> page_end;
    bool has_remnants = false;
    gate_.read([&](const Contents& contents) {
      visit_lines(contents, query.filter, rest, query.order, [&](Position position, std::string_view line) {
        page.append(line).append(1, '\n');
        has_remnants = has_remnants || is_remnant(line);
        if (--left == 0 || page.size() >= kPageBytes) page_end = position;
        return !page_end;
      });
    });
    if (has_remnants && query.archive != ArchiveUse::kNone) {
      if (!archive) archive.emplace(archive_.reader());
      if (const std::uint64_t left_out = take_from_archive(page, *archive, query.archive)) {
        left += left_out;
        page_end = last_in(page);
      }
    }
    if (query.corrected) {
      gate_.read([&](const Contents& contents) {
        RecordTimes times(contents, clock_.now());
        correct(page, times);
      });
    }
    ascends ? rest.from = page_end.value_or(rest.to) + 1 : rest.to = page_end.value_or(rest.from) - 1;
    if (!page.empty() && !sink(page)) break;
  }
  return ascends ? std::min(rest.from - 1, head()) : range.to;
}

Query StoredLog::resolve(const Query& query) {
  return gate_.read([&](const Contents& contents) {
    const Range range = range_of(contents, query, clock_);
    Query plain{.filter = query.filter,
                .from = range.from,
                .to = range.to,
                .corrected = query.corrected,
                .order = query.order,
                .archive = query.archive};
    if (query.order == Order::kDescending) {
      plain.limit = query.limit;
    } else if (query.limit && find_match(contents, query.filter, range, query.order, *query.limit)) {
      plain.to = query.limit == 0U
                     ? range.from - 1
                     : *find_match(contents, query.filter, range, query.order, *query.limit - 1);
    }
    return plain;
  });
}

bool StoredLog::wait(const Filter& filter, Position after, Duration timeout, std::stop_token stop) {
  return waiters_.wait(filter, after, timeout, stop, [&] {
    return gate_.read([&](const Contents& contents) {
      return find_match(contents, filter, {std::min(after, kLastPosition) + 1, contents.head}).has_value();
    });
  });
}

std::vector<StreamRow> StoredLog::streams(const NamePage& listing) {
  std::vector<StreamRow> rows;
  for (auto& [name, count] :
       gate_.read([&](const Contents& contents) { return list_names(contents, {}, listing); }))
    rows.push_back({std::move(name), Version{count}});
  return rows;
}

std::vector<TypeRow> StoredLog::types(const NamePage& listing) {
  std::vector<TypeRow> rows;
  for (auto& [name, count] :
       gate_.read([&](const Contents& contents) { return list_names(contents, {&kTypeList, 1}, listing); }))
    rows.push_back({std::move(name), count});
  return rows;
}

Position StoredLog::head() {
  return gate_.read([](const Contents& contents) { return contents.head.load(); });
}

std::optional<Position> StoredLog::find(std::string_view source, std::string_view id) {
  return gate_.read([&](const Contents& contents) { return contents.find(source, id).position; });
}

std::uint64_t StoredLog::count(const Filter& filter, Position after) {
  return gate_.read([&](const Contents& contents) { return counts_.after(contents, filter, after); });
}

}  // namespace donelog::store
