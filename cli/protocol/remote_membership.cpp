#include "cli/protocol/remote_membership.h"

#include "engine/base/text.h"
#include "engine/json/codec.h"

namespace donelog {
namespace {

FleetView view_in(const std::string& body) {
  return json::decode<FleetView>(json::View(body));
}

}  // namespace

FleetView RemoteMembership::join(const Join& join) {
  return view_in(connection_.post("/v1/fleet/join", json::encode(join, json::Empty::kOmit)));
}

void RemoteMembership::caught_up(const CaughtUp& event) {
  connection_.post("/v1/fleet/caught-up", json::encode(event));
}

FleetView RemoteMembership::choose_sender(const ChooseSender& choice) {
  ChooseSender request = choice;
  if (request.id.empty()) request.id = random_hex(16);
  return view_in(connection_.post("/v1/fleet/sender", json::encode(request)));
}

FleetView RemoteMembership::leave() {
  return view_in(connection_.post("/v1/fleet/leave", "{}"));
}

FleetView RemoteMembership::fleet() {
  return view_in(connection_.get("/v1/fleet"));
}

}  // namespace donelog
