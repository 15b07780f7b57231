// The senders for a collector that is a coding agent on this machine.
#pragma once

#include <string>
#include <vector>

#include "projections/wakes/runner/runner.h"

namespace donelog::cli {

// Starts a headless agent for each wake, with the prompt on its stdin. It runs under `run --no-wake`, as the
// task `collector-NAME`, so that its failure reaches the inbox.
class HeadlessSender final : public Sender {
 public:
  HeadlessSender(std::vector<std::string> argv, std::string directory, const PickupSettings& settings);

  bool is_busy() const override;
  Sent send(const Wake& wake, const std::string& prompt, const Keys& keys) override;

 private:
  std::vector<std::string> argv_;
  std::string directory_;
  std::string store_;
  std::string task_;
};

// Tells the agent in a tmux pane to read its inbox, once its hooks have said that it is idle. It types only
// donelog's own words, and only to an agent: a shell or a permission prompt would take them for something
// else.
class PaneSender final : public Sender {
 public:
  PaneSender(std::string target, const PickupSettings& settings);

  bool is_busy() const override;
  Sent send(const Wake& wake, const std::string& prompt, const Keys& keys) override;

 private:
  struct Found;
  Found find_agent() const;

  std::string target_;
  std::string store_;
  std::vector<std::string> teams_;
};

}  // namespace donelog::cli
