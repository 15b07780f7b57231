#include "projections/wakes/senders/sender.h"

#include "engine/base/text.h"
#include "projections/tasks/run_identity.h"
#include "projections/wakes/senders/wake_chain.h"

namespace donelog {

void complain(const Complaint& to, std::string_view said, const Keys& keys) {
  if (!trim(said).empty()) to(keys.secrets.mask(trim(said)));
}

std::vector<Variable> collector_environment() {
  return {{"DONELOG_TASK", std::nullopt}, {"DONELOG_ATTEMPT", std::nullopt}, {kRunVariable, std::nullopt}};
}

std::vector<Variable> collector_environment(const Wake& wake) {
  std::vector<Variable> environment = collector_environment();
  environment.push_back(chain_variable(wake.chain));
  environment.push_back({kCollectorVariable, wake.collector});
  return environment;
}

}  // namespace donelog
