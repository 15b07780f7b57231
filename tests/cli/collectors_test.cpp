#include <algorithm>
#include <csignal>
#include <set>

#include <gtest/gtest.h>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

struct CollectorsTest : LifecycleTest {
  void SetUp() override { box.write_in_store("pickup.enabled", "enabled\n"); }

  // The wakes that a stand-in for a collector has appended to this file. A line may be on its way.
  std::vector<Json> wakes_in(const std::string& file) const {
    const std::string text = contents_of(box / file);
    return json_lines(text.substr(0, text.rfind('\n') + 1));
  }
  Words endings_in(const std::string& file) const {
    Words endings;
    for (const Json& wake : wakes_in(file)) {
      for (const Json& ending : wake["endings"].items()) {
        const bool is_alert = ending["alert"].text != "null";
        endings.push_back(ending["task"].string() + ' ' + ending[is_alert ? "alert" : "state"].string());
      }
    }
    return endings;
  }
  bool gets(const std::string& file, std::size_t endings) const {
    return eventually([&] { return endings_in(file).size() >= endings; });
  }
};

// The executors and the collectors are stand-ins. Hours are seconds.
TEST_F(CollectorsTest, ADayOfEightTeams) {
  // It acknowledges task by task, as its prompt says, and crashes at the task named poison.
  write_file(box / "north", R"(read -r wake; printf '%s\n' "$wake" >>north.wakes
    printf '%s\n' "$wake" | jq -r .prompt | grep '^  donelog ack' | while read -r line; do
      case $line in *poison*) exit 0 ;; esac; eval "$line"; done)");
  write_file(box / "south",
             R"sh(test -e south.up || exit 1; read -r wake; printf '%s\n' "$wake" >>south.wakes)sh");
  box.write_in_store("donelog.conf", R"([collector north]
teams = dev1 dev2, dev3 dev4
command = sh north
escalate-after = 4s
escalate-to = operator
[collector south]
teams = dev5 dev6 dev7 dev8
command = sh south
backoff = 50ms
retries = 100
escalate-after = 1s
escalate-to = operator
[collector operator]
command = tee -a operator.wakes
)");
  Process runner = box.start({"pickup"});
  sh(R"(donelog run fails --team dev1 -- sh -c 'donelog finish failed --reason QC'
        donelog run crashes --team dev2 -- sh -c 'kill -9 $$' || true
        donelog expect never --team dev3 --within 100ms
        donelog expect shard1 shard2 shard3 --team dev4 --group reindex
        for shard in shard1 shard2; do donelog run $shard -- donelog finish done; done
        donelog run limited --team dev5 -- sh -c 'echo 429; exit 1' || true
        donelog finish fine done --team dev6
        donelog finish stuck blocked --team dev7)");
  const Process hung =
      box.start({"run", "hangs", "--team", "dev8", "--idle", "100ms", "--", "sleep", "1000"});
  ASSERT_TRUE(gets("north.wakes", 3)) << "the south is down, which must not hold up the north";
  EXPECT_THAT(box.ok({"why", "reindex"}).row()["missing"].text, R"(["shard3"])");
  sh("donelog run shard3 -- donelog finish done");
  ASSERT_TRUE(gets("north.wakes", 6));
  EXPECT_EQ(wakes_in("north.wakes").back()["endings"].items().size(), 3U);
  sh("donelog finish poison failed --team dev1");
  const auto was_escalated = [&](const char* ending) {
    return std::ranges::count(endings_in("operator.wakes"), ending) > 0;
  };
  const std::array unanswered{"limited died", "fine done", "stuck blocked", "hangs idle", "poison failed"};
  ASSERT_TRUE(eventually([&] { return std::ranges::all_of(unanswered, was_escalated); }));
  EXPECT_THAT(box.run({"doctor", "--quick"}).out, AllOf(HasSubstr("the collector south has left 4 tasks"),
                                                        HasSubstr("the collector north has left 1 task")));
  EXPECT_THAT(sh("donelog metrics"), HasSubstr("donelog_open_too_long_tasks{collector=\"south\"} 4\n"));

  box.kill_owner();
  write_file(box / "south.up", "");
  sh("donelog finish late done --team dev8");
  ASSERT_TRUE(gets("south.wakes", 5));
  runner.signal(SIGTERM);
  EXPECT_EQ(runner.wait().status, 0);
  EXPECT_THAT(endings_in("north.wakes"),
              UnorderedElementsAre("fails failed", "crashes died", "never not_started", "shard1 done",
                                   "shard2 done", "shard3 done", "poison failed"));
  EXPECT_THAT(endings_in("south.wakes"),
              UnorderedElementsAre("limited died", "fine done", "stuck blocked", "hangs idle", "late done"));
  const Words escalated = endings_in("operator.wakes");
  EXPECT_EQ(std::set(escalated.begin(), escalated.end()).size(), escalated.size());
  for (const std::string name : {"north", "south", "operator"}) {
    for (const Json& wake : wakes_in(name + ".wakes")) {
      EXPECT_EQ(wake["collector"].string(), name);
      EXPECT_EQ(wake["escalation"].boolean(), name == "operator");
    }
  }
  for (const Json& wake : wakes_in("operator.wakes")) box.ok({"ack", "--wake", wake["wake"].string()});
  sh("donelog ack late");
  EXPECT_THAT(box.ok({"inbox"}).rows(), IsEmpty());
  box.ok({"audit"});
}

