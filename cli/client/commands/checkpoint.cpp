#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/protocol/proof_routes.h"
#include "cli/terminal/document.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  const CheckpointReply reply = ask(call.owner(IfMissing::kRefuse), kCheckpointRoute);
  Output& out = call.out();
  if (call.is_on("key")) {
    out.line(out.json() ? line_of({{"key", reply.key}}) : reply.key);
  } else {
    out.write(out.json() ? json::encode(reply) + '\n' : reply.checkpoint);
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "checkpoint",
    .group = Group::kCare,
    .summary = "Print a signed statement of the log as it is now",
    .description =
        "A checkpoint is the log's size and Merkle root in a C2SP signed note. Any later change to those "
        "records shows against it. Keep it, and the verifier key, where those who can write the store cannot "
        "reach them.\n\n"
        "The first use makes the store's Ed25519 key. Nothing is appended to the log.",
    .flags = {{.name = "key", .help = "Print the verifier key instead. It is public"}},
    .json =
        "`origin`, `size`, `root`, the signed `checkpoint`, and the verifier `key`. With `--key`, only that.",
    .examples = {{"Save a checkpoint, to keep elsewhere", "donelog checkpoint > today.checkpoint"},
                 {"Save the key that checks it", "donelog checkpoint --key > verifier.key"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
