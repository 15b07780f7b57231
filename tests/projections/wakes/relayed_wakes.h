#pragma once

#include <functional>

#include "projections/wakes/due/wakes.h"

namespace donelog::testing {

// Stands between a runner and the real wakes, as the socket does. `relay` decides what becomes of each call.
class RelayedWakes : public Wakes {
  virtual void relay(const std::function<void(Wakes&)>& call) = 0;

 public:
  DueWakes due(const WakePolicy& policy) override {
    DueWakes reply;
    relay([&](Wakes& real) { reply = real.due(policy); });
    return reply;
  }
  Wake begin(const BeginWake& request) override {
    Wake reply;
    relay([&](Wakes& real) { reply = real.begin(request); });
    return reply;
  }
  void report(const WakeReport& report) override {
    relay([&](Wakes& real) { real.report(report); });
  }
  void hold(const Holds& holds) override {
    relay([&](Wakes& real) { real.hold(holds); });
  }
};

}  // namespace donelog::testing
