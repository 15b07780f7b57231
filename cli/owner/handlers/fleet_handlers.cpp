#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/serve.h"
#include "cli/protocol/fleet_routes.h"
#include "projections/care/place.h"
#include "projections/fleet/relay/health.h"
#include "projections/secrets/key_watch.h"
#include "projections/tasks/task_service.h"

namespace donelog {

void serve_fleet(http::Router& router, const Backend& backend) {
  TaskService& tasks = backend.tasks;
  serve(router, kFleetRoute, [&](Nothing, http::Call&) { return Membership(tasks).fleet(); });
  serve_call(router, kJoinRoute, [&](http::Call& call) {
    backend.keys.secrets()->refuse_in(call.request().body, "a fleet's or a machine's name");
    set_json(call.response, json::encode(Membership(tasks).join(request_of(call, kJoinRoute))));
  });
  serve(router, kLeaveRoute, [&](Nothing, http::Call&) {
    // Otherwise the store would send wakes for the endings that its relay went on bringing.
    const std::optional<relay::RelayLock> lock = relay::RelayLock::try_take(backend.directory);
    if (!lock) {
      throw Error(Code::kConflict, "a relay runs for this store",
                  "End it first, and for good: systemctl --user disable --now donelog-relay.service");
    }
    return Membership(tasks).leave();
  });
  serve(router, kCaughtUpRoute,
        [&](const CaughtUp& event, http::Call&) { Membership(tasks).caught_up(event); });
  serve_call(router, kChooseSenderRoute, [&](http::Call& call) {
    backend.keys.secrets()->refuse_in(call.request().body, "a machine's name");
    const ChooseSender choice = request_of(call, kChooseSenderRoute);
    // To be named is what a copy of the sending store waits for.
    if (const auto role = Membership(tasks).fleet().role;
        role && role->standing == Standing::kCopy &&
        (lower_case(choice.machine) == lower_case(role->machine) || choice.machine == tasks.log().id()))
      accept_place(backend.directory);
    set_json(call.response, json::encode(Membership(tasks).choose_sender(choice)));
  });
}

}  // namespace donelog
