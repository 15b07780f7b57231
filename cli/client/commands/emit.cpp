#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/args/payload.h"
#include "cli/client/args/selection.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/log/log.h"
#include "engine/log/tags.h"
#include "projections/tasks/model/fact.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  const std::string& stream = call.arguments()[1];
  std::vector<Expectation> expectations;
  if (const auto version = call.count("expect")) expectations.push_back({stream, Version{*version}});
  std::optional<Condition> condition;
  if (auto unless = call.parsed("unless", read_query))
    condition = Condition{Filter{.query = std::move(*unless)}, call.position("after").value_or(Position{})};
  if (!condition && call.text("after"))
    throw Error(Code::kInvalid, "--after is a part of a condition",
                "Give the query that was read as --unless.");
  json::Object links;
  for (const char* name : {"correlationid", "causationid"}) {
    call.parsed(name, [&](const std::string& id) {
      check_tag(fmt::format("{}:{}", name, id));
      check_name(name, id);
      return &links.add(name, id);
    });
  }
  const Event event(Draft{.id = call.text("id").value_or(fresh_id()),
                          .source = *call.text("source"),
                          .type = call.arguments()[0],
                          .subject = stream,
                          .time = call.time("time"),
                          .data = call.parsed("data", read_payload).value_or(json::Raw{}),
                          .extensions = {links.text()},
                          .tags = call.texts("tag")});
  refuse_reserved(event);

  if (condition && !call.server()) warn_of_pattern(call, call.log(IfMissing::kCreate), condition->unless);
  const Receipt receipt = call.log(IfMissing::kCreate).append({&event, 1}, expectations, condition).at(0);
  call.out().line(call.out().json()
                      ? json::encode(receipt)
                      : fmt::format("{} at position {}, as version {} of {}.",
                                    receipt.duplicate ? "Already recorded" : "Recorded",
                                    number(receipt.position), number(receipt.version), printable(stream)));
  return Exit::kOk;
}

const Command kCommand{
    .name = "emit",
    .group = Group::kLog,
    .summary = "Append one event to the log",
    .description =
        "The event is a CloudEvent, and is on disk when the command returns. Its payload keeps its key order "
        "and "
        "the spelling of its numbers.\n\n"
        "Give `--id` to make a repeat safe. An event whose source and id are in the log already is a "
        "duplicate, "
        "for ever: it succeeds if the two are equal, even when `--expect` is stale, and is a conflict if "
        "not.",
    .arguments = {{"TYPE", "What happened, such as build.passed. The task types are kept for `finish`"},
                  {"STREAM", "What it happened to: the event's subject"}},
    .flags = {kDataFlag,
              {.name = "id", .value = "ID", .help = "The event's id. Without it, a random one"},
              {.name = "source",
               .value = "URI",
               .help = "Where it came from",
               .fallback = kDefaultSource,
               .setting = true},
              {.name = "time",
               .value = "TIME",
               .help = "When it happened. Without it, the event has no time"},
              {.name = "expect",
               .value = "VERSION",
               .help = "Append only if the stream is at this version. 0 means a new stream"},
              {.name = "unless",
               .value = "JSON",
               .help = "Append only if no record matches this query, as `log --query` takes it"},
              {.name = "after", .value = "POS", .help = "With --unless, only the records after this count"},
              {.name = "tag",
               .value = "TAG",
               .help = "A word to find it by, such as course:c1. Repeat it for several",
               .repeatable = true},
              {.name = "correlationid", .value = "ID", .help = "The work that it is a part of"},
              {.name = "causationid", .value = "ID", .help = "The event that led to it"}},
    .json = "`position`, `version` and `duplicate`. The error of a conflict has its `reason`.",
    .examples = {{"Record a build once, however often this runs",
                  R"(donelog emit build.passed main --id build-118 --data '{"tests":412}')"},
                 {"Open a stream that must not exist yet", "donelog emit order.placed order-7 --expect 0"},
                 {"Take a name that no stream has taken",
                  R"(donelog emit user.named user-7 --tag name:ada --unless '[{"tags":["name:ada"]}]')"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
