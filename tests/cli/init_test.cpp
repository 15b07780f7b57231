#include <gmock/gmock.h>

#include "tests/cli/agents.h"

namespace donelog::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

struct Init : AgentTest {
  // The name, mode and content of each file that is not the owner's or the runner's.
  std::string files() const {
    return sh(
        R"(find .claude .codex .config dotfiles store/{donelog.conf,notify.url,pickup.enabled} \( -type f -o -type l \) \
                   -printf '%p %m %l\n' -exec cat {} \; 2>/dev/null || true)");
  }
};

TEST_F(Init, FromAnEmptyHomeEachThingThatNeedsAPersonGivesOneNotice) {
  const std::string url = fmt::format("json://{}/secret-topic", serve());
  const Result set_up =
      box.run({"init", "--notify", "-", "--claude", "--codex"}, {.input = "\xEF\xBB\xBF" + url + "\r\n\r\n"});
  ASSERT_EQ(set_up.status, 0) << set_up;
  EXPECT_EQ(box.run({"doctor"}).status, 0) << box.run({"doctor"});
  const auto told = [](int notices) {
    return until(fmt::format("test $(wc -l <notices) = {} && donelog inbox | grep -q ' sent '", notices));
  };

  converse("prompt\ntool\nturn Fixed it, at " + url + "\n" + told(2) + "prompt\nask\n" + told(3) +
           "tool\nbackground\nlimit\n" + told(4) + "prompt\nclose prompt_input_exit");
  converse("prompt\nask\n" + told(5) + "tool\ndie", "codex 0199a213-81c0-7800-8aa1-bbab2a035a53");
  ASSERT_TRUE(eventually([&] { return notices().size() == 6; }));
  converse("prompt\ntool\nclose", "codex quiet");

  // A headless agent closes at once, and here the service is down too.
  write_file(box / "down", "");
  converse("prompt\nturn All green.\nclose", "claude late");
  ASSERT_TRUE(eventually([&] { return count("task.wake_failed") > 0; }));
  sh("rm down");
  ASSERT_TRUE(opens(0, "login-late"));
  EXPECT_THAT(titles(), ElementsAre("donelog is set up", "login-c0ffee finished its turn",
                                    "login-c0ffee waits for an answer", "login-c0ffee met an API error",
                                    "login-2a035a53 waits for an answer", "login-2a035a53 died",
                                    "login-late finished its turn"));
  EXPECT_THAT(notices().at(1)["message"].string(),
              HasSubstr("“Fixed it, at [masked]”\nin " + box / "login" + ", after "));
  EXPECT_THAT(notices().at(3)["message"].string(), HasSubstr("rate_limit: 429, resets at 5pm"));
  EXPECT_THAT(notices().at(4)["message"].string(), HasSubstr("make deploy"));
  EXPECT_THAT(box.ok({"inbox"}).column("task"), ElementsAre("login-2a035a53"));
  EXPECT_EQ(contents_of(box / "context"), "");

  EXPECT_THAT(set_up.out + set_up.err + sh("donelog log --json; donelog doctor"),
              Not(HasSubstr("secret-topic")));
  EXPECT_EQ(
      sh("donelog backup copy >/dev/null; grep -rl secret-topic store copy; stat -c %a store/notify.url"),
      "store/notify.url\n600\n");
  sh("donelog verify; donelog ack login-2a035a53; donelog audit");
}

