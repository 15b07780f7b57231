// A command under `run` gets each signal, and stops and goes on, as it would without `run`.

#include <csignal>

#include <fmt/core.h>

#include "engine/process/process_table.h"
#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// It notes each signal as it comes. Perl's unsafe handlers run once for each, where a shell's may not.
constexpr const char* kCounter = R"(#!/usr/bin/env -S PERL_SIGNALS=unsafe perl
open(my $seen, '>', 'seen');
$SIG{$_} = sub { syswrite($seen, "$_[0] ") } for qw(HUP INT QUIT TERM USR1 ALRM PIPE WINCH CONT RTMIN RTMAX);
system('echo $PPID >pid');
sleep 1 until -e 'end';
)";

struct RunSignals : LifecycleTest {
  void SetUp() override {
    write_file(box / "counter", kCounter);
    box.shell("chmod +x counter");
  }

  pid_t command() const {
    EXPECT_TRUE(eventually([&] { return contents_of(box / "pid").ends_with('\n'); }));
    return static_cast<pid_t>(parse_number(trim(contents_of(box / "pid"))).value());
  }

  // `run` passes on the lowest signal first, so once the highest has arrived no other is on its way.
  std::string seen_through(pid_t wrapper) const {
    const std::size_t before = contents_of(box / "seen").size();
    kill(wrapper, SIGRTMAX);
    EXPECT_TRUE(
        eventually([&] { return contents_of(box / "seen").find("RTMAX", before) != std::string::npos; }));
    return contents_of(box / "seen");
  }

  bool sees(const std::string& wanted) const {
    return eventually([&] { return contents_of(box / "seen").size() >= wanted.size(); });
  }

  static bool stops(pid_t pid, bool wanted = true) {
    return eventually([&] { return find_process(pid).value().is_stopped == wanted; });
  }

  // An interactive bash in a real terminal.
  void open_terminal() const {
    ASSERT_EQ(box.shell("tmux -S tmux -f /dev/null new-session -d 'bash --norc -i'").status, 0);
  }
  void type(const std::string& line) const { press(shell_word(line) + " Enter"); }
  void press(const std::string& keys) const { box.shell("tmux -S tmux send-keys " + keys); }
  bool shows(const std::string& text) const {
    return eventually(
        [&] { return box.shell("tmux -S tmux capture-pane -p").out.find(text) != std::string::npos; });
  }
};

TEST_F(RunSignals, ArriveOnceWhetherSentToRunOrToItsGroup) {
  const Process wrapper = box.start({"run", "t", "--", "./counter"});
  command();
  std::string wanted;
  const std::pair<int, std::string> cases[] = {{SIGHUP, "HUP"},     {SIGINT, "INT"},   {SIGTERM, "TERM"},
                                               {SIGUSR1, "USR1"},   {SIGALRM, "ALRM"}, {SIGPIPE, "PIPE"},
                                               {SIGWINCH, "WINCH"}, {SIGCONT, "CONT"}, {SIGRTMIN, "RTMIN"}};
  for (const auto& [signal, name] : cases) {
    for (const pid_t target : {-wrapper.pid(), wrapper.pid()}) {
      kill(target, signal);
      ASSERT_TRUE(sees(wanted += name + " "));
      ASSERT_EQ(seen_through(wrapper.pid()), wanted += "RTMAX ") << target;
    }
  }
}

TEST_F(RunSignals, StopAndContinueBothWhoeverIsAddressed) {
  const Process wrapper = box.start({"run", "t", "--", "./counter"});
  const pid_t child = command();
  const pid_t run = wrapper.pid();
  const std::tuple<pid_t, int, pid_t> cases[] = {
      {-run, SIGTSTP, -run}, {run, SIGTSTP, run},     {run, SIGSTOP, run},   {-run, SIGSTOP, run},
      {child, SIGSTOP, run}, {child, SIGSTOP, child}, {-run, SIGSTOP, -run}, {child, SIGTTIN, -run}};
  std::string wanted;
  for (const auto& [stopped, signal, continued] : cases) {
    SCOPED_TRACE(fmt::format("run {}: signal {} to {}, then SIGCONT to {}", run, signal, stopped, continued));
    kill(stopped, signal);
    ASSERT_TRUE(stops(child) && stops(run));
    kill(continued, SIGCONT);
    ASSERT_TRUE(stops(child, false) && stops(run, false));
    ASSERT_TRUE(sees(wanted += "CONT "));
    ASSERT_EQ(seen_through(run), wanted += "RTMAX ");
  }
}

