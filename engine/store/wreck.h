#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/log/record.h"
#include "engine/store/carving.h"
#include "engine/store/database.h"

namespace donelog::store {

// Runs `work`, and returns the message of the damage that stopped it, if any.
std::string until_damage(const std::function<void()>& work);

// What can be read of a damaged database. It changes no file.
class Wreck {
 public:
  // `acknowledged` is the head that the store had, if that is known.
  Wreck(std::string path, rocksdb::Env& env, std::optional<Position> acknowledged);

  // Visits, in order, each record that verifies: from the database as it stands, and else from its files'
  // bytes.
  void each_line(const LineVisitor& visit);
  // The first damage that this met, if any.
  const std::string& fault() const { return fault_; }

  // Calls `visit` with the name of each list of the old index, and each position in it, as far as they can be
  // read.
  void each_listed(const std::function<void(std::string_view list, Position position)>& visit) const;

 private:
  struct File {
    std::string path;
    Position first = kLastPosition;
    Position last{};
    std::map<Position, std::string> lines;  // Only while a pass is within them.
  };

  void carve(const File& file, const LineVisitor& visit) const;
  void survey();
  const std::string* carved(Position position);

  std::string path_;
  rocksdb::Env& env_;
  std::optional<Position> acknowledged_;
  Database database_;
  std::string fault_;
  std::optional<std::vector<File>> files_;  // Those that hold records, newest first.
};

}  // namespace donelog::store
