#pragma once

// What a file's bytes say. Nothing here touches the disk or the clock.

#include <optional>
#include <string>
#include <string_view>

#include "projections/markers/folder.h"
#include "projections/markers/ingest.h"

namespace donelog {

// The `written_by` of a file that `mirror` wrote. Its `ending_position` and `ts` say for which ending.
inline constexpr std::string_view kMirrorWriter = "donelog";

struct Reading {
  std::optional<FileReport> report;  // None for a file that `mirror` wrote, while it says nothing new.
  bool may_be_unfinished = false;    // Its writer may not be through. If it is, the report stands.
};

// `entry` is a file with a known suffix. A fault is told in donelog's own words, never the file's.
Reading interpret(const Entry& entry, const FileSnapshot& contents);

bool was_mirrored(const FileSnapshot& contents);

// The `team` or `team_id` of a file's object. Empty if it has none that can be a name.
std::string team_in(json::View object);

// The compact form of a JSON object as editors save it. Empty if `text` is anything else.
std::string object_in(std::string_view text);
// A member, whatever the letter case of its name and the spaces round it.
json::View member(json::View object, std::string_view name);
// A string's content, trimmed, or a number's or a boolean's spelling.
std::string word_of(json::View value);

}  // namespace donelog
