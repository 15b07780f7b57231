#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/wakes/senders/cokacdir_sender.h"
#include "projections/wakes/senders/prompt.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

PromptLimit telegram() {
  const SystemClock clock;
  return CokacdirSender({}, clock, {}).prompt_limit();
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

// Every fourth ending is a failure, and so is the last.
Wake wake_of(std::size_t endings, const std::string& id, const std::string& reason) {
  Wake wake{.id = "403a825947c85750", .has_schedules = true};
  for (std::size_t i = 1; i <= endings; ++i) {
    wake.tasks.push_back(id + std::to_string(i));
    wake.endings.push_back({{},
                            wake.tasks.back(),
                            Attempt{1},
                            i % 4 == 0 || i == endings ? TaskState::kFailed : TaskState::kDone,
                            reason,
                            std::nullopt,
                            Position{i}});
  }
  return wake;
}

TEST(PromptLimit, CountsAsTelegramDoes) {
  EXPECT_EQ(telegram().size_of("aé검🙂"), 5U);
  EXPECT_LT(telegram().most + telegram().size_of("⏰ "), 4000U);
}

TEST(PromptLimit, EveryPromptFitsAndAccountsForEachEndingWithFailuresFirst) {
  for (const std::size_t count : {1, 16, 100, 3000}) {
    for (const std::string& id : {std::string("t"), repeated("🙂", 60)}) {
      for (const char* letter : {"x", "검", "🙂", "\x01"}) {
        for (const std::string& store : {std::string("/s"), repeated("/a'b", 200), repeated("/abc", 1000)}) {
          SCOPED_TRACE(::testing::Message() << count << " " << id << " " << letter << " " << store.size());
          const Wake wake = wake_of(count, id, repeated(letter, 200));
          const std::string prompt = render_prompt(wake, store, telegram());
          ASSERT_LE(telegram().size_of(prompt), telegram().most);
          EXPECT_TRUE(is_utf8(prompt));
          EXPECT_THAT(std::string(split(prompt, '\n').back()), HasSubstr("donelog ack --wake " + wake.id));

          const auto listed = static_cast<std::size_t>(
              std::ranges::count_if(split(prompt, '\n'), [](auto line) { return line.starts_with("- "); }));
          const bool is_cut = prompt.find("donelog inbox --json --store") != std::string::npos;
          EXPECT_TRUE(is_cut || prompt == render_prompt(wake, store) || store.size() > 100);
          if (listed < count) {
            EXPECT_TRUE(is_cut);
            EXPECT_THAT(prompt, HasSubstr("And " + std::to_string(count - listed) + " more"));
          }
          if (const std::size_t done = prompt.find(" done"); is_cut && done != std::string::npos) {
            EXPECT_EQ(prompt.find(" failed", done), std::string::npos);
          }
        }
      }
    }
  }
}

TEST(PromptLimit, SuccessesLoseTheirTextBeforeAnyEndingGoesUnnamed) {
  const std::string reason = repeated("검", 200);
  const std::string prompt = render_prompt(wake_of(28, "task-", reason), "/s", telegram());
  EXPECT_THAT(prompt, HasSubstr("- task-28@28 failed, reason \"" + reason + '"'));
  EXPECT_THAT(prompt, HasSubstr("- task-27@27 done, callback"));
  EXPECT_THAT(prompt, Not(HasSubstr(" more")));
}

}  // namespace
}  // namespace donelog::testing
