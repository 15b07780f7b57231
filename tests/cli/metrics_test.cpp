#include <map>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

struct Metrics : LifecycleTest {
  // Five tasks: two in a wake that was sent, one parked after two tries, one uncertain and one owed.
  Metrics() {
    box.write_in_store("pickup.enabled", "enabled\n");
    const Result result = box.shell(R"sh(
      donelog finish a done; donelog finish b failed; donelog pickup --once -- true
      donelog finish c done; for try in 1 2; do donelog pickup --once --retries 1 --backoff 0s -- false; done
      donelog finish d done; donelog pickup --once -- sh -c 'kill -9 $$'
      donelog finish e done; donelog ack a
      donelog subscribe '감시 "a\b"' --type task.done --max 1 --retries 0 -- false)sh");
    EXPECT_EQ(result.status, 0) << result;
  }

  std::map<std::string, std::string> samples() const {
    std::map<std::string, std::string> found;
    const std::string text = box.run({"metrics"}).out;
    for (const std::string_view line : split(text, '\n')) {
      const std::size_t space = line.rfind(' ');
      if (line.starts_with("donelog_")) found.emplace(line.substr(8, space - 8), line.substr(space + 1));
    }
    return found;
  }
};

TEST_F(Metrics, TellWhatTheLogHolds) {
  const std::string head = std::to_string(box.records().size());
  const std::map<std::string, std::string> lasting = {
      {"up", "1"},
      {"head_position", head},
      {R"(cursor_lag_records{cursor="감시 \"a\\b\""})", "3"},
      {R"(cursor_parked_records{cursor="감시 \"a\\b\""})", "1"},
      {R"(cursor_lag_records{cursor="pickup"})", "2"},
      {R"(cursor_parked_records{cursor="pickup"})", "1"},
      {R"(open_debts{state="sent"})", "1"},
      {R"(open_debts{state="parked"})", "1"},
      {R"(open_debts{state="uncertain"})", "1"},
      {R"(open_debts{state="owed"})", "1"},
      {R"(open_debts{state="adopted"})", "0"},
      {R"(wakes_total{outcome="sent"})", "1"},
      {R"(wakes_total{outcome="failed"})", "2"},
      {R"(wakes_total{outcome="uncertain"})", "1"},
      {"sending_enabled", "1"},
  };
  auto found = samples();
  EXPECT_THAT(found, IsSupersetOf(lasting));
  EXPECT_EQ(found["appended_records_total"], head);
  EXPECT_GT(std::stod(found["sync_duration_seconds_sum"]), 0);
  EXPECT_GT(std::stod(found["runner_heartbeat_age_seconds"]), 0);
  EXPECT_GT(std::stod(found["oldest_debt_age_seconds"]), std::stod(found["runner_heartbeat_age_seconds"]));
  EXPECT_THAT(samples(), IsSupersetOf(lasting));

  box.ok({"stop"});
  EXPECT_THAT(samples(), IsSupersetOf(lasting));
  box.shell("donelog pickup --once -- true; rm store/pickup.enabled; donelog ack b c d e");
  found = samples();
  EXPECT_EQ(found["appended_records_total"], "8");
  EXPECT_EQ(found["sync_duration_seconds_count"], "5");
  EXPECT_EQ(found[R"(wakes_total{outcome="sent"})"], "3");
  EXPECT_EQ(found["oldest_debt_age_seconds"], "0");
  EXPECT_EQ(found["sending_enabled"], "0");
  EXPECT_EQ(box.ok({"metrics"}).rows().size(), found.size());
}

TEST_F(Metrics, PassPromtoolFromTheCommandTheSocketAndTheTextfile) {
  for (const std::string source :
       {"donelog metrics", "curl -sf --unix-socket store/donelog.sock donelog/metrics",
        "donelog metrics --output donelog.prom && cat donelog.prom"}) {
    const Result result =
        box.shell("{ " + source + "; } >got && grep -q wakes got && promtool check metrics <got");
    EXPECT_EQ(result.status, 0) << source << result;
  }
  EXPECT_EQ(box.shell("stat -c %a donelog.prom*").out, "644\n");

  EXPECT_EQ(box.shell("donelog stop; rm store/head; donelog metrics --output donelog.prom").status, 4);
  EXPECT_THAT(contents_of(box / "donelog.prom"),
              ::testing::AllOf(HasSubstr("\ndonelog_up 0\n"), Not(HasSubstr("head"))));
}

TEST_F(Metrics, FeedAlertsThatFireInPromtoolsUnitTests) {
  // Each rule has a case, and each series that a rule or a case names is one that donelog gives.
  const Result result = box.shell(R"sh(set -e
    promtool check rules "$RULES"
    promtool test rules "$CASES"
    donelog metrics >got
    for name in $(grep -ohE '\bdonelog_[a-z_]+(\{(state|outcome)="\w+"\})?' "$RULES" "$CASES"); do
      grep -qF "$name" got || { echo "no $name"; exit 1; }
    done
    for name in $(sed -n 's/.*alert: //p' "$RULES"); do
      grep -qw "$name" "$CASES" || { echo "no case for $name"; exit 1; }
    done
    for name in $(sed -n 's/^# TYPE donelog_\(\w*\).*/\1/p' got); do
      grep -qF "\`$name" "$PAGE" || { echo "the page lacks $name"; exit 1; }
    done)sh",
                                  {.env = {{"RULES", source_path("tools/prometheus/donelog.rules.yml")},
                                           {"CASES", source_path("tests/cli/alerts.yml")},
                                           {"PAGE", source_path("docs/guides/monitoring.md")}}});
  EXPECT_EQ(result.status, 0) << result;
}

}  // namespace
}  // namespace donelog::testing
