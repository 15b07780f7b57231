#include <filesystem>
#include <random>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/protocol/local_connection.h"
#include "cli/protocol/proof_routes.h"
#include "engine/base/text.h"
#include "engine/client/remote_log.h"
#include "engine/json/codec.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::StartsWith;

void grow_to(Connection& connection, std::uint64_t size) {
  RemoteLog log(connection);
  for (std::uint64_t head = number(log.head()); head < size;) {
    std::vector<Event> events;
    while (head < size && events.size() < 5000) {
      events.emplace_back(
          Draft{.id = std::to_string(++head), .source = "test", .type = "t", .data = {R"("값")"}});
    }
    log.append(events, {});
  }
}

// Claims for Go's packages, which judge them all in one run.
class GoAudit {
 public:
  void checkpoint_at(std::uint64_t size) {
    grow_to(connection_, size);
    CheckpointReply reply = ask(connection_, kCheckpointRoute);
    add(json::encode(reply), true);
    reply.checkpoint.insert(reply.origin.size() + 1, "1");
    add(json::encode(reply), false);
  }

  void prove(const ProofQuery& query) {
    ProofReply reply = ask(connection_, kProofRoute, query);
    add(json::encode(reply), true);
    if (reply.proof.empty()) return;
    const std::uint64_t subject = query.position.value_or(query.since.value_or(0));
    char& digit = reply.proof[subject % reply.proof.size()][reply.size % 40];
    digit = digit == 'A' ? 'B' : 'A';
    add(json::encode(reply), false);
  }

  void add(std::string_view claim, bool is_sound) {
    claims_.emplace_back(trim(claim));
    is_sound_.push_back(is_sound);
  }

  void judge() const {
    const std::string program = binary("../tests/go_verifier");
    ASSERT_TRUE(fs::exists(program)) << "Go is missing. tools/test installs it.";
    write_file(box / "export", box.ok({"log"}).out);
    const std::string key(trim(box.run({"checkpoint", "--key"}).out));
    const Result result = box.spawn({program, key, box / "export"}, {.input = join(claims_, "\n")}).wait();
    ASSERT_EQ(result.status, 0) << result.err;
    const auto verdicts = split(trim(result.out), '\n');
    ASSERT_EQ(verdicts.size(), claims_.size());
    for (std::size_t i = 0; i < claims_.size(); ++i)
      ASSERT_EQ(verdicts[i] == "ok", is_sound_[i]) << claims_[i] << "\n" << verdicts[i];
  }

  const Sandbox box;

 private:
  LocalConnection connection_{box.store(), IfMissing::kCreate};
  Words claims_;
  std::vector<bool> is_sound_;
};

TEST(GoVerifier, AcceptsEveryProofUpTo64AndNoAlteredOne) {
  GoAudit audit;
  audit.box.ok({"emit", "t", "s"});
  for (std::uint64_t size = 1; size <= 64; ++size) audit.checkpoint_at(size);
  for (std::uint64_t size = 1; size <= 64; ++size) {
    for (std::uint64_t subject = 1; subject <= size; ++subject) {
      audit.prove({.position = subject, .size = size});
      audit.prove({.since = subject, .size = size});
    }
  }
  audit.add(audit.box.ok({"checkpoint"}).out, true);
  audit.add(audit.box.ok({"prove", "7"}).out, true);
  audit.add(audit.box.ok({"prove", "--since", "7", "--size", "33"}).out, true);
  audit.judge();
}

