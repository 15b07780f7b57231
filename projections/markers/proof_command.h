#pragma once

#include <string>
#include <string_view>

#include "projections/markers/ingest.h"
#include "projections/secrets/secrets.h"

namespace donelog {

struct ProofAnswer {
  Proof proof = Proof::kPending;
  std::string reason;  // In donelog's own words: the command's output may hold secrets.
};

// Gives a result to the operator's shell command, on its stdin and with no key in its environment.
// Exit 0 passes it, 1 fails it, and anything else leaves it pending.
ProofAnswer ask_for_proof(const std::string& command, std::string_view result, Duration timeout,
                          const Secrets& keys);

}  // namespace donelog
