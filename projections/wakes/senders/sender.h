#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/process/child.h"
#include "projections/secrets/keys.h"
#include "projections/wakes/senders/prompt.h"

namespace donelog {

struct Sent {
  Outcome outcome = Outcome::kUncertain;
  std::string detail;   // Why, in donelog's own words. It is recorded, so it never quotes the sender.
  std::string receipt;  // The sender's id for what it scheduled, if it has one.
};

// The way to the collector. The keys that it is given have no fault, but for an escalation that needs none.
class Sender {
 public:
  virtual ~Sender() = default;

  // Whether it cannot do without the collector's key.
  virtual bool needs_key() const { return false; }

  // Whether a person reads what it sends.
  virtual bool reaches_person() const { return false; }

  // Whether the collector is at work, so that a wake has to wait. It is asked every second while one does.
  virtual bool is_busy() const { return false; }

  // A longer prompt would not reach the collector.
  virtual PromptLimit prompt_limit() const { return {}; }

  // Tries once. It says kFailed only when the wake certainly did not go out, for then it is tried again.
  virtual Sent send(const Wake& wake, const std::string& prompt, const Keys& keys) = 0;

  // Looks for proof that a wake went out, and sends nothing. Finding none proves nothing.
  virtual std::optional<Sent> find(const std::string& /*wake*/, const Keys& /*keys*/) { return std::nullopt; }
};

// Takes what a program wrote to stderr when it did not succeed, with the keys masked. It must not throw.
using Complaint = std::function<void(std::string_view text)>;
void complain(const Complaint& to, std::string_view said, const Keys& keys);

// For a program that may start the collector, which must not be taken for an executor.
std::vector<Variable> collector_environment();
// The same for the program of a wake. It names the collector, whose own turns then wake nobody.
std::vector<Variable> collector_environment(const Wake& wake);
inline constexpr const char* kCollectorVariable = "DONELOG_COLLECTOR";

}  // namespace donelog
