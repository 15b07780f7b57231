#include "cli/protocol/remote_proofs.h"

#include "cli/protocol/long_work.h"
#include "engine/base/text.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "engine/process/child.h"
#include "engine/process/detach.h"

namespace donelog {

CheckpointReply request_checkpoint(Connection& connection) {
  return json::decode<CheckpointReply>(json::View(connection.get("/v1/checkpoint")));
}

ProofReply request_proof(Connection& connection, ProofKind kind, std::uint64_t subject,
                         std::optional<std::uint64_t> size) {
  std::string target = "/v1/proof";
  http::add_parameter(target, kind == ProofKind::kInclusion ? "position" : "since", subject);
  if (size) http::add_parameter(target, "size", *size);
  return json::decode<ProofReply>(json::View(connection.get(std::move(target))));
}

VerifyReply request_verify(Connection& connection, const VerifyRequest& request, const Progress& progress) {
  const std::string reply = await_long_work(
      connection, {.method = "POST", .target = "/v1/verify", .body = json::encode(request)}, progress);
  return json::decode<VerifyReply>(json::View(reply));
}

Checkpoint open_checkpoint_beside(const VerifyRequest& request) {
  const ChildResult result =
      run_child({.argv = {sibling_program("donelogd"), "--open-checkpoint"}, .input = json::encode(request)});
  const auto opened =
      result.succeeded() ? json::decode<OpenedCheckpoint>(json::View(result.out)) : OpenedCheckpoint{};
  const std::string root = from_hex(opened.root_hex).value_or("");
  Checkpoint checkpoint{.size = opened.size};
  if (root.size() == checkpoint.root.size()) {
    root.copy(checkpoint.root.data(), root.size());
    return checkpoint;
  }
  if (const auto error = http::parse_error_json(trim(result.err))) throw Error(*error);
  throw Error(Code::kUnavailable, "donelogd, which checks the signature, " + describe_end(result),
              "See whether it runs: donelogd --version");
}

}  // namespace donelog