TEST_F(CollectorsTest, ASenderThatHangsHoldsUpOnlyItsOwn) {
  box.write_in_store("donelog.conf",
                     "[collector slow]\nteams = a\ncommand = sh -c 'echo >entered; until test -e go; do "
                     "sleep 0.05; done'\n");
  const Process runner = box.start({"pickup", "--", "tee", "-a", "rest"});
  sh("donelog finish first done --team a");
  ASSERT_TRUE(appears("entered"));
  sh("donelog finish second done --team b");
  ASSERT_TRUE(gets("rest", 1));
  EXPECT_EQ(wakes_in("rest").at(0)["collector"].string(), "pickup");
  EXPECT_EQ(status("first")["pickup"].string(), "built");
}

TEST_F(CollectorsTest, SettingsAreReadAsPeopleSaveThem) {
  box.write_in_store("donelog.conf",
                     "\xEF\xBB\xBF[Collector \"North\"]\r\n\r\nTeams = Dev1,\"night shift\"  # "
                     "ours\r\nteams=x\r\ncommand = tee -a north\r\n");
  sh("donelog finish a done --team dev1; donelog finish b done --team 'night shift'; donelog finish c done "
     "--team x; donelog pickup --once");
  EXPECT_THAT(endings_in("north"), ElementsAre("a done", "b done", "c done"));
}

TEST_F(CollectorsTest, ABadSettingIsNamedWithItsLineAndLosesNoEnding) {
  const std::string a = "[collector a]\ncommand = true\n";
  const std::string b = "[collector b]\ncommand = true\n";
  const auto faults = std::to_array<std::pair<std::string, const char*>>({
      {a + "teams = x y\n" + b + "teams = z Y\n", "line 6: the team \"Y\" has two collectors, a and b"},
      {a + "escalate-after = 1h\nescalate-to = nobody\n", "line 4: escalate-to names \"nobody\""},
      {a + "escalate-after = 1h\nescalate-to = b\n" + b + "escalate-after = 1h\nescalate-to = a\n",
       "line 4: escalate-to makes a cycle: a to b to a"},
      {a + "escalate-after = 1h\n", "line 3: escalate-after has no escalate-to"},
      {a + "team = x\n", "line 3: unknown key \"team\""},
      {a + "gather = soon\n", "line 3: gather:"},
      {a + "cokacdir = 1\n", "line 3: the collector \"a\" has two senders"},
      {"[collector a]\nteams = x\n", "line 1: the collector \"a\" has no sender"},
      {"[collector]\ncommand = true\n", "line 1: a collector needs a name"},
  });
  for (const auto& [settings, message] : faults) {
    box.write_in_store("donelog.conf", settings);
    box.run({"run", "t", "--team", "y", "--", "true"});
    const Result refused = box.run({"pickup", "--once", "--", "true"});
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr(message));
    EXPECT_THAT(box.run({"doctor", "--quick"}).out, HasSubstr(message));
  }
  box.write_in_store("donelog.conf", "[collector a]\nteams = y\ncommand = tee -a a\n");
  sh("donelog pickup --once");
  EXPECT_EQ(endings_in("a").size(), faults.size());
}

}  // namespace
}  // namespace donelog::testing
