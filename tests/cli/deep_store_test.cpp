// The guides' clients, on a store whose socket's path does not fit in a socket address.

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;

class DeepStore : public LifecycleTest {
 protected:
  void SetUp() override { box.ok({"emit", "build.passed", "main", "--data", R"({"tests":7})"}, deep); }

  Process watcher(const std::string& folder) const {
    return box.spawn({"/usr/bin/env", "node", source_path("docs/examples/watcher.mjs"), folder});
  }

  const std::string store = box / ("a b/" + std::string(150, 'x'));
  const Launch deep{.env = {{"DONELOG_STORE", store}}};
};

TEST_F(DeepStore, IsReachedByTheGuidesCurlLine) {
  const std::string guide = contents_of(source_path("docs/reference/owner.md"));
  const std::size_t start = guide.find("api() {");
  const std::string api = guide.substr(start, guide.find('\n', start) - start);
  write_file(box / "body", R"({"state":"failed"})");
  const Result result = box.shell(api + "\napi /v1/tasks/t/finish -d @body", deep);
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(box.ok({"status", "t"}, deep).row()["state"].string(), "failed");
}

TEST_F(DeepStore, IsFollowedByTheExampleWatcherWhichSaysWhenItCannot) {
  const Process node = watcher(store);
  EXPECT_TRUE(eventually([&] { return node.out() == "1 main 7\n"; })) << node.err();
  box.ok({"stop"}, deep);
  EXPECT_TRUE(eventually([&] { return node.err().starts_with("Waiting for the owner of " + store); }));

  const Result missing = watcher(box / "nowhere").wait();
  EXPECT_NE(missing.status, 0);
  EXPECT_THAT(missing.err, HasSubstr("nowhere"));
}

}  // namespace
}  // namespace donelog::testing
