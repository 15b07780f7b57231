#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/log/own_source.h"
#include "engine/proof/remnant.h"
#include "engine/store/parts.h"
#include "engine/store/replacement.h"

namespace donelog {
namespace {

// The state's key for the position before which nothing is left to archive. It is among the projections',
// since it must go when those do: a salvage may bring records back.
constexpr std::string_view kStartKey = "projection/archive-start";
// Appends wait while a step's remnants are written.
constexpr std::size_t kStepRemnantBytes = 1024 * 1024;
constexpr std::size_t kStepFileBytes = 16 * 1024 * 1024;
// Each has a voucher in the step's event.
constexpr std::size_t kStepBlocks = 1024;
// Until a purge, the disk holds both the records and their remnants.
constexpr std::uint64_t kStepsToAPurge = 16;

Event archival_event(const std::string& id, const LocalLog& log, const Archival& archival, Time now) {
  return Event(Draft{.id = id,
                     .source = own_source(log.id()),
                     .type = std::string(kArchivalType),
                     .time = now,
                     .data = {json::encode(archival, json::Empty::kOmit)}});
}

struct Chosen {
  Record record;
  Erasure kept;
};

// The records of one file.
class Step {
 public:
  Step(store::StoredLog& log, store::Gate& gate, const ArchiveJob& job)
      : log_(log), gate_(gate), job_(job), archival_{job.directory} {}

  bool is_full() const {
    return remnant_bytes_ >= kStepRemnantBytes || lines_.size() >= kStepFileBytes || blocks_ >= kStepBlocks;
  }
  std::uint64_t records() const { return remnants_.size(); }

  // Takes those that are chosen of one block's records. Returns the first that must stay.
  std::optional<Position> add(Position first, Position last) {
    std::vector<std::string> lines;
    gate_.read([&](const store::Contents& contents) {
      store::RecordReader reader(contents.database);
      for (Position at = first; at <= last; at = at + 1) {
        if (!is_remnant(reader.line(at))) lines.emplace_back(reader.checked_line(at));
      }
    });
    std::optional<Position> stays;
    std::vector<Chosen> chosen;
    for (const std::string& line : lines) {
      const Record record(line);
      if (is_store_note(record)) continue;
      if (auto kept = job_.choose(record)) {
        chosen.push_back({record, std::move(*kept)});
      } else if (!stays) {
        stays = record.position();
      }
    }
    if (!chosen.empty()) ++blocks_;
    for (std::span<const Chosen> rest = chosen; !rest.empty();) {
      const Position start = rest[0].record.position();
      std::size_t size = std::bit_floor(rest.size());
      while ((number(start) - 1) % size != 0 || rest[size - 1].record.position() != start + size - 1)
        size /= 2;
      add_subtree(rest.first(size));
      rest = rest.subspan(size);
    }
    return stays;
  }

  // Returns the size of the file.
  std::size_t commit(Time now) {
    const std::string bytes = store::ArchiveFile::compress(lines_);
    std::string unpacked;
    store::ArchiveFile(bytes).each_line(
        [&](std::string_view line) { unpacked.append(line).append(1, '\n'); });
    if (unpacked != lines_)
      throw Error(Code::kUnavailable, "a file of the archive does not unpack to its records");
    log_.archive().draft(job_.directory, name_, name_, bytes);

    archival_.records = records();
    archival_.remnants = gate_.write([&](store::Contents& contents) {
      // An opening checks the head that is on disk, and could not hash one that lay among remnants.
      contents.head_file.sync();
      return store::vouchers_for_remnants(contents.database, remnants_, contents.head);
    });
    log_.append_with(archival_event(name_, log_, archival_, now),
                     [&](store::Contents& contents, store::Writes& writes) {
                       store::replace_lines(contents.database, writes, remnants_, {});
                     });
    log_.archive().settle();
    return bytes.size();
  }

 private:
  void add_subtree(std::span<const Chosen> leaves) {
    // The random part keeps a restored store from overwriting a file of its original.
    if (name_.empty())
      name_ = fmt::format("{}-{:012}-{}", log_.id(), number(leaves[0].record.position()), random_hex(4));
    Frontier subtree;
    for (const auto& [record, kept] : leaves) {
      subtree.add(leaf_of(record));
      const bool is_last = subtree.size() == leaves.size();
      const std::string hash = is_last ? to_hex(bytes_of(subtree.root())) : "";
      const std::string& remnant = remnants_[record.position()] =
          remnant_of(record, kept, {name_, record.is_stub(), is_last ? leaves.size() : 0, hash});
      remnant_bytes_ += remnant.size();
      lines_.append(record.line()).append(1, '\n');
      if (!kept.note.text.empty()) archival_.notes.push_back(kept.note);
    }
  }

  store::StoredLog& log_;
  store::Gate& gate_;
  const ArchiveJob& job_;
  Archival archival_;
  std::string name_;
  std::string lines_;
  store::Replacements remnants_;
  std::size_t remnant_bytes_ = 0;
  std::size_t blocks_ = 0;
};

}  // namespace

Archived Store::archive(const ArchiveJob& job, const Progress& progress) {
  store::StoredLog& log = parts_->log;
  const auto take_turn = [&] { return job.dry_run ? parts_->take_turn() : parts_->take_turn_to_replace(); };
  // The folder is on record before any draft is in it, so that one that a crash leaves there is found.
  if (const auto turn = take_turn(); !job.dry_run) {
    if (std::ranges::count(log.archive().folders(), job.directory) == 0)
      log.append(std::array{archival_event(random_hex(16), log, {job.directory}, parts_->clock.now())}, {});
    parts_->purge();  // What a failed redaction has noted must not be noted anew as mere archiving.
  }
  const Position start{parse_number(state().get(kStartKey).value_or("")).value_or(1)};
  const Position through = std::min(job.through, log.head());
  std::optional<Position> first_to_stay;
  Archived archived;
  for (Position next = start; next <= through;) {
    const auto turn = take_turn();
    Step step(log, parts_->gate, job);
    while (next <= through && !step.is_full()) {
      progress("Archiving", number(next) - number(start), number(through) - number(start) + 1);
      const Position last = std::min(start_of_block(next) + kBlockRecords - 1, through);
      const auto stays = step.add(std::exchange(next, last + 1), last);
      if (!first_to_stay) first_to_stay = stays;
    }
    archived.records += step.records();
    if (job.dry_run || step.records() == 0) continue;
    archived.bytes += step.commit(parts_->clock.now());
    if (++archived.files % kStepsToAPurge == 0) parts_->purge();
  }
  if (job.dry_run || through < start) return archived;
  const auto turn = take_turn();
  parts_->purge();
  state().write({{std::string(kStartKey), std::to_string(number(first_to_stay.value_or(through + 1)))}},
                Durability::kLazy);
  return archived;
}

}  // namespace donelog