TEST_F(RunSignals, SigkillToTheGroupEndsBoth) {
  Process wrapper = box.start({"run", "t", "--", "./counter"});
  const pid_t child = command();
  kill(-wrapper.pid(), SIGKILL);
  EXPECT_EQ(wrapper.wait().status, 128 + SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_alive(child); }));
  EXPECT_TRUE(becomes("died"));
}

TEST_F(RunSignals, ThatAreIgnoredOrBlockedAreInherited) {
  for (const std::string with :
       {"env ", "env --ignore-signal=PIPE,HUP,CHLD,TSTP --block-signal=TERM,USR2 "}) {
    const std::string show = "grep -E '^Sig(Ign|Blk)' /proc/self/status";
    EXPECT_EQ(box.shell(fmt::format("{}donelog run t -- {}", with, show)).out, box.shell(with + show).out);
  }
}

TEST_F(RunSignals, ThatInterruptACommandAreNotASuccess) {
  const struct {
    std::string trap;
    int signal;
    bool to_group;
    std::string reason;
  } cases[] = {{"'exit 0' TERM", SIGTERM, false, "SIGTERM"},
               {"'trap \"\" TERM; exit 0' TERM", SIGTERM, true, "SIGTERM"},
               {"'exit 0' INT", SIGINT, true, "SIGINT"},
               {"'exit 0' HUP", SIGHUP, false, "SIGHUP"},
               {"'exit 0' QUIT", SIGQUIT, false, "SIGQUIT"},
               {"'exit 0' USR1", SIGUSR1, false, ""},
               {"'' HUP; trap 'exit 0' USR2", SIGHUP, true, ""}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.trap);
    write_file(box / "pid", "");
    Process wrapper = box.start({"run", "t", "--finish-on-exit", "--", "sh", "-c",
                                 "trap " + c.trap + "; echo $$ >pid; while :; do sleep 0.01; done"});
    command();
    kill(c.to_group ? -wrapper.pid() : wrapper.pid(), c.signal);
    if (c.trap.ends_with("USR2")) wrapper.signal(SIGUSR2);
    EXPECT_EQ(wrapper.wait().status, 0);
    EXPECT_EQ(state(), c.reason.empty() ? "done" : "failed");
    EXPECT_THAT(status()["reason"].string(), HasSubstr(c.reason));
  }
}

TEST_F(RunSignals, ThatAScriptSendsToItsOwnGroupAreNoInterruption) {
  write_file(box / "script", "sleep 1000 & trap 'trap : TERM; kill 0; sleep 0.1' EXIT");
  EXPECT_EQ(box.shell("setsid -w donelog run t --finish-on-exit -- sh script").status, 0);
  EXPECT_EQ(state(), "done");
}

TEST_F(RunSignals, FromATerminalArriveOnceAndCountAsAnInterruption) {
  open_terminal();
  type("donelog run t --finish-on-exit -- ./counter");
  const pid_t run = find_process(command()).value().parent;
  press("C-c");
  ASSERT_TRUE(sees("INT "));
  EXPECT_EQ(seen_through(run), "INT RTMAX ");
  press("C-z");
  ASSERT_TRUE(shows("Stopped"));
  type("touch end; fg");
  ASSERT_TRUE(becomes("failed"));
  EXPECT_EQ(contents_of(box / "seen"), "INT RTMAX CONT ");
  EXPECT_THAT(status()["reason"].string(), AllOf(HasSubstr("SIGINT"), HasSubstr("status 0")));
}

TEST_F(RunSignals, ACommandThatStopsItselfGivesThePromptBack) {
  open_terminal();
  type(
      "donelog run t --finish-on-exit -- sh -c 'kill -STOP $$; echo back$((1+1)); read -r a; test $a = yes'");
  ASSERT_TRUE(shows("Stopped"));
  type("fg");
  ASSERT_TRUE(shows("back2"));
  type("yes");
  EXPECT_TRUE(becomes("done"));
}

TEST_F(RunSignals, ReachACommandThatMakesItsOwnGroup) {
  open_terminal();
  type("donelog run t -- timeout 1000 sh -c 'read -r a; echo $$ >pid; exec sleep 1000'");
  ASSERT_TRUE(becomes("running"));
  type("a line");
  command();
  press("C-c");
  EXPECT_TRUE(becomes("died"));
}

}  // namespace
}  // namespace donelog::testing
