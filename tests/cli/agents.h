#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {

// What the tests of coding agents share. The agents are a stand-in, and Apprise and tmux are real.
struct AgentTest : LifecycleTest {
  AgentTest() { sh("mkdir login"); }

  static std::string stand_in() { return shell_word(source_path("tests/support/agent-stand-in")); }

  // Runs the stand-in in the directory `login`, with these steps, to its end. Returns its exit status.
  int converse(const std::string& steps, const std::string& agent = "claude c0ffee",
               const std::string& before = "") const {
    const Result result =
        box.shell(fmt::format("cd login; {} {} {}", before, stand_in(), agent), {.input = steps + '\n'});
    EXPECT_NE(result.status, 70) << "a hook failed" << result;
    EXPECT_NE(result.status, 71) << "a step failed" << result;
    return result.status;
  }

  // A step that waits until a shell's condition holds, in the home directory.
  static std::string until(const std::string& condition) {
    return fmt::format("sh cd; for i in $(seq 1200); do {} && exit; sleep 0.05; done; exit 1\n", condition);
  }

  // Starts the server of notices, and returns its address.
  std::string serve() {
    server.emplace(
        box.spawn({"/bin/sh", "-c", R"(exec node "$0")", source_path("tests/support/notice-server.mjs")}));
    EXPECT_TRUE(eventually([&] { return server->out().ends_with('\n'); })) << server->err();
    return fmt::format("127.0.0.1:{}", trim(server->out()));
  }

  std::vector<Json> notices() const { return json_lines(contents_of(box / "notices")); }

  Words titles() const { return Result{.out = contents_of(box / "notices")}.column("title"); }

  // The states or alerts of a task's open endings.
  std::string open(const std::string& task = "login-c0ffee") const {
    return sh(
        fmt::format("donelog status {} --json | jq -j '[.open[] | .alert // .state] | join(\" \")'", task));
  }

  std::optional<Process> server;
};

}  // namespace donelog::testing
