#pragma once

namespace donelog {

// Checks a signature for a client, which is static and so has no Ed25519. It touches no store.
// Reads a VerifyRequest from stdin, and writes an OpenedCheckpoint to stdout. Throws as `open_checkpoint`
// does.
void open_checkpoint_for_client();

}  // namespace donelog
