#pragma once

#include <string>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {

// What the tests of starts, deaths, saved endings and the hook ask of a sandbox.
struct LifecycleTest : ::testing::Test {
  Json status(const std::string& task = "t") const { return box.ok({"status", task}).row(); }
  std::string state(const std::string& task = "t") const { return status(task)["state"].string(); }
  bool becomes(const std::string& wanted, const std::string& task = "t") const {
    return eventually([&] { return box.run({"status", task, "--json"}).column("state") == Words{wanted}; });
  }
  std::size_t count(const std::string& type) const { return box.ok({"log", "--type", type}).rows().size(); }

  // The stdout of a script, each of whose commands must succeed.
  std::string sh(const std::string& script, const Launch& launch = {}) const {
    const Result result = box.shell("set -e\n" + script, launch);
    EXPECT_EQ(result.status, 0) << script << result;
    return result.out;
  }
  // Until the task has so many open endings.
  bool opens(std::size_t endings, const std::string& task = "t") const {
    return eventually([&] {
      return box.run({"status", task, "--json"}).column("open_count") == Words{std::to_string(endings)};
    });
  }
  bool appears(const std::string& file) const {
    return eventually([&] { return !contents_of(box / file).empty(); });
  }

  // A process that stands in for an executor, until it is killed.
  Process sleeper() const { return box.spawn({"/bin/sleep", "1000"}); }
  // Whether this machine lets a user have namespaces of their own.
  bool can_unshare() const { return box.shell("unshare -Urmpf --mount-proc true").status == 0; }

  const Sandbox box;
};

}  // namespace donelog::testing
