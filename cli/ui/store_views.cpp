#include "cli/ui/store_views.h"

#include "engine/base/unicode.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "projections/fleet/relay/health.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::ui {
namespace {

// Heartbeats and cursors change with no record, and the page looks at them after each wait.
constexpr Duration kLongestWait = 1s;
constexpr std::uint64_t kParkedShown = 20;

struct StoreView {
  std::string store;
  std::optional<Role> role;
  Time now;
  bool runner_is_alive = false;
  bool runner_is_stuck = false;
  std::optional<Time> runner_last_seen;
  std::optional<std::string> why_off;
  std::optional<Time> capped_until;
  std::vector<Holdup> holdups;
  std::vector<CursorStatus> subscribers;
  relay::Health relay;
};
BOOST_DESCRIBE_STRUCT(StoreView, (),
                      (store, role, now, runner_is_alive, runner_is_stuck, runner_last_seen, why_off,
                       capped_until, holdups, subscribers, relay))

}  // namespace

std::string news_view(PageRequest& request) {
  const http::Parameters parameters(request.call.request().target, {"after"});
  const Position after{parameters.number("after").value_or(0)};
  const LiveBoard::Progress progress = request.board.await(after + 1, kLongestWait, request.call.stop());
  if (progress.fault) throw Error(*progress.fault);
  return json::encode(progress.through);
}

std::string store_view(PageRequest& request) {
  const Summary summary = ask(request.owner, kSummaryRoute);
  const Circumstances around = circumstances_of(request.store, request.now, summary);
  const RunnerHealth& runner = around.runner;
  relay::Health relay = relay::relay_health(request.store);
  if (!summary.role && relay.link == relay::Link::kStopped) relay = {};
  return json::encode(StoreView{printable(request.store), summary.role, request.now,
                                runner.alive && !runner.stuck, runner.stuck.has_value(), runner.last_seen,
                                runner.why_off, runner.capped_until, holdups_of_store(summary.unsent, around),
                                request.cursors.list(), std::move(relay)});
}

std::string parked_view(PageRequest& request) {
  const http::Parameters parameters(request.call.request().target, {"name"});
  return json::encode(request.cursors.parked(parameters.text("name").value_or(""), {}, kParkedShown));
}

}  // namespace donelog::ui
