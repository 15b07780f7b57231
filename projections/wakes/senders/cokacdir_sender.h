#pragma once

#include <string>
#include <vector>

#include "engine/base/time.h"
#include "engine/process/child.h"
#include "projections/wakes/due/wakes.h"
#include "projections/wakes/senders/sender.h"

namespace donelog {

struct Cokacdir {
  std::string program;  // An absolute path, or a name to look up in PATH.
  std::string chat;
  bool key_in_argv = false;  // Builds before 0.8.1 take the key no other way.
  std::string directory;     // Where it runs, which the collector may inherit.
  Duration timeout{};        // For each call.
};

// Has cokacdir schedule one run of the collector, for now. Only its ok line, or the wake in its list, means
// sent. Of its output only the schedule's id is kept. `clock` must outlive it.
class CokacdirSender final : public Sender {
 public:
  CokacdirSender(Cokacdir cokacdir, const Clock& clock, Complaint on_complaint);

  bool needs_key() const override { return true; }
  // cokacdir posts the prompt to Telegram behind an emoji, and starts no run if that fails. Telegram takes
  // 4,096 characters, and no way of counting them gives more than UTF-16 does.
  PromptLimit prompt_limit() const override { return {3800, PromptLimit::Unit::kUtf16}; }
  Sent send(const Wake& wake, const std::string& prompt, const Keys& keys) override;
  std::optional<Sent> find(const std::string& wake, const Keys& keys) override;

 private:
  ChildResult call(const std::vector<std::string>& first, const Keys& keys,
                   const std::vector<std::string>& last = {}) const;

  Cokacdir cokacdir_;
  const Clock& clock_;
  Complaint on_complaint_;
};

}  // namespace donelog
