#include "projections/wakes/senders/sender.h"

#include "engine/base/text.h"
#include "projections/tasks/run_identity.h"

namespace donelog {

void complain(const Complaint& to, std::string_view said, const Keys& keys) {
  if (!trim(said).empty()) to(keys.secrets.mask(trim(said)));
}

std::vector<Variable> collector_environment() {
  return {{"DONELOG_TASK", std::nullopt}, {"DONELOG_ATTEMPT", std::nullopt}, {kRunVariable, std::nullopt}};
}

}  // namespace donelog
