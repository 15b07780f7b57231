// `streams`, and `types`, which differs only in its words.
#include <algorithm>

#include "cli/client/args/invocation.h"
#include "cli/client/render/table.h"
#include "engine/json/codec.h"
#include "engine/log/log.h"

namespace donelog::cli {
namespace {

template <class Row, class Number>
Exit list(Invocation& call, std::vector<Row> (Log::*page_of)(const NamePage&), std::string Row::* name,
          Number Row::* size, Table table) {
  NamePage listing{call.text("prefix").value_or(""), call.text("after").value_or("")};
  for (std::uint64_t left = call.count("limit", 1).value_or(UINT64_MAX); left > 0; left -= listing.limit) {
    listing.limit = std::min(left, NamePage::kMostRows);
    const std::vector<Row> rows = (call.log(IfMissing::kRefuse).*page_of)(listing);
    for (const Row& row : rows)
      call.out().json() ? call.out().line(json::encode(row))
                        : table.add({{row.*name}, {json::encode(row.*size)}});
    if (rows.size() < listing.limit) break;
    listing.after = rows.back().*name;
  }
  table.flush();
  if (table.empty()) call.out().note("There are none.");
  return Exit::kOk;
}

Exit list_streams(Invocation& call) {
  return list(call, &Log::streams, &StreamRow::stream, &StreamRow::version,
              Table(call.out(), {"STREAM", "VERSION"}));
}

Exit list_types(Invocation& call) {
  return list(call, &Log::types, &TypeRow::type, &TypeRow::count, Table(call.out(), {"TYPE", "COUNT"}));
}

constexpr Flag kPrefixFlag{.name = "prefix", .value = "TEXT", .help = "Only names that start so"};
constexpr Flag kAfterFlag{.name = "after", .value = "NAME", .help = "Only names that sort after this one"};
constexpr Flag kLimitFlag{.name = "limit", .value = "N", .help = "Stop after N"};

const Command kStreams{
    .name = "streams",
    .group = Group::kLog,
    .summary = "List the streams, each with its version",
    .description =
        "They come in the order of their names' bytes. A stream's version is how many records it has.",
    .flags = {kPrefixFlag, kAfterFlag, kLimitFlag},
    .json = "`stream` and `version`.",
    .examples = {{"The streams of one category", "donelog streams --prefix order-"}},
    .works_from_afar = true,
    .run = list_streams,
};
const Registration streams(kStreams);

const Command kTypes{
    .name = "types",
    .group = Group::kLog,
    .summary = "List the types of events, each with its count",
    .description = "They come in the order of their names' bytes.",
    .flags = {kPrefixFlag, kAfterFlag, kLimitFlag},
    .json = "`type` and `count`.",
    .examples = {{"What has happened to tasks", "donelog types --prefix task."}},
    .works_from_afar = true,
    .run = list_types,
};
const Registration types(kTypes);

}  // namespace
}  // namespace donelog::cli
