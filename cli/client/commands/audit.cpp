#include <vector>

#include "cli/client/args/as_of.h"
#include "cli/client/args/invocation.h"
#include "cli/client/args/task_flags.h"
#include "cli/client/render/audit_printing.h"
#include "cli/client/render/progress.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/maintenance_routes.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

constexpr std::uint64_t kListedForPeople = 10;

AuditQuery query_of(Invocation& call) {
  AuditQuery query{call.time("since"), until_in(call, "until"), call.count("limit"), teams_of(call)};
  if (!query.limit && !call.out().json()) query.limit = kListedForPeople;
  return query;
}

Exit compare(Invocation& call) {
  Output& out = call.out();
  std::vector<ComparedEnding> listed;
  ProgressBar bar(out, "Comparing", "records");
  const Comparison comparison = await_long_work(
      call.owner(IfMissing::kRefuse), kComparisonRoute, query_of(call),
      [&](std::string_view /*stage*/, std::uint64_t done, std::uint64_t total) { bar.update(done, total); },
      [&](std::string_view row) { listed.push_back(json::decode<ComparedEnding>(json::View(row))); });
  bar.clear();
  if (out.json()) {
    out.line(json::Object().add_all(json::View(json::encode(comparison))).add("endings", listed).text());
  } else {
    print_comparison(out, comparison, listed);
  }
  return Exit::kOk;
}

Exit run(Invocation& call) {
  if (call.is_on("compare")) return compare(call);
  Output& out = call.out();
  constexpr std::string_view kOpening = R"({"exceptions":[)";
  bool is_opened = false;
  std::vector<AuditException> listed;
  ProgressBar bar(out, "Auditing", "records");
  const AuditReport report = await_long_work(
      call.owner(IfMissing::kRefuse), kAuditRoute, query_of(call),
      [&](std::string_view /*stage*/, std::uint64_t done, std::uint64_t total) { bar.update(done, total); },
      [&](std::string_view row) {
        if (!out.json()) {
          listed.push_back(json::decode<AuditException>(json::View(row)));
          return;
        }
        // The object is written as its exceptions arrive, since there may be millions.
        out.write(std::exchange(is_opened, true) ? "," : kOpening);
        out.write(row);
      });
  bar.clear();

  if (out.json()) {
    if (!is_opened) out.write(kOpening);
    out.line("]," + json::encode(report).substr(1));
  } else {
    print_audit(out, report, listed, call.program());
  }
  return report.open > 0 ? Exit::kNegative : Exit::kOk;
}

const Command kCommand{
    .name = "audit",
    .group = Group::kCare,
    .summary = "Replay the log into counts, delays and exceptions",
    .description =
        "It counts endings and wakes, measures the delay from ending to wake and to acknowledgement, and "
        "lists "
        "each ending that was never woken, woken more than once, uncertain, unacknowledged, quarantined, "
        "without a callback context, or handled twice by the old system.\n\n"
        "The window selects records by when they were recorded, and each ending in it is judged by what was "
        "known at the window's end. The command exits 1 if an exception was still open then. An "
        "acknowledgement closes one.",
    .flags = {{.name = "since",
               .value = "T",
               .help = "Begin the window at this time, such as 2026-07-03, 14:05 or 2h"},
              {.name = "until", .value = "T", .help = "End the window at this time"},
              {.name = "limit",
               .value = "N",
               .help = "List at most N exceptions of each kind: by default 10, or with --json all"},
              kTeamsFlag,
              {.name = "compare",
               .help =
                   "Instead, sort the endings by whether `finish` and the old system's files each saw them"}},
    .json =
        "one object, with `exceptions`, the window's `first` and `last` records, `task_events`, `endings`, "
        "`alerts`, `wakes`, "
        "`delay_to_wake`, `delay_to_ack`, `exception_counts`, and how many are `open`. With --compare: the "
        "counts `both`, `only_file`, `only_finish` and `missed`, and the `endings`, each with its `kind`.",
    .examples = {{"The last day", "donelog audit --since 1d"},
                 {"What stood open two hours ago", "donelog audit --until 2h"},
                 {"Is it time to switch from marker files?", "donelog audit --compare --since 7d"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
