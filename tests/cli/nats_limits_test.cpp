// The relay on servers whose version or limits differ from Debian's defaults.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "tests/cli/nats.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::size_t kMessages = 40;

struct NatsLimits : ::testing::Test, TwoHosts {
  // `limits` go in JetStream's settings.
  void start_with_backlog(const std::string& limits) {
    server.start(fmt::format("jetstream {{ store_dir: \"{}\", limits {{ {} }} }}", server.data(), limits));
    const Result created = a.relay_once();
    ASSERT_EQ(created.status, 0) << created;
    for (std::size_t i = 0; i < kMessages; ++i) {
      server.ask("donelog.default.other",
                 fmt::format(R"({{"specversion":"1.0","id":"{}","source":"ci","type":"backlog"}})", i));
    }
  }

  static void expect_backlog_without_trouble(const Host& host) {
    const Result result = host.relay_once();
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.err, ::testing::Not(HasSubstr("consumer")));
    EXPECT_EQ(host.ok({"log", "--type", "backlog"}).rows().size(), kMessages);
  }
};

TEST_F(NatsLimits, TheRelayAsksForNoMoreMessagesThanTheServerAllows) {
  start_with_backlog("max_request_batch: 7");
  expect_backlog_without_trouble(b);
}

TEST_F(NatsLimits, TheRelayLeavesNoMoreUnacknowledgedThanTheServerAllows) {
  start_with_backlog("max_ack_pending: 7");
  expect_backlog_without_trouble(b);
}

TEST_F(NatsLimits, ANewerServersStatusesCostNoReconnection) {
  start_with_backlog("max_request_batch: 4");
  Process stand_in = b.spawn({"/bin/sh", "-c", R"(exec node "$0" "$1")",
                              source_path("tests/support/newer-nats-stand-in.mjs"), a.url});
  ASSERT_TRUE(eventually([&] { return stand_in.out().ends_with('\n'); })) << stand_in.err();
  b.url = trim(stand_in.out());
  expect_backlog_without_trouble(b);
  EXPECT_THAT(stand_in.out(), HasSubstr("Batch Completed"));
  EXPECT_THAT(stand_in.out(), HasSubstr("Leadership Change"));
}

TEST_F(NatsLimits, TheStreamNamesALimitOfConsumersSoThatNoDefaultApplies) {
  connect();
  EXPECT_GT(server.stream()["config"]["max_consumers"].number(), 1000);
}

TEST_F(NatsLimits, AnAccountsLimitOfConsumersHoldsAndIsExplained) {
  server.start(
      "accounts { fleet { jetstream { max_consumers: 1 }, users: [{user: u, password: p}] } }\n"
      "no_auth_user: u");
  const Result first = a.relay_once();
  EXPECT_EQ(first.status, 0) << first;
  b.relay();
  EXPECT_TRUE(eventually([&] { return b.process->err().find("Raise max_consumers") != std::string::npos; }))
      << b.process->err();
}

}  // namespace
}  // namespace donelog::testing
