// What must not pile up or linger when programs end.

#include <csignal>
#include <filesystem>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

class Leftovers : public LifecycleTest {
 protected:
  // Starts a process of its own, and writes that one's pid.
  static constexpr const char* kScript = "sleep 1000 & echo $! >pid.tmp; mv pid.tmp pid; wait";

  pid_t grandchild() const {
    EXPECT_TRUE(eventually([&] { return !contents_of(box / "pid").empty(); }));
    return std::stoi(contents_of(box / "pid"));
  }
};

TEST_F(Leftovers, RestartsOfAnIdleStoreAddNoFiles) {
  box.ok({"finish", "t", "done"});
  const auto files_after = [&](int restarts) {
    for (int i = 0; i < restarts; ++i) {
      i % 2 == 0 ? void(box.ok({"stop"})) : void(box.kill_owner());
      box.ok({"status"});
    }
    box.ok({"stop"});
    const std::filesystem::recursive_directory_iterator files(box.store());
    return std::distance(begin(files), end(files));
  };
  const auto before = files_after(4);
  EXPECT_LE(files_after(10), before);
  EXPECT_EQ(state(), "done");
  box.ok({"verify"});
}

TEST_F(Leftovers, AHandlerEndsWithItsSubscriber) {
  box.ok({"emit", "note", "s"});
  const Process subscriber = box.start({"subscribe", "c", "--", "sh", "-c", kScript});
  const pid_t handler = grandchild();
  kill(subscriber.pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_alive(handler); }));
  EXPECT_EQ(box.ok({"subscribe", "c", "--once"}).rows().size(), 1);
}

TEST_F(Leftovers, WhatAFinishedHandlerStartedGoesOn) {
  box.ok({"emit", "note", "s"});
  box.ok({"subscribe", "c", "--once", "--", "sh", "-c",
          "(until [ -e go ]; do sleep 0.02; done; echo >went) >/dev/null 2>&1 &"});
  write_file(box / "go", "");
  EXPECT_TRUE(eventually([&] { return !contents_of(box / "went").empty(); }));
}

TEST_F(Leftovers, AProofEndsWithItsRunner) {
  std::filesystem::create_directory(box / "markers");
  write_file(box / "markers/t.result.json",
             R"({"task_id":"t","completion_signal":"RESULT_JSON_WRITTEN","collector_envelope":{"a":1}})");
  box.write_in_store("pickup.enabled", "enabled\n");
  const Process runner = box.start({"pickup", "--watch", "markers", "--proof", kScript, "--", "true"});
  const pid_t proof = grandchild();
  kill(runner.pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_alive(proof); }));
}

}  // namespace
}  // namespace donelog::testing
