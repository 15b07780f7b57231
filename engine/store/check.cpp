#include "engine/store/check.h"

#include <fmt/core.h>

#include "engine/proof/record_check.h"

namespace donelog::store {
namespace {

Error stale_index(const std::string& what) {
  return {Code::kDamaged, what, Remedy::kRebuild};
}

// Compares the sealed index with the records, which it is given in order.
class IndexCheck {
 public:
  explicit IndexCheck(const Contents& contents) : contents_(contents), survey_(contents.index->survey()) {}

  void add(const Record& record) {
    // The rest was indexed from the records, in memory.
    if (record.position() <= survey_.sealed) contents_.index->add_to(sums_, record);
  }

  void finish() const {
    if (sums_.id_count < number(survey_.sealed)) throw stale_index("the index lists records past the head");
    if (sums_ == survey_.sums) return;
    look_each_up();
    // Sums of ids differ harmlessly if two ids have the same hash.
    IndexSums but_for_ids = sums_;
    but_for_ids.ids = survey_.sums.ids;
    if (but_for_ids != survey_.sums) throw stale_index("the lists of the index do not match the records");
  }

 private:
  void look_each_up() const {
    RecordReader records(contents_.database);
    for (Position position{1}; number(position) <= sums_.id_count; position = position + 1) {
      const Record record(records.line(position));
      const Identity event(record);
      const Run run = contents_.index->run_from(record.stream(), position, Order::kAscending);
      if (contents_.find(event.source, event.id).position != position || run.positions.empty() ||
          run.positions.front() != position) {
        throw stale_index(fmt::format("the index is wrong for record {}", number(position)));
      }
    }
  }

  const Contents& contents_;
  IndexSurvey survey_;
  IndexSums sums_;
};

// Compares the archive's records with the hashes that their remnants keep.
class ArchiveCheck {
 public:
  ArchiveCheck(ArchiveReader& archive, RecordCheck& records, Verified& verified)
      : archive_(archive), records_(records), verified_(verified) {}

  void add(const Record& remnant) {
    ++verified_.archived;
    const ArchiveMark& mark = remnant.archive_mark();
    if (const auto line = archive_.stored_line(remnant)) {
      const Record record(*line);
      subtree_.add(leaf_of(record));
      if (record.is_stub()) mark.is_redacted ? records_.add_stub(record) : void(++verified_.unchecked);
    } else {
      ++verified_.unchecked;
    }
    if (mark.leaves == 0) return;
    const Frontier subtree = std::exchange(subtree_, {});
    if (subtree.size() == 0 || subtree.root() == hash_in(remnant, mark.hash)) return;
    const std::uint64_t last = number(remnant.position());
    throw archive_.damage(
        fmt::format("records {} to {} are not as they were written", last - mark.leaves + 1, last));
  }

 private:
  ArchiveReader& archive_;
  RecordCheck& records_;
  Verified& verified_;
  Frontier subtree_;
};

Error altered(std::uint64_t first, std::uint64_t last) {
  return damaged(first == last
                     ? fmt::format("record {} is not as it was written", first)
                     : fmt::format("one of records {} to {} is not as it was written", first, last));
}

}  // namespace

void each_checked_line(const Contents& contents, std::string_view stage, const Progress& progress,
                       const std::function<Hash(std::string_view)>& hash) {
  const std::uint64_t size = number(contents.head.load());
  RecordReader records(contents.database);
  for (std::uint64_t done = 0; done < size; ++done) {
    if (done % kProgressEvery == 0) progress(stage, done, size);
    const Hash leaf = hash(records.line(Position{done + 1}));
    if (!records.was_written_as(leaf)) throw altered(done + 1, done + 1);
  }
}

Verified verify(const Contents& contents, ArchiveReader& archive, const Progress& progress) {
  // Surveyed before the head is read, so that it lists no record past that.
  IndexCheck index(contents);
  StoredTree stored(contents.database);
  RecordCheck check;
  Verified verified;
  ArchiveCheck archived(archive, check, verified);
  std::optional<Subtree> first_bad;
  const Frontier::SubtreeSink compare = [&](Subtree subtree, const Hash& hash) {
    if (is_stored(subtree) && !first_bad && stored.hash_of(subtree) != hash) first_bad = subtree;
  };
  each_checked_line(contents, "Checking records", progress, [&](std::string_view line) {
    const Hash leaf = check.add(line, compare);
    const Record record(line);
    index.add(record);
    if (record.is_remnant()) archived.add(record);
    return leaf;
  });
  const std::uint64_t size = check.tree().size();
  if (check.tree().root() != Frontier(stored, 0, size).root()) {
    if (!first_bad) throw altered(1, size);
    throw altered((first_bad->index << first_bad->level) + 1, (first_bad->index + 1) << first_bad->level);
  }
  if (first_bad)
    throw stale_index(
        fmt::format("the tree is wrong from record {}", (first_bad->index << first_bad->level) + 1));
  check.finish();
  index.finish();
  contents.database.check_tables();
  verified.size = size;
  verified.stubs = check.stubs();
  return verified;
}

std::vector<std::pair<Subtree, Hash>> hash_records(const Contents& contents, const Progress& progress) {
  std::vector<std::pair<Subtree, Hash>> subtrees;
  const Frontier::SubtreeSink keep = [&](Subtree subtree, const Hash& hash) {
    if (is_stored(subtree)) subtrees.emplace_back(subtree, hash);
  };
  RecordCheck check;
  each_checked_line(contents, "Checking records", progress,
                    [&](std::string_view line) { return check.add(line, keep); });
  StoredTree stored(contents.database);
  // Else a rebuild would make an edit look like history.
  if (check.tree().root() != Frontier(stored, 0, check.tree().size()).root())
    throw altered(1, check.tree().size());
  return subtrees;
}

}  // namespace donelog::store
