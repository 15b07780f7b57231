#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/protocol/proof_routes.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

std::string caption_of(const ProofReply& reply) {
  const std::string claim =
      reply.position ? fmt::format("record {}, whose leaf hash is {}, is in", *reply.position, *reply.leaf)
                     : fmt::format("the log of {} is the start of", counted(*reply.since, "record"));
  return fmt::format("{} that {} the log of {}, whose root is {}",
                     reply.proof.empty() ? "It takes no hashes to show" : "These hashes show", claim,
                     counted(reply.size, "record"), reply.root);
}

Exit run(Invocation& call) {
  const auto since = call.count("since");
  if (call.arguments().empty() != since.has_value()) {
    throw Error(
        Code::kInvalid, "prove needs either a position or --since",
        "`prove 7` shows that record 7 is in the log, and `prove --since 7` that the first 7 are unchanged.");
  }
  ProofQuery query{.since = since, .size = call.count("size")};
  if (!since) query.position = parse_count(call.arguments()[0], 1, number(kLastPosition));
  const ProofReply reply = ask(call.owner(IfMissing::kRefuse), kProofRoute, query);
  if (call.out().json()) {
    call.out().line(json::encode(reply));
  } else {
    for (const std::string& hash : reply.proof) call.out().line(hash);
    call.out().note(caption_of(reply));
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "prove",
    .group = Group::kCare,
    .summary = "Prove that a record is in the log, or that the log has only grown",
    .description =
        "It prints an RFC 6962 inclusion or consistency proof, one base64 hash to a line, which lets someone "
        "who holds a checkpoint check this without the log. A proof holds for one size of the log, so "
        "give "
        "`--size` the second line of that checkpoint.",
    .arguments = {{"POS", "The record to prove", Arity::kOptional}},
    .flags = {{.name = "since",
               .value = "SIZE",
               .help = "Prove instead that the log of this size is unchanged"},
              {.name = "size", .value = "N", .help = "Prove it of the log's first N records, not of all"}},
    .json = "`size`, `root` and `proof[]`, with `position` and its `leaf` hash, or with `since`.",
    .examples = {{"Show that record 2 is in the log", "donelog prove 2"},
                 {"Link a checkpoint of 1 record to one of 2", "donelog prove --since 1 --size 2 --json"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
