#pragma once

// A salvage puts a mark in the place of each record that it could not save: an event of the store's own, in
// the lost record's stream.

#include <string_view>

#include <boost/describe/class.hpp>

#include "engine/log/record.h"

namespace donelog {

inline constexpr std::string_view kGapType = "donelog.lost";
// How the stream of a mark starts where the lost record's is not known.
inline constexpr std::string_view kUnknownStream = "donelog:lost:";

struct Gap {
  Position first{};
  Position last{};
};
BOOST_DESCRIBE_STRUCT(Gap, (), (first, last))

}  // namespace donelog
