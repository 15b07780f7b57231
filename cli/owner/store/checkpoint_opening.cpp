#include "cli/owner/store/checkpoint_opening.h"

#include <unistd.h>

#include "cli/protocol/proof_routes.h"
#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"

namespace donelog {

void open_checkpoint_for_client() {
  // Two texts, in which a byte may take six as JSON.
  const std::string text = read_all(STDIN_FILENO, "stdin", 16 * kMaxNoteBytes);
  const auto request = json::decode<VerifyRequest>(json::View(text));
  const Checkpoint checkpoint =
      open_checkpoint(request.checkpoint.value_or(""), VerifierKey::parse(request.key.value_or("")));
  if (!write_all(STDOUT_FILENO,
                 json::encode(OpenedCheckpoint{checkpoint.size, to_hex(bytes_of(checkpoint.root))})))
    throw system_error("cannot write to stdout");
}

}  // namespace donelog
