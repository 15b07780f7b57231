#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cli/client/import/fields.h"
#include "cli/client/import/tally.h"

namespace donelog::cli {

// How rows become events. With `type` or `type_from` each row is an event's data; otherwise it is an event,
// or a record that holds one.
struct Mapping {
  std::optional<std::string> type;  // This and `stream` stand in where a row lacks the field.
  std::optional<Pointer> type_from;
  std::optional<std::string> stream;
  std::optional<Pointer> stream_from;
  std::optional<Pointer> id_from;
  std::optional<Pointer> time_from;
  std::string type_prefix;
  std::optional<std::string> source;

  bool wraps() const { return type || type_from; }
  bool has_content_ids() const { return wraps() && !id_from; }
};

// Turns the rows of one file into events, in order. The owner checks the events.
class Conversion {
 public:
  // A long file may need a temporary file in `directory`.
  Conversion(Mapping mapping, std::string directory);

  const Mapping& mapping() const { return mapping_; }

  // The row's compact JSON. Cut characters are left for the owner, which tells those in data from those in
  // names. Throws kInvalid.
  std::string compact(std::string_view row) const;
  // One line of JSON, from a compact row. Throws kInvalid, naming the cause, if the row is bad.
  std::string event_for(json::View row);

  // How many rows lacked the field that `time_from` names, and so have no time.
  std::uint64_t timeless() const { return timeless_; }

 private:
  std::string wrapped(json::View row);
  std::string mended(json::View event) const;
  std::optional<std::string> replacement(std::string_view name, json::View value) const;

  Mapping mapping_;
  Tally tally_;
  std::uint64_t timeless_ = 0;
};

}  // namespace donelog::cli
