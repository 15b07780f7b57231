#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/log/log.h"
#include "engine/store/database.h"
#include "engine/store/lists.h"

namespace donelog::store {

// Where an event's source and id belong in the index: a 64-bit hash, or the next free number after it.
enum class IdSlot : std::uint64_t {};

struct IdLookup {
  IdSlot slot{};
  std::optional<Position> position;  // None if the slot is free.
};

// Sums of hashes of what an index says, which can be added up in any order. It is how a pass over the records
// and a pass over the index are compared, with no look-ups.
struct IndexSums {
  std::uint64_t ids = 0;
  std::uint64_t id_count = 0;
  std::uint64_t places = 0;  // Of records in lists.
  std::uint64_t place_count = 0;
  std::uint64_t miscounts = 0;  // 0 if the count of each run follows from the run before it.
  bool operator==(const IndexSums&) const = default;
};

struct IndexSurvey {
  IndexSums sums;
  Position sealed{};
};

// What the index needs of a record, from one pass over its event.
struct Identity {
  explicit Identity(const Record& record);

  std::string source;
  std::string id;
  std::string type;
  std::vector<std::string> tags;
};

// How long a list is.
struct ListSize {
  std::uint64_t count = 0;
  Position last{};  // No position in it is later.
};

// Finds records by id, and by the lists that they are in. The newest records, the open segment, are indexed
// in memory only, so a commit writes nothing but records. A full segment is sealed as one value, and then
// unpacked in key order, which is several times cheaper than an insert for each record.
//
// One thread at a time may `add`, `remove`, `seal`, `unpack` and `extend_filter`. Any may look up, and may be
// told of records not yet committed.
class Index {
 public:
  // Starts after the last sealed segment. The caller adds the records past that.
  Index(Database& database, std::string_view store_id);
  ~Index();

  // The last record added.
  Position end() const;
  // The last record that is indexed on disk.
  Position sealed() const;

  // `holds` says whether the record at a position is the event sought, which settles collisions.
  IdLookup find_id(std::string_view source, std::string_view id,
                   const std::function<bool(Position)>& holds) const;

  Version version_of(const std::string& stream) const;
  // Some consecutive positions of a list, the first or last of which is the nearest from `position` on, or
  // back. Going forward it may leave out a list that has none from there on, so `count` holds only if there
  // are some.
  Run run_from(const std::string& list, Position position, Order order) const;
  // How many of its positions are no later than `position`.
  std::uint64_t count_through(const std::string& list, Position position) const;
  // Visits the lists whose names start with `prefix` and sort after `after`, in order, while `visit` returns
  // true. It may leave out those that end before `from`. `prefix` is not that of categories or tags.
  void each_list(const std::string& prefix, const std::string& after, Position from,
                 const std::function<bool(const std::string& list, ListSize size)>& visit) const;

  // Format 1 had lists only for streams. This is how far such an index goes, in a store that cannot be
  // written.
  Position lacks_lists_through() const { return lacks_lists_through_; }

  // Adds the record after `end`, and returns its version. `slot` is free, or was before the last few
  // additions.
  Version add(IdSlot slot, const std::string& stream, const std::string& type,
              std::span<const std::string> tags);
  // Takes committed records out of a tag's list. What is on disk changes with `writes`.
  void remove(Writes& writes, const std::string& tag, const std::set<Position>& positions);
  // Commits the open segment with `writes`, and starts the next. All of its records must be committed.
  void seal(Writes& writes);
  // Gives entries of the last sealed segment keys of their own, until this share of them has. Returns whether
  // this call did so for the last.
  bool unpack(double share = 1);
  // Reads some more of the sealed keys into a filter that spares later look-ups. It spends about as much as
  // look-ups have lately spent for want of it, so only a busy store pays.
  void extend_filter();

  // What is on disk, as of one moment.
  IndexSurvey survey() const;
  // Adds what the index should say of a record, if its id collided with none.
  void add_to(IndexSums& sums, const Record& record) const;
  // Adds the erasure of all that is on disk. Once that is committed, this object is of no more use.
  static void erase(Writes& writes);

 private:
  struct Segment;

  std::optional<std::string> stored(const std::string& key) const;
  Run newest_stored(const std::string& list) const;
  std::uint64_t add_to_list(const std::string& list, Position position);
  std::uint64_t first_slot(std::string_view source, std::string_view id) const;

  Database& database_;
  std::uint64_t seed_;
  Position lacks_lists_through_{};
  std::unique_ptr<Segment> open_;
};

}  // namespace donelog::store
