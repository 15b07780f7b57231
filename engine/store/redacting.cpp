#include <algorithm>
#include <ranges>
#include <set>

#include "engine/json/codec.h"
#include "engine/log/own_source.h"
#include "engine/log/tags.h"
#include "engine/proof/remnant.h"
#include "engine/store/parts.h"
#include "engine/store/replacement.h"

namespace donelog {
namespace {

// Appends wait while a step's chunks are rewritten, and its event must fit in the limit.
constexpr std::size_t kStepBlocks = 32;
constexpr std::size_t kStepRecords = 1024;
constexpr std::size_t kStepBytes = 512 * 1024;

// By the start of a block, the files of the archive that have some of its records.
using Files = std::multimap<Position, std::string>;

void for_each_note(Log& log, std::string_view type, const std::function<void(const Record&)>& visit) {
  for_each_record(log, {.filter = {.types = {std::string(type)}}, .archive = ArchiveUse::kNone},
                  [&](const Record& record) {
                    if (is_store_note(record, type)) visit(record);
                  });
}

// A remnant names its file, but a record that a restore has brought back whole does not.
Files files_near(Log& log, std::span<const Erasure> erasures) {
  std::set<Position> blocks;
  for (const Erasure& erasure : erasures) blocks.insert(start_of_block(erasure.position));
  Files files;
  if (blocks.empty()) return files;
  for_each_note(log, kArchivalType, [&](const Record& record) {
    for (const Voucher& block : json::decode<Archival>(record.event()["data"]).remnants) {
      if (blocks.contains(block.position)) files.emplace(block.position, record.event()["id"].string());
    }
  });
  return files;
}

// The records that were redacted while their files were out of reach, and whose files are back.
std::vector<Erasure> unfinished(store::StoredLog& log) {
  std::set<Position> positions;
  for_each_note(log, kRedactionType, [&](const Record& record) {
    for (const Voucher& stub : json::decode<Redaction>(record.event()["data"]).stubs)
      stub.sha256.empty() ? void(positions.insert(stub.position)) : void(positions.erase(stub.position));
  });
  std::vector<Erasure> erasures;
  for (const Position position : positions) {
    const std::string line = line_at(log, position, ArchiveUse::kNone);
    const Record record(line);
    if (record.archive_mark().is_redacted && !log.archive().folders_with(record.archive_mark().file).empty())
      erasures.push_back(store::erasure_in(record));
  }
  return erasures;
}

// Some records that are redacted in one write.
class Step {
 public:
  Step(store::StoredLog& log, const Files& near, Redaction redaction, Erased& erased)
      : log_(log),
        near_(near),
        archive_(log.archive().reader()),
        redaction_(std::move(redaction)),
        erased_(erased) {}

  bool is_full() const {
    return blocks_.size() >= kStepBlocks || lines_.size() >= kStepRecords || bytes_ >= kStepBytes;
  }

  void add(const Erasure& erasure) {
    const std::string line = line_at(log_, erasure.position, ArchiveUse::kNone);
    const Record record(line);
    if (is_store_note(record))
      throw Error(Code::kInvalid, "a redaction event cannot be redacted, nor another of the store's notes",
                  "The check of the log rests on them.");
    if (record.is_stub() || lines_.contains(erasure.position)) return;
    if (!record.is_remnant()) {
      lines_[erasure.position] = make_stub(record, erasure);
    } else if (!add_archived(record, erasure)) {
      return;
    }
    const auto [first, last] = near_.equal_range(start_of_block(erasure.position));
    for (const auto& [block, name] : std::ranges::subrange(first, last)) {
      const auto copy = name == record.archive_mark().file ? std::nullopt : changeable_line(name, record);
      if (copy && !Record(*copy).is_stub()) files_[name][erasure.position] = stub_of(Record(*copy), erasure);
    }
    const std::vector<std::string> kept = tags_of(Record(lines_.at(erasure.position)).event());
    for (const std::string& tag : tags_of(record.event())) {
      if (!std::ranges::binary_search(kept, tag)) lost_tags_[tag].insert(erasure.position);
    }
    if (!erasure.note.text.empty() && std::ranges::count(redaction_.notes, erasure.note) == 0)
      redaction_.notes.push_back(erasure.note);
    blocks_.insert(start_of_block(erasure.position));
    bytes_ += line.size() + erasure.note.text.size();
  }

