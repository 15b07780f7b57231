#pragma once

#include <string_view>

#include "cli/client/args/invocation.h"
#include "engine/log/log.h"

namespace donelog::cli {

inline constexpr Flag kStreamFlag{.name = "stream",
                                  .value = "STREAM",
                                  .help = "Only this stream. A task's id is its stream",
                                  .setting = true};
inline constexpr Flag kStreamPrefixFlag{.name = "stream-prefix",
                                        .value = "TEXT",
                                        .help = "Only streams whose names start so, such as order-",
                                        .setting = true};
inline constexpr Flag kTypeFlag{.name = "type",
                                .value = "GLOB",
                                .help = "Only types that match, such as `'task.*'`",
                                .repeatable = true,
                                .setting = true};
inline constexpr Flag kTagFlag{.name = "tag",
                               .value = "TAG",
                               .help = "Only events with this tag. Repeat it for all of several",
                               .repeatable = true,
                               .setting = true};
inline constexpr Flag kQueryFlag{.name = "query",
                                 .value = "JSON",
                                 .help =
                                     "Only those that match one of these alternatives, each with any of "
                                     "stream, stream_prefix, types and tags",
                                 .setting = true};

// From those five. An empty name would match everything, so an unset shell variable is refused.
Filter filter_of(const Invocation& call);

// The value of --query or --unless: JSON, @FILE or @-. Throws kInvalid.
std::vector<Alternative> read_query(const std::string& text);

// Warns if the filter has a stream such as order-*, which is no pattern.
void warn_of_pattern(Invocation& call, Log& log, const Filter& filter);

// A position, `start` or `now`, as the position of a cursor's next record. Only `now` asks `log`.
// Throws kInvalid.
Position parse_next(std::string_view text, Log& log);

}  // namespace donelog::cli
