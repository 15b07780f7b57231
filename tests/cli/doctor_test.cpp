#include <unistd.h>

#include <algorithm>

#include "engine/store/store.h"
#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const std::string kKey = "5ea1edc011ec7012";

// A store whose path needs quotes, with a key, a sender and one ending.
struct Clinic {
  Clinic() {
    write_file(box / "keys.good", "KEY_ANU=" + kKey + "\nKEY_DEV=e8ec070b0de71de7\n");
    write_file(box / "conf.good",
               "[pickup]\ncommand = true\n[key]\nfile = ~/keys\nname = KEY_ANU\nexecutors = KEY_DEV\n");
    // The stand-in for an editor deletes the line that it is opened at, or else puts the good file back.
    write_file(box / "editor", R"(case $1 in +*) sed -i "${1#+}d" "$2" ;; */keys) cp keys.good "$1" ;;
                                  *) cp conf.good "$1" ;; esac)");
    sh(R"(umask 077; mkdir "$S"; cp conf.good "$S/donelog.conf"; cp keys.good keys
          echo enabled >"$S/pickup.enabled"; donelog finish t failed)");
  }

  Result sh(const std::string& script) const {
    Result result = box.shell(script, launch);
    EXPECT_EQ(result.status, 0) << script << '\n' << result;
    return result;
  }
  Result doctor(const std::string& flags = {}) const {
    Result result = box.shell("donelog doctor --json " + flags, launch);
    EXPECT_THAT(result.out + result.err, Not(HasSubstr(kKey)));
    return result;
  }
  static std::vector<Json> faults(const Result& result, const std::string& check) {
    std::vector<Json> rows = result.rows();
    std::erase_if(rows,
                  [&](const Json& row) { return row["ok"].boolean() || row["check"].string() != check; });
    return rows;
  }

  // Finds the fault, runs its command, and sees it go. Returns the status of the run that found it.
  int mend(const std::string& check, const std::string& message, const std::string& flags = {}) const {
    const Result before = doctor(flags);
    const std::vector<Json> found = faults(before, check);
    EXPECT_EQ(found.size(), 1) << before;
    if (found.empty()) return before.status;
    EXPECT_THAT(found[0]["message"].string(), HasSubstr(message));
    EXPECT_THAT(found[0]["hint"].string(), EndsWith(found[0]["command"].string()));
    sh("exec < <(yes); " + found[0]["command"].string());
    Result after;
    const auto is_mended = [&] {
      after = doctor();
      return std::ranges::count(after.column("check"), check) > 0 && faults(after, check).empty();
    };
    EXPECT_TRUE(eventually(is_mended, 30s)) << after;
    return before.status;
  }

  const Sandbox box;
  const std::string store = box / "the fleet's 로그";
  Launch launch{.env = {{"DONELOG_STORE", store}, {"S", store}, {"EDITOR", "sh editor"}}};
};