TEST_F(Init, KeepsSettingsAsPeopleKeepThemAndChangesNothingTwice) {
  sh("mkdir .claude .codex dotfiles; ln -s ../dotfiles/claude.json .claude/settings.json");
  write_file(
      box / "dotfiles/claude.json",
      "\xEF\xBB\xBF{\r\n\t\"n\": 1e3, \"big\": 123456789012345678901234567890, \"a b\": \"\\u00e9 é\",\r\n"
      "\t\"hooks\": {\r\n\t\t\"Stop\": [ {\"hooks\": [{\"type\": \"command\", \"command\": \"true\"}]} ],\r\n"
      "\t\t\"SessionEnd\": []\r\n\t}\r\n}");
  write_file(box / ".codex/config.toml", "# mine\r\nnotify = [\"ping\"] # keep\r\n");
  box.write_in_store("donelog.conf", "# mine\r\n[run]\r\nidle = 1h");
  sh("chmod 664 dotfiles/claude.json");
  const std::string before = files();
  const Words all{"init", "--claude", "--codex", "--notify", "json://" + serve()};

  Words dry = all;
  dry.emplace_back("--dry-run");
  const Words planned = box.ok(dry).column("change");
  EXPECT_EQ(files(), before);
  EXPECT_FALSE(box.owner());
  EXPECT_EQ(box.ok(all).column("change"), planned);
  const std::string after = files();
  EXPECT_THAT(after, AllOf(HasSubstr("../dotfiles/claude.json"), HasSubstr("dotfiles/claude.json 664")));
  EXPECT_EQ(
      sh(R"(jq -c '[.hooks.Stop[].hooks[].command[-5:]]' .claude/settings.json; grep -vc $'\r$' dotfiles/claude.json)"),
      "[\"true\",\"store\"]\n1\n");

  EXPECT_EQ(box.ok(all).out, "");
  EXPECT_EQ(files(), after);
  EXPECT_EQ(notices().size(), 1U);
  box.ok({"init", "--undo"});
  EXPECT_EQ(files(), before);
  EXPECT_THAT(box.run({"doctor"}).out, HasSubstr("No runner is alive"));
}

TEST_F(Init, UndoesOnlyItsOwnAndTakesNoOtherStoresHooks) {
  box.write_in_store("pickup.enabled", "off for maintenance\n");
  box.ok({"init", "--claude", "--notify", "json://" + serve()});
  const std::string mine = "[collector me]\nteams = dev1\nnotify = @notify.url\n";
  box.write_in_store("donelog.conf", contents_of(box.store() + "/donelog.conf") + mine);
  const Result second = box.run({"init", "--claude", "--store", "second"});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("hooks are for the store " + box.store()));

  box.ok({"init", "--undo"});
  EXPECT_EQ(sh("cd store; cat donelog.conf pickup.enabled; test -e notify.url"),
            "[pickup]\n" + mine + "off for maintenance\n");
  sh("donelog init --claude --store second; donelog stop --store second; rm -r second; donelog init --undo "
     "--store second");
  EXPECT_THAT(contents_of(box / ".claude/settings.json"), Not(HasSubstr("observe")));
}

TEST_F(Init, NamesSettingsThatItCannotParseAndGoesOn) {
  sh("mkdir .claude");
  for (const std::string text : {"{ // mine\n}", "[]", R"({"hooks": []})", R"({"hooks": {"Stop": {}}})"}) {
    write_file(box / ".claude/settings.json", text);
    const Result result = box.run({"init", "--claude", "--codex"});
    EXPECT_EQ(result.status, 1) << text;
    EXPECT_THAT(result.err, HasSubstr(".claude/settings.json is left as it is"));
    EXPECT_EQ(contents_of(box / ".claude/settings.json"), text);
    EXPECT_THAT(contents_of(box / ".codex/hooks.json"), HasSubstr(" observe "));
  }
}

TEST_F(Init, RefusesABadUrlWithoutShowingItOrChangingAnything) {
  for (const char* url : {"nosuch://hidden", "hidden", "json://127.0.0.1/hidden, json://127.0.0.1/2"}) {
    const Result result = box.run({"init", "--claude", "--notify", url});
    EXPECT_EQ(result.status, 2) << result;
    EXPECT_THAT(result.out + result.err, Not(HasSubstr("hidden")));
  }
  EXPECT_THAT(box.run({"init", "--notify", "json://127.0.0.1"}, {.env = {{"PATH", "/nowhere"}}}).err,
              HasSubstr("apt install apprise"));
  EXPECT_THAT(box.run({"init", "json://127.0.0.1/hidden"}).err,
              AllOf(HasSubstr("did not expect"), Not(HasSubstr("hidden"))));
  EXPECT_EQ(sh("ls -A"), "login\n");
}

