#pragma once

// The flags of the commands that use a marker folder.

#include <string>

#include "cli/client/args/invocation.h"
#include "projections/markers/folder.h"
#include "projections/markers/ingest.h"

namespace donelog::cli {

inline constexpr Flag kSuffixFlag{.name = "suffix",
                                  .value = "SUFFIX=MEANING",
                                  .help = "What a file with this suffix means, as in .done.timeout=failed",
                                  .repeatable = true,
                                  .setting = true};
inline constexpr Flag kLedgerFlag{
    .name = "ledger",
    .value = "FILE",
    .help = "The shared ledger, in place of callback_4tuple_index.jsonl in the folder",
    .setting = true};
inline constexpr Flag kProcessedFlag{
    .name = "processed",
    .value = "DIR",
    .help = "The results whose wakes were built, in place of processed/ in the folder",
    .setting = true};
inline constexpr Flag kSettleFlag{.name = "settle",
                                  .value = "DURATION",
                                  .help = "How long a file that does not parse may be still being written",
                                  .fallback = "2s",
                                  .setting = true};

// For a command with kSuffixFlag.
Suffixes suffixes_of(const Invocation& call);
// For a command with that, kLedgerFlag and kProcessedFlag. `path` is absolute.
Folder folder_of(const Invocation& call, const std::string& path);

// The absolute path of the folder that the first argument names. Throws kNotFound if it is none.
std::string folder_argument(const Invocation& call);

// Reports files to the owner. A dry run where there is no store creates none, and answers as an empty one
// would.
Ingester ingester_of(Invocation& call);

}  // namespace donelog::cli
