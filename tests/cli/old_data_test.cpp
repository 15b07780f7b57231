// Damage that nobody has read yet, the salvage of it, and stores that have been copied.

#include <filesystem>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "tests/cli/nats.h"

namespace donelog::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

struct OldDamage : ::testing::Test {
  // The store's first table of records gets a flipped bit in its first block, which has the task `early`.
  OldDamage() {
    box.ok({"finish", "early", "failed", "--reason", "token hunter2"});
    box.ok({"ack", "early"});
    box.shell(R"(seq 9000 | sed 's/.*/{"n":&}/' | donelog import - --type t --stream s)");
    box.ok({"finish", "late", "failed"});
    write_file(box / "checkpoint", box.run({"checkpoint"}).out);
    box.ok({"backup", "backup"});
    box.ok({"redact", "2", "--reason", "a token"});
    box.ok({"stop"});
    const fs::path table = std::ranges::max(
        std::vector<fs::path>(fs::directory_iterator(box.store() + "/db"), {}), {},
        [](const fs::path& file) { return file.extension() == ".sst" ? fs::file_size(file) : 0; });
    std::string bytes = contents_of(table);
    bytes[100] ^= 4;
    write_file(table, bytes);
  }

  Sandbox box;
};

TEST_F(OldDamage, IsFoundUnaskedAndShowsEverywhere) {
  box.ok({"emit", "t", "s"});
  ASSERT_TRUE(eventually(
      [&] { return box.run({"metrics"}).out.find("donelog_store_damaged 1") != std::string::npos; }));
  box.kill_owner();
  EXPECT_THAT(box.run({"inbox"}).err, HasSubstr("A check of old data found that the store is damaged"));
  EXPECT_THAT(box.run({"hook"}).out, HasSubstr("A check of old data found"));
  const Result doctor = box.run({"doctor", "--quick"});
  EXPECT_EQ(doctor.status, 4);
  EXPECT_THAT(doctor.out, HasSubstr("--salvage"));
}

TEST_F(OldDamage, CostsOneBlockAndLeavesItsTasksInTheInbox) {
  const Result salvage = box.run({"restore", "store", "--salvage", "--store", "saved"});
  EXPECT_THAT(salvage.out,
              AllOf(HasSubstr("Gaps: 1 to "), HasSubstr("touch: early, s."), HasSubstr("inbox: early.")))
      << salvage;
  EXPECT_LT(box.ok({"log", "--type", "donelog.lost", "--store", "saved"}).rows().size(), 200U);
  EXPECT_THAT(box.ok({"inbox", "--store", "saved"}).column("task"), ElementsAre("late", "early"));
  EXPECT_THAT(box.run({"why", "early", "--store", "saved"}).out,
              HasSubstr(R"(lost to damage, type "task.failed")"));
  box.ok({"verify", "--store", "saved"});
  EXPECT_EQ(box.run({"verify", "--checkpoint", "checkpoint", "--store", "saved"}).status, 4);
}

TEST_F(OldDamage, IsFilledFromABackupOrAnExportAndWhatWasErasedStaysSo) {
  write_file(box / "export", box.ok({"log", "--store", "backup"}).out);
  box.ok({"stop", "--store", "backup"});
  EXPECT_EQ(box.run({"restore", "store", "--fill", "backup", "--store", "saved"}).status, 2);
  EXPECT_EQ(box.run({"restore", "store", "--salvage", "--fill", "nothing", "--store", "saved"}).status, 1);
  EXPECT_THAT(box.run({"restore", "store", "--salvage", "--fill", "checkpoint", "--store", "saved"}).err,
              HasSubstr("no line that is a record"));
  for (const std::string from : {"backup", "export"}) {
    const std::string saved = "from-" + from;
    const Json restored = box.ok({"restore", "store", "--salvage", "--fill", from, "--store", saved}).row();
    EXPECT_EQ(restored["lost"].number(), 0U);
    EXPECT_GT(restored["filled"].number(), 0U);
    EXPECT_EQ(box.ok({"verify", "--checkpoint", "checkpoint", "--store", saved}).row()["stubs"].number(), 2U);
    EXPECT_THAT(box.ok({"log", "--to", "3", "--store", saved}).out, Not(HasSubstr("hunter2")));
    EXPECT_THAT(box.ok({"inbox", "--store", saved}).column("task"), ElementsAre("late"));
  }
}

