#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/serve.h"
#include "projections/fleet/relay/health.h"
#include "projections/secrets/key_watch.h"
#include "projections/tasks/task_service.h"

namespace donelog {
namespace {

void add_routes(http::Router& router, const Backend& backend) {
  Membership& membership = backend.tasks;
  router.add("GET", "/v1/fleet", [&](http::Call& call) {
    const http::Parameters none(call.request().target, {});
    answer(call, membership.fleet());
  });
  router.add("POST", "/v1/fleet/join", [&](http::Call& call) {
    backend.keys.secrets()->refuse_in(call.request().body, "a fleet's or a machine's name");
    answer(call, membership.join(body_of<Join>(call)));
  });
  router.add("POST", "/v1/fleet/leave", [&](http::Call& call) {
    refuse_any_input(call);
    // The store would send for the endings that a relay went on bringing.
    const std::optional<relay::RelayLock> post = relay::RelayLock::try_take(backend.directory);
    if (!post) {
      throw Error(Code::kConflict, "a relay runs for this store",
                  "End it first, and for good: systemctl --user disable --now donelog-relay.service");
    }
    answer(call, membership.leave());
  });
  router.add("POST", "/v1/fleet/caught-up", [&](http::Call& call) {
    membership.caught_up(body_of<CaughtUp>(call));
    set_json(call.response, "{}");
  });
  router.add("POST", "/v1/fleet/sender", [&](http::Call& call) {
    backend.keys.secrets()->refuse_in(call.request().body, "a machine's name");
    answer(call, membership.choose_sender(body_of<ChooseSender>(call)));
  });
}

const RouteGroup kGroup(add_routes);

}  // namespace
}  // namespace donelog
