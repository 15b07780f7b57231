#pragma once

#include "engine/client/route.h"
#include "projections/wakes/due/neglect.h"
#include "projections/wakes/due/wakes.h"

namespace donelog {

inline constexpr Route<kGet, WakePolicy, DueWakes> kDueWakesRoute{"/v1/agenda"};
inline constexpr Route<kPost, BeginWake, Wake> kBeginWakeRoute{"/v1/wakes"};
inline constexpr Route<kPost, WakeReport, Nothing> kReportWakeRoute{"/v1/wakes/{wake}/outcome",
                                                                    kPathFrom<&WakeReport::wake>};

inline constexpr Route<kPost, Holds, Nothing> kHoldRoute{"/v1/holds"};
inline constexpr Route<kGet, Nothing, std::vector<Neglect>> kNeglectRoute{"/v1/neglect"};

// `owner` must outlive it.
class RemoteWakes final : public Wakes {
 public:
  explicit RemoteWakes(Connection& owner) : owner_(owner) {}

  DueWakes due(const WakePolicy& policy) override { return ask(owner_, kDueWakesRoute, policy); }
  Wake begin(const BeginWake& request) override { return ask(owner_, kBeginWakeRoute, request); }
  void report(const WakeReport& report) override { ask(owner_, kReportWakeRoute, report); }
  void hold(const Holds& holds) override { ask(owner_, kHoldRoute, holds); }

 private:
  Connection& owner_;
};

}  // namespace donelog