  void commit(store::Gate& gate, Time now) {
    if (lines_.empty()) return;
    redaction_.remnants = gate.read([&](const store::Contents& contents) {
      return store::vouchers_for_remnants(contents.database, lines_, contents.head);
    });
    const Event event = redaction_event(log_.id(), redaction_, now);
    for (const auto& [name, stubs] : files_) {
      archive_.find(name, Record(stubs.begin()->second));
      log_.archive().draft_changed(name, event.id(), archive_.with_lines(stubs));
    }
    erased_.event =
        log_.append_with(event,
                         [&](store::Contents& contents, store::Writes& writes) {
                           store::replace_lines(contents.database, writes, lines_,
                                                {.in_cursors = true, .in_index = !lost_tags_.empty()});
                           for (const auto& [tag, positions] : lost_tags_)
                             contents.index->remove(writes, tag, positions);
                         })
            .position;
    if (!files_.empty()) log_.archive().settle();
  }

 private:
  std::string make_stub(const Record& record, const Erasure& erasure) {
    std::string stub = stub_of(record, erasure);
    redaction_.stubs.push_back(voucher_for(Record(stub)));
    return stub;
  }

  // A file that is damaged must not keep anything else from being erased.
  std::optional<std::string_view> changeable_line(std::string_view name, const Record& record) {
    try {
      return log_.archive().folders_with(name).empty() ? std::nullopt : archive_.find(name, record);
    } catch (const Error& error) {
      if (error.code() != Code::kDamaged) throw;
      return std::nullopt;
    }
  }

  // Returns whether anything is left to erase.
  bool add_archived(const Record& remnant, const Erasure& erasure) {
    ArchiveMark mark = remnant.archive_mark();
    const auto stored = changeable_line(mark.file, remnant);
    if (!stored) ++erased_.unreached;
    if (mark.is_redacted && (!stored || Record(*stored).is_stub())) return false;
    if (stored) {
      files_[std::string(mark.file)][erasure.position] = make_stub(Record(*stored), erasure);
    } else {
      redaction_.stubs.push_back({erasure.position});
    }
    mark.is_redacted = true;
    lines_[erasure.position] = remnant_of(remnant, erasure, mark);
    return true;
  }

  store::StoredLog& log_;
  const Files& near_;
  store::ArchiveReader archive_;
  Redaction redaction_;
  Erased& erased_;
  store::Replacements lines_;
  std::map<std::string, store::Replacements> files_;
  std::map<std::string, std::set<Position>> lost_tags_;
  std::set<Position> blocks_;
  std::size_t bytes_ = 0;
};

Erased erase(store::StoredLog& log, store::Gate& gate, const Clock& clock, std::span<const Erasure> erasures,
             const Redaction& redaction, const Progress& progress) {
  const Files near = files_near(log, erasures);
  Erased erased;
  for (std::size_t next = 0; next < erasures.size();) {
    progress("Erasing", next, erasures.size());
    Step step(log, near, redaction, erased);
    while (next < erasures.size() && !step.is_full()) step.add(erasures[next++]);
    step.commit(gate, clock.now());
  }
  return erased;
}

}  // namespace

Erased Store::redact(std::span<const Erasure> erasures, const std::string& reason, const std::string& token,
                     const Progress& progress) {
  const auto turn = parts_->take_turn_to_replace();
  const Erased erased =
      erase(parts_->log, parts_->gate, parts_->clock, erasures, {.reason = reason, .token = token}, progress);
  progress("Rewriting tables", 0, 0);
  parts_->purge();
  return erased;
}

void Store::settle_archive() {
  if (parts_->log.archive().folders().empty()) return;
  const auto turn = parts_->take_turn_to_replace();
  if (erase(parts_->log, parts_->gate, parts_->clock, unfinished(parts_->log),
            {.reason = "their files of the archive are back"}, no_progress)
          .event)
    parts_->purge();
}

}  // namespace donelog
