#pragma once

#include "cli/protocol/connection.h"
#include "projections/fleet/election/membership.h"

namespace donelog {

// A store's place in its fleet, through its owner. Each call rides out the owner's death.
class RemoteMembership final : public Membership {
 public:
  explicit RemoteMembership(Connection& connection) : connection_(connection) {}

  FleetView join(const Join& join) override;
  void caught_up(const CaughtUp& event) override;
  FleetView choose_sender(const ChooseSender& choice) override;
  FleetView leave() override;
  FleetView fleet() override;

 private:
  Connection& connection_;
};

}  // namespace donelog
