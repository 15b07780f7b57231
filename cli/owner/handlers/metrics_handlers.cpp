#include <sys/statvfs.h>

#include <algorithm>
#include <memory>

#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/serve.h"
#include "cli/protocol/exposition.h"
#include "cli/protocol/owner_routes.h"
#include "cli/protocol/version.h"
#include "engine/http/target.h"
#include "engine/store/activity.h"
#include "engine/store/store.h"
#include "engine/subscription/local_cursors.h"
#include "projections/care/findings.h"
#include "projections/fleet/relay/health.h"
#include "projections/tasks/task_service.h"
#include "projections/tasks/views/audit/wake_counter.h"
#include "projections/wakes/due/neglect.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog {
namespace {

using enum Exposition::Type;

constexpr std::string_view kTextType = "text/plain; version=0.0.4; charset=utf-8";

Duration age_of(Time time, Time now) {
  return std::max(now - time, Duration{});
}

void add_store(Exposition& out, const Backend& backend) {
  out.metric("build_info", kGauge, "The owner's version.").sample(1U, {{"version", program_version()}});
  out.metric("head_position", kGauge, "The position of the newest record.")
      .sample(number(backend.store.log().head()));
  const Activity activity = backend.store.activity();
  out.metric("appended_records_total", kCounter, "Records added since the owner started.")
      .sample(activity.appends);
  out.metric("sync_duration_seconds", kHistogram, "The time of each synced write that added records.");
  for (std::size_t i = 0; i < Activity::kBounds.size(); ++i)
    out.sample(activity.syncs_within.at(i), {{"le", in_seconds(Activity::kBounds.at(i))}}, "_bucket");
  out.sample(activity.syncs, {{"le", "+Inf"}}, "_bucket");
  out.sample(activity.sync_time, {}, "_sum");
  out.sample(activity.syncs, {}, "_count");
  if (struct statvfs disk{}; statvfs(backend.directory.c_str(), &disk) == 0) {
    out.metric("disk_free_bytes", kGauge, "The room left on the store's disk.")
        .sample(disk.f_bavail * disk.f_frsize);
  }
}

void add_findings(Exposition& out, const Findings& findings, Time now) {
  out.metric("store_damaged", kGauge, "Whether the owner's check of old data has found damage.")
      .sample(findings.damage.empty() ? 0U : 1U);
  out.metric("archive_failing", kGauge, "Whether the last routine archiving failed.")
      .sample(findings.archive_fault.empty() ? 0U : 1U);
  if (findings.checked)
    out.metric("check_age_seconds", kGauge,
               "The time since the check of old data last got through all tables.")
        .sample(age_of(*findings.checked, now));
}

void add_cursors(Exposition& out, LocalCursors& cursors) {
  const std::vector<CursorStatus> all = cursors.list();
  out.metric("cursor_lag_records", kGauge, "Matching records that are neither handled nor parked.");
  for (const CursorStatus& cursor : all) out.sample(cursor.lag, {{"cursor", cursor.name}});
  out.metric("cursor_parked_records", kGauge, "Records that failed past the retry limit.");
  for (const CursorStatus& cursor : all) out.sample(cursor.parked, {{"cursor", cursor.name}});
}

void add_debts(Exposition& out, const Summary& summary, const WakeCounter::ByOutcome& wakes, Time now) {
  out.metric("open_debts", kGauge, "Endings that nobody has acknowledged, by how far their wake has come.");
  for (const PickupCount& count : summary.open) out.sample(count.endings, {{"state", name_of(count.pickup)}});
  out.metric("oldest_debt_age_seconds", kGauge, "The age of the first open ending that is not adopted, or 0.")
      .sample(age_of(summary.oldest.value_or(now), now));
  out.metric("wakes_total", kCounter, "Tries at sending a wake, in the whole log.");
  for (std::size_t i = 0; i < wakes.size(); ++i)
    out.sample(wakes.at(i), {{"outcome", names_of(Outcome{}).at(i)}});
}

void add_circumstances(Exposition& out, const Circumstances& around) {
  const RunnerHealth& runner = around.runner;
  out.metric("runner_up", kGauge, "Whether a runner is alive, and not stuck.")
      .sample(runner.alive && !runner.stuck ? 1U : 0U);
  if (runner.last_seen) {
    out.metric("runner_heartbeat_age_seconds", kGauge, "The time since a runner was last seen.")
        .sample(age_of(*runner.last_seen, around.now));
  }
  out.metric("sending_enabled", kGauge, "Whether the enable file and the key let wakes go out.")
      .sample(runner.why_off ? 0U : 1U);
  std::string_view sender;
  if (const std::optional<Role>& role = around.role)
    sender = role->standing == Standing::kSender    ? "here"
             : role->standing == Standing::kStandby ? "elsewhere"
                                                    : "none";
  out.metric("fleet_sender", kGauge,
             "1 for where the fleet's wakes are sent from. All are 0 outside a fleet.");
  for (const std::string_view state : {"here", "elsewhere", "none"})
    out.sample(state == sender ? 1U : 0U, {{"state", state}});
  out.metric("unrecorded_requests", kGauge, "Endings that are saved beside the log, and not in it.");
  out.sample(around.unrecorded.waiting, {{"state", "waiting"}});
  out.sample(around.unrecorded.refused, {{"state", "refused"}});
}

void add_relay(Exposition& out, const Summary& summary, const std::string& store) {
  const relay::Link link = relay::relay_health(store).link;
  out.metric("relay_connection", kGauge,
             "1 for the state of the relay. All are 0 if none runs or is needed.");
  const bool counts = summary.role || link != relay::Link::kStopped;
  for (const std::string_view state : names_of(link))
    out.sample(counts && state == name_of(link) ? 1U : 0U, {{"state", state}});
}

}  // namespace

void serve_metrics(http::Router& router, const Backend& backend) {
  serve_call(router, kMetricsRoute,
             [&backend, wakes = std::make_shared<WakeCounter>(backend.store.log())](http::Call& call) {
               const bool is_json = request_of(call, kMetricsRoute).json;
               const Summary summary = backend.tasks.summary();
               const Time now = SystemClock().now();
               Exposition out(is_json ? Exposition::Format::kJson : Exposition::Format::kText);
               out.add_up(true);
               add_store(out, backend);
               add_findings(out, read_findings(backend.directory), now);
               add_cursors(out, backend.cursors);
               add_relay(out, summary, backend.directory);
               add_debts(out, summary, wakes->read(), now);
               out.metric("open_too_long_tasks", kGauge,
                          "Tasks with an ending that is open past its collector's limit.");
               for (const Neglect& neglect : find_neglect(backend.tasks, backend.directory))
                 out.sample(neglect.tasks, {{"collector", neglect.collector}});
               add_circumstances(out, circumstances_of(backend.directory, now, summary));
               call.response.fields.add("content-type", is_json ? "application/x-ndjson" : kTextType);
               call.response.body = out.text();
             });
}

}  // namespace donelog
