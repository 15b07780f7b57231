#include "projections/secrets/keys.h"

#include <sys/stat.h>

#include <gmock/gmock.h>

#include "projections/secrets/key_watch.h"
#include "projections/wakes/runner/heartbeat.h"
#include "tests/support/scratch.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using namespace std::string_literals;

constexpr const char* kSection = "[key]\nfile = .env.keys\nname = KEY_ANU\nexecutors = KEY_DEV1, KEY_DEV2\n";

struct SealedKeys : ::testing::Test {
  SealedKeys() { write_file(store / "donelog.conf", kSection); }
  void save(std::string_view text) const { write_file(store / ".env.keys", text); }

  Scratch store;
};

TEST_F(SealedKeys, ReadTheSameHoweverTheFileIsTyped) {
  for (const char* text :
       {"KEY_ANU=c0ffee12", "\uFEFFKEY_ANU=c0ffee12\r\n", "A=1\rKEY_ANU=c0ffee12\r",
        "\n  export\tKEY_ANU = c0ffee12  \n\n", "KEY_ANU=\"c0ffee12\" # the collector's",
        "KEY_ANU='c0ffee12';", "KEY_ANU=c0ffee12 #a\n#KEY_ANU=retired1", "key_anu\u00A0=\u00A0c0ffee12",
        "KEY_ANU=\u201Cc0ffee12\u201D", "KEY_ANU=retired1\nKEY_ANU=c0ffee12",
        "not a setting\nB='open\nMY_KEY_ANU=other123\nKEY_ANU=c0ffee12\nKEY_ANU_2=other123"}) {
    SCOPED_TRACE(text);
    save(text);
    EXPECT_EQ(read_keys(store.path()).collector, "c0ffee12");
  }
  save("KEY_ANU='a$b #c=\"d'");
  EXPECT_EQ(read_keys(store.path()).collector, "a$b #c=\"d");
}

TEST_F(SealedKeys, AFaultNamesItsCauseAndQuotesNothing) {
  const std::pair<std::string, const char*> cases[] = {
      {"KEY_ANU c0ffee12", "does not set KEY_ANU"},
      {"KEY_ANU= # c0ffee12", "is empty"},
      {"KEY_ANU=c0ff", "shorter than 6 bytes"},
      {"KEY_ANU=\"c0ffee12", "unclosed quote"},
      {"KEY_ANU=$(cat c0ffee12)", "single quotes"},
      {"\xFF\xFEK\0E\0Y\0"s, "not UTF-16"},
      {"KEY_ANU=c0ffee12\nKEY_DEV2='c0ffee12'", "an executor's, KEY_DEV2"},
  };
  for (const auto& [text, cause] : cases) {
    SCOPED_TRACE(text);
    save(text);
    const Keys keys = read_keys(store.path());
    EXPECT_EQ(keys.collector, "");
    EXPECT_THAT(keys.fault.value().reason, HasSubstr(cause));
    EXPECT_THAT(keys.fault.value().reason, Not(HasSubstr("c0ff")));
  }
  write_file(store / "donelog.conf", "[key]\nfile = .env.keys\nname = c0ffee12");
  EXPECT_THAT(read_keys(store.path()).fault.value().reason, Not(HasSubstr("c0ff")));
  ASSERT_EQ(mkfifo((store / "pipe").c_str(), 0600), 0);
  write_file(store / "donelog.conf", "[key]\nfile = pipe\nname = KEY_ANU");
  EXPECT_THAT(read_keys(store.path()).fault.value().reason, HasSubstr("not a plain file"));
}

TEST_F(SealedKeys, AWatchSeesEachEditAndForgetsAKeyOnlyOnAWholeReading) {
  KeyWatch watch(store.path());
  for (char digit = '0'; digit <= '9'; ++digit) {
    save("KEY_DEV1=dev111\nKEY_DEV2=dev222\nKEY_ANU=anu00"s + digit);
    EXPECT_EQ(watch.secrets()->mask("anu00"s + digit), kMask);
  }
  EXPECT_FALSE(watch.secrets()->found_in("anu008"));
  for (const char* broken : {"", "KEY_ANU=anu009\nKEY_DEV1 dev111\nKEY_DEV2=dev222"}) {
    save(broken);
    EXPECT_EQ(watch.secrets()->mask("anu009 dev111"), "[masked] [masked]");
  }
  write_file(store / "donelog.conf", "[kye]");
  EXPECT_TRUE(watch.secrets()->found_in("anu009"));
}

TEST(Secrets, AreMaskedHoweverTheyAreSpelled) {
  Secrets secrets;
  for (const char* key : {"abc/def", "def/ghi", "1234567", "열쇠값", "", "a"}) secrets.add(key);
  EXPECT_EQ(secrets.mask("a abc/def/ghi abc/defabc/def"), "a [masked] [masked][masked]");
  const std::pair<const char*, const char*> cases[] = {
      {R"({"abc/def":[0.10,"\u00e9",true]})", R"({"[masked]":[0.10,"\u00e9",true]})"},
      {R"(["x\u0061bc\/de\u0066\n"])", R"(["x[masked]\n"])"},
      {R"("{\"k\":\"\\u0061bc/def\"}")", R"("{\"k\":\"[masked]\"}")"},
      {R"(["\uC5F4\uc1e0\uac12"])", R"(["[masked]"])"},
      {R"({"n":-91234567.5,"m":1})", R"({"n":"-9[masked].5","m":1})"},
  };
  for (const auto& [given, masked] : cases) EXPECT_EQ(secrets.mask_json(given), masked);
}

TEST(RunnerHealth, APassCountsForNinetySecondsAndARunnerWhileItExists) {
  const Scratch store;
  FakeClock clock;
  const auto health = [&] { return runner_health(store.path(), clock.now()); };
  EXPECT_FALSE(health().alive);
  EXPECT_FALSE(health().last_seen);

  const Time start = clock.now();
  {
    const Heartbeat pass(store.path(), {.enable_file = store / "on", .once = true}, clock);
  }
  clock.advance(89s);
  EXPECT_TRUE(health().alive);
  clock.advance(2s);
  EXPECT_FALSE(health().alive);
  EXPECT_EQ(health().last_seen, start);
  {
    Heartbeat runner(store.path(), {.enable_file = store / "on", .needs_key = true}, clock);
    clock.advance(24h);
    EXPECT_TRUE(health().alive);
    EXPECT_THAT(health().why_off.value(), HasSubstr(store / "on"));
    write_file(store / "on", "enabled");
    EXPECT_THAT(health().why_off.value(), HasSubstr("no [key] section"));
    const Heartbeat second(store.path(), {.enable_file = store / "on"}, clock);
    EXPECT_EQ(health().why_off, std::nullopt);
    runner.after_pass(false, clock.now() + 1min);
    EXPECT_EQ(health().capped_until, clock.now() + 1min);
    clock.advance(2min);
    EXPECT_FALSE(health().capped_until);
  }
  EXPECT_FALSE(health().alive);
  EXPECT_EQ(health().last_seen, clock.now());
}

}  // namespace
}  // namespace donelog::testing
