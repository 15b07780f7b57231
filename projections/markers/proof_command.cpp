#include "projections/markers/proof_command.h"

#include <unistd.h>

#include "engine/base/text.h"
#include "engine/process/child.h"

namespace donelog {

ProofAnswer ask_for_proof(const std::string& command, std::string_view result, Duration timeout,
                          const Secrets& keys) {
  Child child{.argv = {"/bin/sh", "-c", command},
              .input = std::string(without_bom(result)),
              .timeout = timeout,
              .ends_with_us = true};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view name = split(*variable, '=').front();
    if (name == "DONELOG_WAKE_KEY" || name.starts_with("COKACDIR_KEY") || keys.found_in(*variable)) {
      child.environment.push_back({std::string(name), std::nullopt});
    }
  }
  const ChildResult end = run_child(child);
  if (end.succeeded()) return {Proof::kPassed};
  if (end.end == ChildEnd::kExited && end.code == 1) return {Proof::kFailed, "the proof command refused it"};
  return {Proof::kPending, "the proof command " + describe_end(end)};
}

}  // namespace donelog
