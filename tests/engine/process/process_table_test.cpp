#include "engine/process/process_table.h"

#include <gtest/gtest.h>

#include "engine/process/child.h"
#include "tests/support/scratch.h"

namespace donelog::testing {
namespace {

TEST(ProcessTable, FindsWorkThatHopsFromProcessToProcess) {
  const Scratch scratch;
  // It goes on until the folder is removed.
  const std::string script = scratch / "hop";
  write_file(script, R"(i=0; while [ $((i += 1)) -lt 300 ]; do :; done; sh "$HOP" &)");
  const Child first{.argv = {"setsid", "-f", "sh", "-c", R"(sh "$HOP" >/dev/null 2>&1 &)"},
                    .environment = {{"HOP", script}}};
  ASSERT_TRUE(run_child(first).succeeded());
  for (int i = 0; i < 10; ++i)
    EXPECT_FALSE(processes_with("HOP", [&](std::string_view value) { return value == script; }).empty()) << i;
}

}  // namespace
}  // namespace donelog::testing
