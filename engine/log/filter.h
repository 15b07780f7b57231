#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/log/event.h"
#include "engine/log/record.h"

namespace donelog {

inline constexpr std::size_t kMaxQueryBytes = 32 * 1024;
// Alternatives, types and tags, all told.
inline constexpr std::size_t kMaxFilterTerms = 2000;

// A record must pass each member that is not empty.
struct Alternative {
  std::string stream;
  std::vector<std::string> types;  // Shell globs, of which one must match.
  std::string stream_prefix;
  std::vector<std::string> tags;  // It must have them all.

  auto operator<=>(const Alternative&) const = default;
};
BOOST_DESCRIBE_STRUCT(Alternative, (), (stream, types, stream_prefix, tags))

// The one way to choose records: for reads, waits, cursors, projections and the conditions of appends. The
// first four members are those of an `Alternative`.
struct Filter {
  std::string stream;
  std::vector<std::string> types;
  std::string stream_prefix;
  std::vector<std::string> tags;
  std::vector<Alternative> query;  // If there are any, a record must match one of them too.

  bool matches(const Event& event) const;
  bool matches(const Record& record) const;
  bool operator==(const Filter&) const = default;
};
BOOST_DESCRIBE_STRUCT(Filter, (), (stream, types, stream_prefix, tags, query))

bool matches_glob(const std::string& glob, const std::string& type);

// A JSON array of alternatives. Throws kInvalid.
std::vector<Alternative> parse_query(std::string_view text);

// Throws kInvalid if it is over a limit, or has a name that no record could have.
void check_filter(const Filter& filter);

// For people: "every record", or what it asks for.
std::string describe(const Filter& filter);

}  // namespace donelog
