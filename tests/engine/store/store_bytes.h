#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <gtest/gtest.h>
#include <rocksdb/sst_file_reader.h>

#include "tests/support/scratch.h"

namespace donelog::testing {

// Every file as it is, and every table unpacked as well. An open store may be compacting, so a reading that
// meets a table which is half written or gone starts again.
inline std::string all_bytes_in(const std::string& directory) {
  std::string bytes;
  const auto read_all = [&] {
    bytes.clear();
    for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
      if (entry.is_regular_file()) bytes += contents_of(entry.path());
      if (entry.path().extension() != ".sst") continue;
      rocksdb::SstFileReader table({});
      if (!table.Open(entry.path()).ok()) return false;
      const std::unique_ptr<rocksdb::Iterator> row(table.NewIterator({}));
      for (row->SeekToFirst(); row->Valid(); row->Next())
        bytes.append(row->key().ToStringView()).append(row->value().ToStringView());
    }
    return true;
  };
  EXPECT_TRUE(eventually(read_all));
  return bytes;
}

}  // namespace donelog::testing
