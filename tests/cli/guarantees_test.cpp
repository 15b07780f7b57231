#include <filesystem>

#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "tests/support/scratch.h"

namespace donelog::testing {
namespace {

// The page names a test as `Suite.Name`, or a whole suite as `Suite.*`.
bool is_a_tests_name(std::string_view code) {
  const auto parts = split(code, '.');
  const auto is_camel = [](std::string_view word) {
    return !word.empty() && word[0] >= 'A' && word[0] <= 'Z';
  };
  return parts.size() == 2 && is_camel(parts[0]) && (is_camel(parts[1]) || parts[1] == "*");
}

TEST(Guarantees, NameOnlyTestsThatExist) {
  std::string sources;
  for (const char* folder : {"cli", "engine", "projections", "simulation"}) {
    std::error_code absent;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(source_path("tests/") + folder, absent)) {
      if (entry.is_regular_file()) sources += contents_of(entry.path());
    }
  }
  std::erase_if(sources, [](char c) { return c == ' ' || c == '\n'; });

  const std::string page = contents_of(source_path("docs/design/guarantees.md"));
  int names = 0;
  for (const std::string_view code : split(page, '`')) {
    if (!is_a_tests_name(code)) continue;
    ++names;
    const auto parts = split(code, '.');
    const std::string head =
        "(" + std::string(parts[0]) + "," + (parts[1] == "*" ? "" : std::string(parts[1]) + ")");
    EXPECT_TRUE(std::ranges::any_of(std::array{"TEST", "TEST_F", "TEST_P"}, [&](const char* macro) {
      return sources.find(macro + head) != std::string::npos;
    })) << code;
  }
  EXPECT_GT(names, 50);
}

}  // namespace
}  // namespace donelog::testing