TEST_F(Init, SendsABacklogOnlyIfAsked) {
  sh("donelog finish old failed");
  const std::string url = "json://" + serve();
  const Result result = box.run({"init", "--notify", url});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("--backlog"));
  EXPECT_EQ(box.run({"init"}).status, 1);
  sh("test ! -e store/pickup.enabled");
  box.ok({"init", "--backlog"});
  ASSERT_TRUE(eventually([&] { return notices().size() == 2; }));
  EXPECT_EQ(titles().at(1), "old failed");
}

TEST_F(Init, GivesTheInboxToOneProjectWhoseTurnsWakeNobody) {
  EXPECT_EQ(box.run({"init", "--collector"}).status, 2);
  sh("donelog finish t failed; donelog init --claude; cd login; donelog init --collector");
  EXPECT_THAT(contents_of(box / ".claude/settings.json"), Not(HasSubstr(" hook ")));
  converse("compact\nprompt\nturn Handled.\nask\ndie");
  EXPECT_EQ(sh("grep -c 't@2 failed' context"), "3\n");
  EXPECT_THAT(box.ok({"status"}).column("task"), ElementsAre("t"));
  sh("cd login; donelog init --undo --collector; test ! -e .claude/settings.local.json; test -e "
     "../.claude/settings.json");
}

TEST_F(Init, AsksOnATerminal) {
  const Launch launch{.env = {{"TMUX_TMPDIR", box.path()}}};
  const auto answer = [&](const std::string& question, const std::string& text) {
    ASSERT_TRUE(eventually([&] {
      return sh("tmux capture-pane -pJ", launch).find(question) != std::string::npos;
    })) << question;
    sh(fmt::format("tmux send-keys '{}' Enter", text), launch);
  };
  sh("mkdir .codex; tmux new-session -d 'donelog init; echo status $?; read line'", launch);
  answer("It is not shown", "json://" + serve() + "/hidden");
  answer("Claude Code conversations? [y/N]", "");
  answer("Codex conversations? [Y/n]", "");
  ASSERT_TRUE(appears("notices"));
  EXPECT_THAT(sh("tmux capture-pane -pJ", launch), Not(HasSubstr("hidden")));
  answer("status 0", "");
  sh("test -e .codex/hooks.json; test ! -e .claude");
}

TEST_F(Init, MakesAUnitForAStandInForSystemd) {
  sh("mkdir -p run/systemd bin; for name in systemctl loginctl; do ln -s " +
     shell_word(source_path("tests/support/systemd-stand-in")) + " bin/$name; done");
  const Launch launch{.env = {{"PATH", fmt::format("{}:{}:/usr/bin:/bin", box / "bin", binary(""))},
                              {"XDG_RUNTIME_DIR", box / "run"},
                              {"DONELOG_STORE", box / "100% \"odd\""}}};
  box.ok({"init", "--notify", "json://" + serve()}, launch);
  EXPECT_THAT(contents_of(box / ".config/systemd/user/donelog-pickup.service"),
              AllOf(HasSubstr("\nType=notify\n"), HasSubstr("/donelog\" pickup --no-once\n"),
                    HasSubstr(R"(/100%% \x22odd\x22")")));
  EXPECT_EQ(sh("ls run/systemd"), "donelog-pickup.service\ninstalled\nlinger\n");
  box.ok({"init", "--undo"}, launch);
  EXPECT_EQ(sh("ls run/systemd; ls .config/systemd/user"), "installed\nlinger\n");
}

TEST_F(Init, DoctorFindsWhatHasComeUndoneAndItsAdviceWorks) {
  box.ok({"init", "--claude", "--codex", "--notify", "json://" + serve()});
  sh(R"(echo '{}' >.claude/settings.json; chmod 644 store/notify.url)");
  EXPECT_EQ(sh("donelog doctor --json | jq -j 'select(.ok | not) | .check + \" \"' || true"),
            "notices hooks ");
  sh("(donelog doctor --json || true) | jq -r .command >advice; bash -e advice; donelog doctor");
  write_file(box / ".codex/config.toml", "[features]\nhooks = false # for now\n");
  EXPECT_THAT(box.run({"doctor"}).out, HasSubstr("config.toml switches all hooks off"));
}

}  // namespace
}  // namespace donelog::testing