TEST(LostRedaction, IsWarnedOfWhenItsRecordIsFilledIn) {
  const Sandbox box;
  box.ok({"emit", "t", "s", "--data", "4711"});
  box.ok({"backup", "backup"});
  box.ok({"redact", "1", "--reason", "a pin"});
  box.ok({"emit", "t", "s"});
  box.shell("donelog log --json | sed '1,2s/.*/torn/' >export");
  EXPECT_THAT(box.run({"restore", "export", "--salvage", "--fill", "backup", "--store", "saved"}).err,
              HasSubstr("Repeat the redactions"));
}

TEST(Copied, DoctorMentionsACopyAndAMoveWhichBothStayUsable) {
  const Sandbox box;
  box.ok({"emit", "t", "s"});
  const std::string log = box.ok({"log"}).out;
  EXPECT_THAT(box.ok({"doctor"}).column("check"), Not(Contains("place")));
  box.ok({"stop"});
  ASSERT_EQ(box.shell("cp -a store copy && mv store moved").status, 0);
  for (const auto& [store, words] :
       {std::pair("copy", "this is a copy"), std::pair("moved", "where it was moved to")}) {
    EXPECT_THAT(box.ok({"doctor", "--store", store}).out,
                AllOf(HasSubstr("written at " + box.store()), HasSubstr(words)));
    EXPECT_EQ(box.ok({"log", "--store", store}).out, log);
    box.ok({"emit", "t", "s", "--store", store});
  }
}

struct CopiedInAFleet : ::testing::Test, TwoHosts {
  // The store of `a`, which sends and owes a wake, is copied to `twin`.
  CopiedInAFleet() {
    connect();
    a.ok({"sender", "a"});
    a.write_in_store("pickup.enabled", "enabled\n");
    b.ok({"finish", "owed", "failed"});
    EXPECT_TRUE(eventually([&] { return standing(a) == "sender"; }));
    settle({&a, &b});
    a.process.reset();
    a.ok({"stop"});
    EXPECT_EQ(twin.shell("cp -a " + shell_word(a.store()) + " store").status, 0);
  }

  static std::string standing(const Host& host) {
    return host.ok({"sender"}).row()["role"]["standing"].string();
  }
  static bool sends(const Host& host) {
    return host.ok({"pickup", "--once", "--", "true"}).out.find("WAKE_SENT") != std::string::npos;
  }

  Host twin{"a", server.url()};
};

TEST_F(CopiedInAFleet, TheCopyOfTheSenderSendsNothingUntilItIsNamed) {
  twin.relay();
  EXPECT_FALSE(sends(twin));
  EXPECT_THAT(twin.run({"hook"}).out, HasSubstr("this store is a copy"));
  twin.ok({"sender", "a"});
  EXPECT_TRUE(sends(twin));
}

TEST_F(CopiedInAFleet, TwoStoresWithOneIdAreToldOfAndNeitherSends) {
  // As in the clone of a whole disk, where nothing shows which is the copy.
  fs::remove(twin.store() + "/donelog.place");
  twin.ok({"finish", "from-twin", "failed"});
  twin.relay();
  a.relay();
  for (const Host* host : {&a, &twin, &b}) {
    ASSERT_TRUE(eventually([&] {
      return host->run({"inbox"}).err.find("two stores of the fleet had the id of a") != std::string::npos;
    })) << host->process->err();
    EXPECT_THAT(host->run({"doctor"}).out, HasSubstr("End the copy's relay"));
    EXPECT_FALSE(sends(*host));
  }
  twin.process.reset();
  a.ok({"sender", "a"});
  ASSERT_TRUE(eventually([&] { return standing(a) == "sender"; }));
  EXPECT_TRUE(sends(a));
}

}  // namespace
}  // namespace donelog::testing
