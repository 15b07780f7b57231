#include <gmock/gmock.h>

#include "cli/protocol/local_connection.h"
#include "cli/protocol/task_routes.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct AuditCommand : ::testing::Test {
  // With a callback context, so that it is no exception in itself.
  void end(const std::string& task, const Words& how = {"done"}) const {
    ask(connection, kStartRoute, {.task = task, .schedule_id = "s"});
    Words words{"finish", task};
    words.insert(words.end(), how.begin(), how.end());
    box.ok(words);
  }
  // `sender` is a script that stands in for one.
  void pickup(const std::string& sender, const std::string& remind = "1h") const {
    box.write_in_store("pickup.enabled", "enabled\n");
    box.run({"pickup", "--once", "--remind", remind, "--", "sh", "-c", sender});
  }
  // As the file bridge would report it.
  void read_file(const std::string& task, const std::string& suffix, FileKind kind) const {
    ask(connection, kIngestRoute,
        {{{.task = task,
           .name = task + suffix,
           .sha256 = std::string(64, 'a'),
           .time = SystemClock().now() - 1h,
           .kind = kind,
           .adopt = true,
           .callback_context = CallbackContext::kFallback}}});
  }

  // Each as "KIND TASK open" or "… closed". It checks the exit status against them.
  Words exceptions(Words flags = {}) const {
    flags.insert(flags.begin(), {"audit", "--json"});
    const Result result = box.run(flags);
    Words found;
    std::uint64_t open = 0;
    for (const Json& one : result.row()["exceptions"].items()) {
      found.push_back(one["kind"].string() + ' ' + one["task"].string() +
                      (one["open"].boolean() ? " open" : " closed"));
      if (one["open"].boolean()) ++open;
    }
    EXPECT_EQ(result.row()["open"].number(), open);
    EXPECT_EQ(result.status, open > 0 ? 1 : 0) << result;
    return found;
  }

  Sandbox box;
  mutable LocalConnection connection{box.store(), IfMissing::kCreate};

  void SetUp() override { box.ok({"emit", "note", "notes"}); }
};

TEST_F(AuditCommand, AnEndingThatWasWokenOnceAndAcknowledgedIsNoException) {
  end("t");
  end("quiet", {"done", "--no-wake"});
  pickup("true");
  EXPECT_THAT(exceptions(), ElementsAre("unacknowledged t open"));
  box.ok({"ack", "t"});
  EXPECT_THAT(exceptions(), IsEmpty());
  const Result report = box.run({"audit"});
  EXPECT_THAT(report.out, HasSubstr("Endings  2: 2 done\nWakes    1: 1 sent\n"));
  EXPECT_THAT(report.out, ContainsRegex("To acknowledgement +1 .* t@4\n"));
  EXPECT_THAT(report.out, HasSubstr("No exception is open."));
}

TEST_F(AuditCommand, AnAcknowledgementClosesEachKindOfException) {
  struct Case {
    std::function<void()> arrange;
    Words before;
    Words after;
  };
  const Case cases[] = {
      {[&] { box.ok({"finish", "t", "blocked"}), pickup("true"); },
       {"unacknowledged t open", "unresolved_context t open"},
       {"unresolved_context t closed"}},
      {[&] { end("t"), pickup("false"); },
       {"never_woken t open", "unacknowledged t open"},
       {"never_woken t closed"}},
      {[&] { end("t", {"failed", "--no-wake"}); }, {"unacknowledged t open"}, {}},
      {[&] { end("t"), pickup("true"), box.ok({"wake", "t"}), pickup("true"); },
       {"woken_again t open", "unacknowledged t open"},
       {"woken_again t closed"}},
      {[&] { end("t"), pickup("true"), pickup("true", "1ms"); },
       {"woken_again t open", "unacknowledged t open"},
       {"woken_again t closed"}},
      {[&] { end("t"), pickup("kill -9 $$"); },
       {"uncertain t open", "unacknowledged t open"},
       {"uncertain t closed"}},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(&c - cases);
    const Words window{"--since", format_time(SystemClock().now())};
    c.arrange();
    EXPECT_EQ(exceptions(window), c.before);
    box.ok({"ack", "t"});
    EXPECT_EQ(exceptions(window), c.after);
  }
  const std::string report = box.run({"audit"}).out;
  EXPECT_THAT(report, HasSubstr("closed    2 wakes: requeued by hand\n"));
  EXPECT_THAT(report, HasSubstr("closed    2 wakes: reminder\n"));
}

