#pragma once

#include <string>
#include <vector>

#include "engine/base/time.h"
#include "projections/wakes/due/wakes.h"
#include "projections/wakes/senders/sender.h"

namespace donelog {

// Runs a command for each wake, with the wake as one line of JSON on its stdin. Exit 0 means sent. A command
// that cannot start or exits otherwise has failed; a signal or a timeout leaves the wake uncertain. The
// collector's key, if there is one, is its DONELOG_WAKE_KEY.
class CommandSender final : public Sender {
 public:
  CommandSender(std::vector<std::string> argv, Duration timeout, Complaint on_complaint);

  Sent send(const Wake& wake, const std::string& prompt, const Keys& keys) override;

 private:
  std::vector<std::string> argv_;
  Duration timeout_;
  Complaint on_complaint_;
};

}  // namespace donelog
