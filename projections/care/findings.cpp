#include "projections/care/findings.h"

#include "engine/json/state_file.h"

namespace donelog {

Findings read_findings(const std::string& store) {
  return json::read_state_file<Findings>((store + '/').append(kFindingsFile)).value_or(Findings{});
}

void write_findings(const std::string& store, const Findings& findings) {
  try {
    replace_file((store + '/').append(kFindingsFile), json::encode(findings, json::Empty::kOmit) + '\n',
                 Durability::kLazy);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the disk may be full.
  }
}

}  // namespace donelog