TEST(Doctor, GivesForEachFaultACommandThatMendsIt) {
  struct Case {
    const char* check;
    const char* breaking;
    const char* message;
    int status = 1;
  };
  const Case cases[] = {
      {"store", R"(donelog stop; rm -r "$S")", "There is no store"},
      {"store", R"(donelog stop; rm "$S/head")", "damaged", 4},
      {"store", R"(donelog stop; rm "$S"/db/*.log)", "damaged", 4},
      {"permissions", R"(donelog stop; chmod 777 "$S")", "Other users"},
      {"permissions", R"(chmod 755 "$S"; chmod 666 "$S/donelog.conf")", "Other users"},
      {"permissions", R"(chmod 400 "$S/head")", "may not read or write"},
      {"settings", R"(sed -i '1a bacth = 3' "$S/donelog.conf")", "bacth"},
      {"settings", R"(sed -i '1a timeout = 0s' "$S/donelog.conf")", "line 2"},
      {"settings", R"(printf '[subscribe]\nbackoff = soon\n' >>"$S/donelog.conf")", "line 8"},
      {"key", R"(sed -i 's,~/keys,~/kyes,' "$S/donelog.conf")", "there is no"},
      {"key", "sed -i 1d keys", "does not set KEY_ANU"},
      {"key", "echo KEY_DEV=5ea1edc011ec7012 >>keys", "an executor's"},
      {"key", "chmod 644 keys", "open to every user"},
      {"key", R"(sed -i s/KEY_DEV/KEY_DVE/ "$S/donelog.conf")", "not masked"},
      {"key", R"(printf '[pickup]\ncokacdir = 7\n' >"$S/donelog.conf")", "no [key] section"},
      {"sender", R"(sed -i 2d "$S/donelog.conf")", "names no program"},
      {"sender", R"(sed -i s/true/ture/ "$S/donelog.conf")", "not found"},
      {"sender", R"(sed -i "s,true,$HOME/editor," "$S/donelog.conf")", "cannot be run"},
      {"sending", R"(echo yes >"$S/pickup.enabled")", "first line"},
      {"sending", R"(sed -i '1a enable-file = ~/new/on' "$S/donelog.conf")", "new/on"},
      {"sending", "donelog pickup --enable-file other >log 2>&1 & until grep -q NOOP log; do sleep .01; done",
       "other"},
      {"runner", "true", "No runner has ever run"},
      {"unrecorded", R"(donelog stop; echo '{' >"$S/unrecorded/a"; donelog inbox)",
       "refused 1 saved request"},
      {"parked", "! donelog pickup --once --retries 0 -- false", "status 1"},
      {"parked", R"(donelog subscribe "it's" --once --max 1 --retries 0 -- sh -c 'echo no luck >&2; false')",
       "no luck"},
      {"uncertain", "! donelog pickup --once -- sh -c 'kill -9 $$'", "1 ending"},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.breaking);
    const Clinic clinic;
    clinic.sh(c.breaking);
    EXPECT_EQ(clinic.mend(c.check, c.message), c.status);
  }
}

TEST(Doctor, PassesASoundSetUpAndChangesNothing) {
  const Clinic clinic;
  const Process runner = clinic.box.start({"pickup"}, clinic.launch);
  ASSERT_TRUE(eventually([&] { return runner.out().find("WAKE_SENT") != std::string::npos; }));
  const std::string log = clinic.sh("donelog log").out;
  const Result result = clinic.doctor();
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.column("check"),
              ElementsAre("permissions", "space", "store", "settings", "key", "sender", "sending", "runner",
                          "unit", "unrecorded", "clock", "parked", "uncertain", "open"));
  EXPECT_THAT(result.column("ok"), Each("true"));
  EXPECT_EQ(clinic.sh("donelog log").out, log);

  clinic.sh("donelog backup copy && donelog doctor --store copy | grep 'is a backup'");
  EXPECT_EQ(clinic.doctor("--store absent").status, 1);
  clinic.sh("test ! -e absent");
}

TEST(Doctor, SalvagesAnEndingThatADamagedStoreCouldNotTake) {
  const Clinic clinic;
  clinic.sh(R"(donelog stop; rm "$S/head"; ! donelog finish late failed)");
  EXPECT_EQ(Clinic::faults(clinic.doctor(), "unrecorded").size(), 1);
  clinic.mend("store", "head is missing");
  EXPECT_THAT(Clinic::faults(clinic.doctor(), "unrecorded"), IsEmpty());
  EXPECT_THAT(clinic.sh("donelog inbox --json").column("task"), ElementsAre("t", "late"));
  clinic.sh(R"(test -d "$S".damaged-*/db)");
}

TEST(Doctor, ExplainsAnOwnerThatHangsOrCannotStart) {
  const Clinic clinic;
  clinic.sh(fmt::format("kill -STOP {}", clinic.box.owner(clinic.store).value()));
  clinic.mend("store", "has not answered", "--patience 100ms");

  const std::string alone =
      "mkdir -p bin && cp -n " + shell_word(binary("donelog")) + " bin && bin/donelog doctor --json";
  clinic.sh("donelog stop");
  const std::vector<Json> found = Clinic::faults(clinic.box.shell(alone, clinic.launch), "store");
  ASSERT_EQ(found.size(), 1);
  clinic.sh("mkdir build && ln -s " + shell_word(binary("")) + " build/bin && " +
            found[0]["command"].string());
  EXPECT_THAT(Clinic::faults(clinic.box.shell(alone, clinic.launch), "store"), IsEmpty());
}

