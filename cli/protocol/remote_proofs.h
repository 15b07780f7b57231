#pragma once

#include <cstdint>
#include <optional>

#include "cli/protocol/connection.h"
#include "cli/protocol/proof_routes.h"
#include "engine/base/progress.h"

namespace donelog {

CheckpointReply request_checkpoint(Connection& connection);

enum class ProofKind { kInclusion, kConsistency };

// `subject` is the record's position, or the earlier size. With no `size` the proof is against the head.
// Throws kNotFound if the log is not that long.
ProofReply request_proof(Connection& connection, ProofKind kind, std::uint64_t subject,
                         std::optional<std::uint64_t> size);

// Throws kDamaged at the first fault.
VerifyReply request_verify(Connection& connection, const VerifyRequest& request, const Progress& progress);

// `open_checkpoint`, by a short run of donelogd that touches no store. It leaves the origin empty.
Checkpoint open_checkpoint_beside(const VerifyRequest& request);

}  // namespace donelog