TEST_F(AuditCommand, NamesQuarantinedFilesAndDoubleHandlingInAdoptedHistory) {
  read_file("bad", ".result.json", FileKind::kUntrusted);
  read_file("old", ".done", FileKind::kEnding);
  read_file("once", ".done.clear", FileKind::kHandled);
  for (const char* suffix : {".done.clear", ".done.clear2", ".done.clear3", ".done.clear3"})
    read_file("thrice", suffix, FileKind::kHandled);
  EXPECT_THAT(exceptions(), ElementsAre("unacknowledged old open", "quarantined bad open",
                                        "double_handling thrice closed", "double_handling thrice closed"));
  const std::string report = box.run({"audit"}).out;
  for (const char* file : {"bad.result.json", "thrice.done.clear2", "thrice.done.clear3"})
    EXPECT_THAT(report, HasSubstr(file));
  box.ok({"ack", "bad", "old"});
  EXPECT_THAT(exceptions(), ElementsAre("quarantined bad closed", "double_handling thrice closed",
                                        "double_handling thrice closed"));
}

TEST_F(AuditCommand, CapsEachListForPeopleAndListsAllAsJson) {
  Ingest ingest;
  for (int i = 0; i < 2000; ++i) {
    const std::string task = "t" + std::to_string(i);
    ingest.files.push_back({.task = task, .name = task + ".done", .sha256 = std::string(64, 'a')});
  }
  ask(connection, kIngestRoute, ingest);
  EXPECT_EQ(box.run({"audit", "--json"}).row()["exceptions"].items().size(), 6000U);
  const Result report = box.run({"audit"});
  EXPECT_EQ(report.status, 1);
  EXPECT_THAT(report.out, HasSubstr("  … and 1990 more\n"));
  EXPECT_THAT(report.out, HasSubstr("4000 exceptions are open."));
  EXPECT_LT(std::ranges::count(report.out, '\n'), 70);
}

TEST_F(AuditCommand, RefusesABackwardWindowAndSaysWhenOneIsEmpty) {
  const Result backward = box.run({"audit", "--since", "1h", "--until", "2h", "--json"});
  EXPECT_EQ(backward.status, 2) << backward;
  EXPECT_EQ(backward.out, "");
  EXPECT_EQ(box.run({"audit", "--until", "2h"}).out, "No records fall in this window.\n");
  EXPECT_EQ(box.ok({"audit", "--until", "2h"}).row()["first"].text, "null");
}

TEST_F(AuditCommand, StatusAndInboxAnswerAsOfAPositionOrATime) {
  end("t", {"failed", "--reason", "QC"});
  const std::string live = box.ok({"status"}).out;
  const Json last = box.records().back();
  box.ok({"ack", "t"});
  end("t");
  end("later");
  for (const std::string& moment : {last["position"].text, last["recorded"].string()}) {
    EXPECT_EQ(box.ok({"status", "--as-of", moment}).out, live);
    EXPECT_EQ(box.ok({"status", "t", "--as-of", moment}).out, live);
    EXPECT_EQ(box.ok({"inbox", "--as-of", moment}).out, live);
    EXPECT_EQ(
        connection.call(Purpose::kRead, {.method = "GET", .target = "/v1/tasks/t?as_of=" + moment}) + '\n',
        live);
    EXPECT_EQ(box.run({"status", "later", "--as-of", moment}).status, 1);
  }
  EXPECT_THAT(box.ok({"status", "--as-of", "2"}).column("state"), ElementsAre("running"));
  EXPECT_EQ(box.ok({"status", "--as-of", "2h"}).out, "");
  for (const char* bad : {"999", "99999999999999999999999", "soon", ""}) {
    EXPECT_EQ(box.run({"status", "--as-of", bad}).status, 2) << bad;
    const http::Request request{.method = "GET", .target = std::string("/v1/tasks?as_of=") + bad};
    EXPECT_EQ(code_of([&] { connection.call(Purpose::kRead, request); }), Code::kInvalid) << bad;
  }
}

}  // namespace
}  // namespace donelog::testing
