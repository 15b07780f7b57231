#include "cli/ui/store_views.h"

#include "engine/base/unicode.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "projections/fleet/relay/health.h"
#include "projections/tasks/views/board/text_forms.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::ui {
namespace {

// Heartbeats and cursors change with no record, and the page looks at them after each wait.
constexpr Duration kLongestWait = 1s;
constexpr std::uint64_t kParkedShown = 20;
constexpr std::uint64_t kParkedSearchedAtOnce = 200;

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
  Position head{};
  bool exists = true;
  bool tasks_only = false;
  std::string first_command;  // For a store that has no task yet.
};
BOOST_DESCRIBE_STRUCT(StoreView, (),
                      (store, role, now, runner_is_alive, runner_is_stuck, runner_last_seen, why_off,
                       capped_until, holdups, subscribers, relay, head, exists, tasks_only, first_command))

struct ParkedView {
  std::vector<Parked> records;
  bool has_more = false;
};
BOOST_DESCRIBE_STRUCT(ParkedView, (), (records, has_more))

std::string first_command(const std::string& store) {
  return command_line({"finish", "my-task", "done"}, store);
}

void make_readable(Parked& failure) {
  if (!failure.whole_error.empty()) failure.error = readable_form(std::exchange(failure.whole_error, {}));
}

}  // namespace

std::string news_view(PageRequest& request) {
  const http::Parameters parameters(request.call.request().target, {"after"});
  const Position after{parameters.number("after").value_or(0)};
  request.log.wait({}, after, kLongestWait, request.call.stop());
  return json::encode(request.log.head());
}

std::string when_view(PageRequest& request) {
  return json::encode(request.when({request.call.request().target, {"at"}}));
}

std::string store_view(PageRequest& request) {
  const Summary summary = ask(request.owner, kSummaryRoute);
  const Circumstances around = circumstances_of(request.store, request.now, summary);
  const RunnerHealth& runner = around.runner;
  relay::Health relay = relay::relay_health(request.store);
  if (!summary.role && relay.link == relay::Link::kStopped) relay = {};
  std::vector<CursorStatus> subscribers = request.cursors.list();
  for (CursorStatus& subscriber : subscribers) {
    if (subscriber.retrying) make_readable(*subscriber.retrying);
  }
  return json::encode(StoreView{printable(request.store), summary.role, request.now,
                                runner.alive && !runner.stuck, runner.stuck.has_value(), runner.last_seen,
                                runner.why_off, runner.capped_until, holdups_of_store(summary.unsent, around),
                                std::move(subscribers), std::move(relay), request.log.head(), /*exists=*/true,
                                request.tasks_only, first_command(request.store)});
}

std::string missing_store_view(const std::string& store) {
  return json::encode(StoreView{.store = printable(store),
                                .now = SystemClock().now(),
                                .exists = false,
                                .first_command = first_command(store)});
}

std::string parked_view(PageRequest& request) {
  const http::Parameters parameters(request.call.request().target, {"name", "text"});
  const std::string text = search_form(parameters.text("text").value_or(""));
  const std::uint64_t limit = text.empty() ? kParkedShown + 1 : kParkedSearchedAtOnce;
  ParkedView view;
  for (Position after{}; view.records.size() <= kParkedShown && !request.call.stop().stop_requested();) {
    std::vector<Parked> page = request.cursors.parked(parameters.text("name").value_or(""), after, limit);
    for (Parked& record : page) {
      after = record.position;
      make_readable(record);
      if (search_form(record.stream + '\n' + record.error).find(text) != std::string::npos)
        view.records.push_back(record);
    }
    if (page.size() < limit) break;
  }
  view.has_more = view.records.size() > kParkedShown;
  if (view.has_more) view.records.resize(kParkedShown);
  return json::encode(view);
}

}  // namespace donelog::ui
