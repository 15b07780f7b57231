#pragma once

// Hashes are in base64.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/client/route.h"
#include "engine/proof/export_check.h"

namespace donelog {

struct CheckpointReply {
  std::string origin;
  std::uint64_t size = 0;
  std::string root;
  std::string checkpoint;  // The signed note.
  std::string key;         // The verifier key.
};
BOOST_DESCRIBE_STRUCT(CheckpointReply, (), (origin, size, root, checkpoint, key))

// It has `position` and `leaf`, or `since`.
struct ProofReply {
  std::uint64_t size = 0;
  std::string root;
  std::optional<std::uint64_t> position;
  std::optional<std::string> leaf;
  std::optional<std::uint64_t> since;
  std::vector<std::string> proof;
};
BOOST_DESCRIBE_STRUCT(ProofReply, (), (size, root, position, leaf, since, proof))

// Each as it was saved. With no key, the store's own checks the signature.
struct VerifyRequest {
  std::optional<std::string> checkpoint;
  std::optional<std::string> key;
};
BOOST_DESCRIBE_STRUCT(VerifyRequest, (), (checkpoint, key))

struct VerifyReply {
  bool ok = true;
  std::uint64_t size = 0;
  std::uint64_t stubs = 0;
  std::optional<Coverage> checkpoint;
  std::optional<std::uint64_t> archived;  // These two only if there are any.
  std::optional<std::uint64_t> archive_missing;
};
BOOST_DESCRIBE_STRUCT(VerifyReply, (), (ok, size, stubs, checkpoint, archived, archive_missing))

// What `donelogd --open-checkpoint` prints.
struct OpenedCheckpoint {
  std::uint64_t size = 0;
  std::string root_hex;
};
BOOST_DESCRIBE_STRUCT(OpenedCheckpoint, (), (size, root_hex))

// It has `position` or `since`. With no `size` the proof is against the head.
struct ProofQuery {
  std::optional<std::uint64_t> position;
  std::optional<std::uint64_t> since;
  std::optional<std::uint64_t> size;
};
BOOST_DESCRIBE_STRUCT(ProofQuery, (), (position, since, size))

inline constexpr Route<kGet, Nothing, CheckpointReply> kCheckpointRoute{"/v1/checkpoint"};
inline constexpr Route<kGet, ProofQuery, ProofReply> kProofRoute{"/v1/proof"};
inline constexpr Route<kPost, VerifyRequest, VerifyReply> kVerifyRoute{"/v1/verify"};  // Long work.

}  // namespace donelog
