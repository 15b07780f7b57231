#include <unistd.h>

#include <set>

#include <fmt/core.h>

#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/request_limits.h"
#include "cli/owner/handlers/serve.h"
#include "cli/owner/store/verify.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/proof_routes.h"
#include "engine/base/text.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "engine/proof/base64.h"
#include "engine/proof/proofs.h"
#include "engine/proof/store_key.h"
#include "engine/store/store.h"

namespace donelog {
namespace {

std::string text_of(const Hash& hash) {
  return to_base64(bytes_of(hash));
}

SigningKey signing_key(const Backend& backend) {
  const std::string& id = backend.store.log().id();
  if (access(fmt::format("{}/{}", backend.directory, kBackupMark).c_str(), F_OK) != 0)
    return ensure_store_key(backend.directory, id);
  if (auto key = find_store_key(backend.directory, id)) return *std::move(key);
  throw Error(Code::kNotFound, "this backup has no signing key, and a backup is only read",
              "Take the checkpoint from the store that it copies, or restore it first.");
}

CheckpointReply checkpoint_of(const Backend& backend) {
  const SigningKey key = signing_key(backend);
  const std::uint64_t size = number(backend.store.log().head());
  const Checkpoint checkpoint{key.name(), size, root_at(backend.store.tree(), size)};
  return {key.name(), size, text_of(checkpoint.root), sign_checkpoint(checkpoint, key),
          key.verifier().text()};
}

ProofReply proof_of(Store& store, const ProofQuery& query) {
  const std::uint64_t head = number(store.log().head());
  ProofReply reply{.size = query.size.value_or(head), .position = query.position, .since = query.since};
  if (reply.position.has_value() == reply.since.has_value())
    throw Error(Code::kInvalid, "a proof needs either position or since");
  if (reply.position == 0U) throw Error(Code::kInvalid, "there is no record 0", "Positions count from 1.");
  const std::uint64_t subject = reply.position ? *reply.position : *reply.since;
  if (const std::uint64_t needed = std::max(subject, reply.size); needed > head) {
    throw Error(Code::kNotFound,
                fmt::format("there is no record {}: the log has {}", needed, counted(head, "record")),
                "If a checkpoint says that there was, run `donelog verify --checkpoint` with it.");
  }
  if (subject > reply.size) {
    throw Error(Code::kInvalid,
                fmt::format("a log of {} does not reach record {}", counted(reply.size, "record"), subject),
                "Give the size of a later checkpoint.");
  }
  Tree& tree = store.tree();
  reply.root = text_of(root_at(tree, reply.size));
  if (reply.position) reply.leaf = text_of(tree.hash_of({0, subject - 1}));
  for (const Hash& hash : reply.position ? inclusion_proof(tree, subject - 1, reply.size)
                                         : consistency_proof(tree, subject, reply.size)) {
    reply.proof.push_back(text_of(hash));
  }
  return reply;
}

std::optional<Checkpoint> opened_checkpoint(const Backend& backend, const VerifyRequest& request) {
  if (request.key) {
    if (!request.checkpoint) throw Error(Code::kInvalid, "a key needs a checkpoint to check");
    return open_checkpoint(*request.checkpoint, VerifierKey::parse(*request.key));
  }
  // It is read even with no checkpoint, so that damage to it shows.
  const auto key = find_store_key(backend.directory, backend.store.log().id());
  if (!request.checkpoint) return std::nullopt;
  if (key) return open_checkpoint(*request.checkpoint, key->verifier());
  throw Error(Code::kDamaged, "this store has no signing key, so it cannot vouch for the checkpoint",
              "Give --key the verifier key that was kept with the checkpoint.");
}

// Another store's redaction speaks of that store's positions.
bool is_about_this_log(Log& log, const Voucher& voucher) {
  return voucher.position != Position{} &&
         voucher_for(Record(line_at(log, voucher.position, ArchiveUse::kOptional))).sha256 == voucher.sha256;
}

std::uint64_t redacted_since(Log& log, Position covered, Position head) {
  std::set<Position> stubs;
  const Query later{.filter = {.types = {std::string(kRedactionType)}}, .from = covered + 1, .to = head};
  for_each_record(log, later, [&](const Record& record) {
    if (record.is_stub() || !is_redaction(record)) return;
    for (const Voucher& stub : json::decode<Redaction>(record.event()["data"]).stubs) {
      if (stub.position <= covered && is_about_this_log(log, stub)) stubs.insert(stub.position);
    }
  });
  return stubs.size();
}

// The tree must have been checked against the first `size` records.
Coverage coverage_of(const Checkpoint& checkpoint, Store& store, std::uint64_t size) {
  if (size < checkpoint.size) {
    throw Error(Code::kDamaged,
                fmt::format("record {} is missing: the log has {}, and the checkpoint covers {}", size + 1,
                            counted(size, "record"), checkpoint.size),
                "The store was rolled back, or is a copy from before the checkpoint.");
  }
  if (root_at(store.tree(), checkpoint.size) != checkpoint.root) {
    throw Error(Code::kDamaged,
                fmt::format("the log's first {} do not give the checkpoint's root hash",
                            counted(checkpoint.size, "record")),
                "Its history was rewritten, or it has grown again since a restore. An earlier checkpoint "
                "narrows down where.");
  }
  return {checkpoint.size, size - checkpoint.size,
          redacted_since(store.log(), Position{checkpoint.size}, Position{size})};
}

}  // namespace

void serve_proofs(http::Router& router, const Backend& backend) {
  serve(router, kCheckpointRoute, [&](Nothing, http::Call&) { return checkpoint_of(backend); });
  serve(router, kProofRoute,
        [&](const ProofQuery& query, http::Call&) { return proof_of(backend.store, query); });
  serve_long_work(router, kVerifyRoute, [&](const VerifyRequest& request, const Progress& progress) {
    const auto checkpoint = opened_checkpoint(backend, request);
    const Verified verified = verify_store(backend.store, backend.tasks, progress, ArchiveUse::kOptional);
    VerifyReply reply{.size = verified.size, .stubs = verified.stubs};
    if (verified.archived > 0)
      std::tie(reply.archived, reply.archive_missing) = std::tie(verified.archived, verified.unchecked);
    if (checkpoint) reply.checkpoint = coverage_of(*checkpoint, backend.store, verified.size);
    return reply;
  });
}

}  // namespace donelog