TEST(Doctor, StartsNoOwnerInAnotherUsersStore) {
  if (geteuid() != 0) GTEST_SKIP() << "Only root can give a store away.";
  const Clinic clinic;
  clinic.sh(R"(donelog stop; chown 65534 "$S/head")");
  clinic.mend("permissions", "belongs to user 65534");
  clinic.sh(R"(donelog stop; chown -R 65534 "$S")");
  EXPECT_THAT(clinic.doctor().column("command"), ElementsAre(HasSubstr("sudo -u '#65534' donelog doctor")));
  EXPECT_FALSE(clinic.box.owner(clinic.store));
}

using DoctorOnASmallDisk = LifecycleTest;

TEST_F(DoctorOnASmallDisk, NamesWhatFillsItAndSeesItFreed) {
  if (!can_unshare()) GTEST_SKIP() << "This machine has no user namespaces.";
  write_file(box / "script", R"sh(
    mkdir disk && mount -t tmpfs -o size=16m none disk && export DONELOG_STORE=$PWD/disk/store || exit
    findings() { donelog doctor --json | jq -r 'select((.ok | not) and (.check | test("sp|st|unr"))) | .'"$1"; }
    { donelog finish a done; donelog stop; cat /dev/zero >disk/filler; donelog finish b done; } >&2
    findings check
    findings command | head -n 1 | sh | grep -o filler
    rm disk/filler && mount --options-mode ignore -o remount,size=300m disk && donelog wait b >&2 || exit
    while [[ $(findings check) ]]; do sleep .05; done
    donelog stop >&2)sh");
  const Result result = box.shell("unshare -Urm bash script");
  EXPECT_EQ(result.out, "space\nstore\nunrecorded\nfiller\n") << result;
}

TEST(Doctor, SetsUpTheUnitAndLingeringOfAStandInForSystemd) {
  Clinic clinic;
  clinic.sh("mkdir -p run/systemd bin; for name in systemctl loginctl; do ln -s " +
            shell_word(source_path("tests/support/systemd-stand-in")) + " bin/$name; done");
  clinic.launch.env["PATH"] = fmt::format("{}:{}:/usr/bin:/bin", clinic.box / "bin", binary(""));
  clinic.launch.env["XDG_RUNTIME_DIR"] = clinic.box / "run";
  clinic.mend("linger", "log out");
  EXPECT_THAT(clinic.doctor().column("message"), Contains(HasSubstr("has no unit")));

  clinic.sh("touch run/systemd/installed");
  const std::vector<Json> other = Clinic::faults(clinic.doctor(), "unit");
  EXPECT_THAT(other.at(0)["message"].string(), HasSubstr("another store"));
  clinic.sh(other.at(0)["command"].string());
  EXPECT_EQ(Clinic::faults(clinic.doctor(), "runner").at(0)["command"].string(),
            "systemctl --user enable --now donelog-pickup.service");

  // The stand-in runs nothing, so the test does.
  const Process runner = clinic.box.start({"pickup"}, clinic.launch);
  clinic.mend("unit", "is not enabled");
  clinic.sh("mv run/systemd/donelog-pickup{.service,-once.timer}");
  EXPECT_THAT(clinic.doctor().column("message"),
              Contains("donelog-pickup-once.timer is enabled and active."));
}

TEST(NewerEvent, MakesDoctorAdviseAnUpgradeAndNoSalvage) {
  const Sandbox box;
  box.ok({"finish", "t", "done"});
  const std::string source = box.ok({"log", "--last", "1"}).row()["event"]["source"].string();
  box.ok({"stop"});
  {
    const SystemClock clock;
    Store store(box.store(), clock);
    const Event event(Draft{.id = "newer.1",
                            .source = source,
                            .type = "task.acked",
                            .subject = "t",
                            .data = {R"({"pickup":"snoozed"})"}});
    store.log().append({&event, 1}, {});
  }
  const Result result = box.run({"doctor"});
  EXPECT_THAT(result.out, HasSubstr("A newer donelog wrote it"));
  EXPECT_THAT(result.out, Not(HasSubstr("--salvage")));
}

}  // namespace
}  // namespace donelog::testing