TEST(GoVerifier, AcceptsSampledProofsInALargeLog) {
  std::mt19937_64 random(seed_or(6962));
  GoAudit audit;
  audit.box.ok({"emit", "t", "s"});
  std::set<std::uint64_t> sizes = {1, 65, 16'383, 16'384, 16'385, 32'768, 50'000};
  while (sizes.size() < 24) sizes.insert(1 + random() % 50'000);
  for (const std::uint64_t size : sizes) audit.checkpoint_at(size);
  for (const std::uint64_t size : sizes) {
    for (auto since = sizes.begin(); since != sizes.upper_bound(size); ++since) {
      audit.prove({.since = *since, .size = size});
      audit.prove({.position = *since, .size = size});
      audit.prove({.position = 1 + random() % size, .size = size});
    }
  }
  audit.judge();
}

// A store of five records, and the files `kept`, `key` and `export` that an auditor took from it.
struct Audited : Sandbox {
  Audited() {
    for (int i = 1; i <= 5; ++i) ok({"emit", "t", "s", "--data", fmt::format(R"("secret-{}")", i)});
    write_file(*this / "kept", run({"checkpoint"}).out);
    write_file(*this / "key", run({"checkpoint", "--key"}).out);
    write_file(*this / "export", ok({"log"}).out);
  }

  Result verify_piped(const std::string& source) const {
    return shell(fmt::format(
        "({}) > piped; cat piped | donelog verify --json --export - --checkpoint kept --key key", source));
  }
};

void expect_damage(const Result& result, const std::string& message) {
  EXPECT_EQ(result.status, 4) << result;
  EXPECT_THAT(result.out, StartsWith(R"({"ok":false,)"));
  EXPECT_THAT(json_lines(result.err).at(0)["message"].string(), HasSubstr(message));
}

TEST(VerifyExport, NeedsNoStoreAndTakesFilesAsTheyAreSaved) {
  const Audited box;
  box.ok({"emit", "t", "s"});
  const Result saving = box.shell(R"sh(set -e
    saved() { printf '\357\273\277'; sed 's/$/\r/' "$@"; printf '\r\n\r\n'; }
    donelog log --json > export; sed G export | saved > export.dos; saved kept > kept.dos; saved key > key.dos
    tr '\n' '\r' < export > export.mac
    for file in export kept key; do printf %s "$(cat $file)" > $file.bare; done
    donelog checkpoint --key --json > key.json; donelog stop)sh");
  ASSERT_EQ(saving.status, 0) << saving;
  fs::remove_all(box.store());
  const Words inputs[] = {{"export", "kept", std::string(trim(contents_of(box / "key")))},
                          {"export", "kept", "key.json"},
                          {"export.mac", "kept", "key"},
                          {"export.dos", "kept.dos", "key.dos"},
                          {"export.bare", "kept.bare", "key.bare"}};
  for (const Words& in : inputs) {
    EXPECT_EQ(box.ok({"verify", "--export", in[0], "--checkpoint", in[1], "--key", in[2]},
                     {.env = {{"HOME", std::nullopt}, {"DONELOG_STORE", std::nullopt}}})
                  .row()
                  .text,
              R"({"ok":true,"size":6,"stubs":0,"checkpoint":{"size":5,"uncovered":1,"redacted_since":0},)"
              R"("archived":null,"archive_missing":null})");
  }
}

TEST(VerifyExport, ExitsFourAndNamesTheFault) {
  const Audited box;
  const std::pair<std::string, std::string> cases[] = {
      {"sed s/secret-3/secret-9/ export", "first 5 records do not give the checkpoint's root"},
      {"sed 3d export", "record 3 is missing"},
      {"sed '2{h;d};3G' export", "record 2 is missing or out of order"},
      {"sed 2p export", "record 3 is missing or out of order"},
      {"head -n 4 export", "record 5 is missing"},
      {"head -c -9 export", "record 5 cannot be read"},
      {"true", "record 1 is missing"},
      {"cat export; sed -n '5{s/:5,/:6,/;s/},\"salt/,},\"salt/;p}' export", "record 6 is not JSON"},
      {"sed -i 2s/5/4/ kept; head -n 4 export", "signature is bad"},
  };
  for (const auto& [source, message] : cases) {
    SCOPED_TRACE(source);
    expect_damage(box.verify_piped(source), message);
  }
}

TEST(VerifyExport, ExitsFourForOneChangedByte) {
  const Audited box;
  const std::string whole = contents_of(box / "export");
  for (std::size_t at = 0; at < whole.size(); at += 29) {
    std::string changed = whole;
    changed[at] ^= 1;
    const Result result =
        box.run({"verify", "--export", "-", "--checkpoint", "kept", "--key", "key"}, {.input = changed});
    EXPECT_EQ(result.status, 4) << changed << result;
  }
}

TEST(Verify, TakesAStubOnlyIfARedactionVouchesForIt) {
  const Audited box;
  box.ok({"redact", "2", "--reason", "a secret"});
  const std::string expected =
      R"({"ok":true,"size":6,"stubs":1,"checkpoint":{"size":5,"uncovered":1,"redacted_since":1},)"
      R"("archived":null,"archive_missing":null})";
  EXPECT_EQ(box.verify_piped("donelog log --json").row().text, expected);
  EXPECT_EQ(box.ok({"verify", "--checkpoint", "kept"}).row().text, expected);
  EXPECT_THAT(box.run({"verify", "--checkpoint", "kept"}).out,
              HasSubstr("1 record redacted or archived since"));
  for (const char* edit : {"6d", R"(2s/"type":"t"/"type":"u"/)"}) {
    expect_damage(box.verify_piped(fmt::format("donelog log --json | sed '{}'", edit)),
                  "record 2 is a stub that no redaction event vouches for");
  }
}

TEST(Verify, FindsAStoreRolledBackOrRewrittenWithItsOwnKey) {
  const Audited box;
  ASSERT_EQ(box.shell(R"(donelog stop && cp -a "$DONELOG_STORE" old)").status, 0);
  box.ok({"emit", "t", "true"});
  write_file(box / "later", box.ok({"checkpoint"}).out);
  const auto verify_old = [&](const std::string& checkpoint) {
    return box.run({"verify", "--json", "--store", box / "old", "--checkpoint", checkpoint});
  };
  EXPECT_EQ(box.ok({"verify", "--checkpoint", "later"}).row()["size"].number(), 6);
  expect_damage(verify_old("later"), "record 6 is missing");
  box.ok({"emit", "t", "forged", "--store", box / "old"});
  expect_damage(verify_old("later"), "first 6 records do not give the checkpoint's root");
  EXPECT_EQ(verify_old("kept").status, 0);
}

TEST(Checkpoint, KeepsOnePrivateKeyAndTellsOfItsLoss) {
  const Audited box;
  const std::string path = box.store() + "/signing.key";
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  box.kill_owner();
  EXPECT_EQ(box.run({"checkpoint"}).out, contents_of(box / "kept"));

  fs::remove(path);
  EXPECT_EQ(box.run({"checkpoint"}).status, 4);
  expect_damage(box.run({"verify", "--json"}), "signing.key is missing");
  fs::remove(box.store() + "/signing.pub");
  expect_damage(box.run({"verify", "--json", "--checkpoint", "kept"}), "no signing key");
  EXPECT_NE(box.ok({"checkpoint"}).row()["key"].string(), trim(contents_of(box / "key")));
  expect_damage(box.run({"verify", "--json", "--checkpoint", "kept"}), "the checkpoint is signed by");
  box.ok({"verify", "--checkpoint", "kept", "--key", "key"});
}

TEST(Checkpoint, ComesFromABackupsKeyButMakesNoneThere) {
  const Sandbox box;
  box.ok({"emit", "t", "s"});
  box.ok({"backup", box / "keyless"});
  EXPECT_EQ(box.run({"checkpoint", "--store", box / "keyless"}).status, 1);
  EXPECT_FALSE(fs::exists(box / "keyless/signing.key"));
  const std::string checkpoint = box.ok({"checkpoint"}).out;
  box.ok({"backup", box / "keyed"});
  EXPECT_EQ(box.ok({"checkpoint", "--store", box / "keyed"}).out, checkpoint);
}

TEST(Proofs, RefuseWhatCannotBeShown) {
  const Audited box;
  const std::pair<std::string, int> cases[] = {
      {"prove", 2},
      {"prove 0", 2},
      {"prove x", 2},
      {"prove 1 --since 1", 2},
      {"prove 4 --size 3", 2},
      {"prove 6", 1},
      {"prove --since 6", 1},
      {"prove 1 --size 6", 1},
      {"prove --since 0", 0},
      {"checkpoint --store none", 1},
      {"verify --store none", 1},
      {"verify --key key", 2},
      {"verify --checkpoint none", 2},
      {"verify --checkpoint kept --key ''", 2},
      {"verify --checkpoint kept --key a+b+c", 2},
      {"verify --export export --checkpoint kept", 2},
      {"verify --export none --checkpoint kept --key key", 2},
      {"verify --export - --checkpoint - --key key", 2},
      {"verify --export export --checkpoint kept --key $DONELOG_STORE/signing.key", 2},
  };
  for (const auto& [line, status] : cases) {
    const Result result = box.shell("donelog " + line);
    EXPECT_EQ(result.status, status) << line << "\n" << result;
  }
}

}  // namespace
}  // namespace donelog::testing
