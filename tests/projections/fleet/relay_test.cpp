#include "projections/fleet/relay/relay.h"

#include <array>
#include <condition_variable>
#include <map>
#include <random>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "projections/fleet/relay/local_endpoint.h"
#include "tests/projections/tasks/fleet.h"

namespace donelog::relay {
namespace {

using testing::eventually;

// A stand-in for JetStream that misbehaves at moments which a real server's faults seldom hit: its tail goes
// just as a message is published, a publish is stored but not answered, and one is stored long after it has
// failed.
struct Hub {
  std::mutex mutex;
  std::condition_variable changed;
  std::mt19937_64 random{testing::seed_or(1)};
  std::vector<Message> messages;
  std::vector<Message> delayed;
  std::int64_t clock = 0;
  int losses = 0;
  bool is_faulty = true;

  std::uint64_t store(Message message) {
    message.mark = {messages.size() + 1, ++clock};
    messages.push_back(std::move(message));
    changed.notify_all();
    return messages.size();
  }
};

class HubStream final : public Stream {
 public:
  explicit HubStream(Hub& hub) : hub_(hub) {}

  void open(Duration /*patience*/) override {}
  std::uint64_t room() const override { return 4000; }
  void read_after(std::uint64_t sequence) override { delivered_ = sequence; }

  void acknowledge() override {}

  Mark last() override {
    const std::lock_guard lock(hub_.mutex);
    return hub_.messages.empty() ? Mark{} : hub_.messages.back().mark;
  }

  std::optional<Message> get(std::uint64_t sequence) override {
    const std::lock_guard lock(hub_.mutex);
    return sequence <= hub_.messages.size() ? std::optional(hub_.messages[sequence - 1]) : std::nullopt;
  }

  std::uint64_t publish(const Message& message) override {
    const std::lock_guard lock(hub_.mutex);
    const std::uint64_t fault = hub_.is_faulty ? hub_.random() % 12 : UINT64_MAX;
    if (fault <= 1) {
      hub_.messages.resize(hub_.messages.size() - std::min(hub_.messages.size(), 1 + hub_.random() % 4));
      ++hub_.losses;
    }
    if (fault == 2) hub_.store(message);
    if (fault == 3) hub_.delayed.push_back(message);
    if (fault == 2 || fault == 3) throw Error(Code::kUnavailable, "no answer");
    if (fault == 4) {
      for (Message& late : std::exchange(hub_.delayed, {})) hub_.store(std::move(late));
    }
    return hub_.store(message);
  }

  // Like a real consumer, it keeps its count when the stream loses its tail.
  Reading next(Duration timeout) override {
    std::unique_lock lock(hub_.mutex);
    const bool has_news = hub_.changed.wait_for(lock, std::min<Duration>(timeout, 20ms), [&] {
      return is_rung_ || delivered_ < hub_.messages.size();
    });
    is_rung_ = false;
    Reading reading{.is_idle = !has_news};
    for (; delivered_ < hub_.messages.size(); ++delivered_)
      reading.messages.push_back(hub_.messages[delivered_]);
    reading.is_resumed = !reading.messages.empty();
    return reading;
  }

  void ring() override {
    const std::lock_guard lock(hub_.mutex);
    is_rung_ = true;
    hub_.changed.notify_all();
  }

 private:
  Hub& hub_;
  std::uint64_t delivered_ = 0;
  bool is_rung_ = false;
};

struct Node : testing::Fleet {
  void relay_through(Hub& hub) {
    thread = std::jthread([this, &hub](const std::stop_token& stop) {
      HubStream stream(hub);
      const auto ignore = [](const auto&...) {};
      Relay{endpoint, endpoint, stream, {ignore, ignore, ignore, ignore, ignore, ignore, ignore}}.run(stop);
    });
  }

  // The ids of each source's events, in the log's order.
  std::map<std::string, std::vector<std::string>> by_source() {
    std::map<std::string, std::vector<std::string>> ids;
    for_each_record(disk.log(), {}, [&](const Record& record) {
      ids[record.event()["source"].string()].push_back(record.event()["id"].string());
    });
    return ids;
  }

  LocalEndpoint endpoint{disk.log(),
                         disk.store->state(),
                         disk.clock,
                         {[] { return std::make_shared<Secrets>(); }, [](const CaughtUp&) {}}};
  std::jthread thread;
};

TEST(Relay, KeepsEachSourcesOrderWhateverTheStreamLoses) {
  Hub hub;
  std::array<Node, 4> nodes;
  Node& latecomer = nodes.back();
  for (std::size_t i = 0; i < 3; ++i) nodes[i].relay_through(hub);
  std::uint64_t tasks = 0;
  ASSERT_TRUE(eventually([&] {
    ++tasks;
    nodes[tasks % 3].finish(fmt::format("task-{}", tasks));
    const std::lock_guard lock(hub.mutex);
    return !(hub.is_faulty = hub.losses < 8);
  }));
  const auto has_all = [&](Node& node) {
    return eventually([&] { return node.disk.log().head() == Position{2 * tasks}; });
  };
  for (std::size_t i = 0; i < 3; ++i) ASSERT_TRUE(has_all(nodes[i]));
  // The stream must be whole again too.
  latecomer.relay_through(hub);
  ASSERT_TRUE(has_all(latecomer));
  for (Node& node : nodes) EXPECT_TRUE(node.by_source() == latecomer.by_source());
}

TEST(RelayEndpoint, KeepsARequestInOneMessageAndAppendsItAtOnce) {
  Node from;
  Node to;
  for (int i = 0; i < 20; ++i) from.finish(fmt::format("task-{}", i));
  const std::size_t one_request = from.endpoint.take(kMaxBatchBytes).events.text.size() / 20;
  for (std::uint64_t sequence = 1; to.disk.log().head() < from.disk.log().head(); ++sequence) {
    // Room for some requests, and the result of one more.
    const OutboundBatch batch = from.endpoint.take(one_request * (sequence % 3 + 1) + one_request * 9 / 10);
    const Mark mark{sequence, 1};
    const InboundBatch arrivals{sequence - 1, {{.mark = mark, .events = batch.events.text}}};
    EXPECT_EQ(to.endpoint.receive(arrivals).added % 2, 0);
    EXPECT_EQ(to.endpoint.receive(arrivals).added, 0);
    from.endpoint.receive({sequence - 1, {{.mark = mark, .own = batch.spans}}});
    ASSERT_EQ(batch.parked, 0);
  }
  EXPECT_THAT(to.endpoint.take(kMaxBatchBytes).spans, ::testing::IsEmpty());
  EXPECT_EQ(testing::code_of([&] { to.endpoint.receive({.after = 1000}); }), Code::kConflict);
}

TEST(RelayEndpoint, ReadsAgainOnceWhatAnotherVersionParked) {
  Node from;
  Node to;
  from.finish("task");
  const std::string events = from.endpoint.take(kMaxBatchBytes).events.text;
  ASSERT_EQ(
      to.endpoint
          .receive({0, {{.mark = {1, 1}, .fault = "unreadable"}, {.mark = {2, 1}, .events = "no JSON"}}})
          .parked,
      2);
  const auto restarted = [&] {
    return LocalEndpoint(to.disk.log(), to.disk.store->state(), to.disk.clock,
                         {[] { return std::make_shared<Secrets>(); }, [](const CaughtUp&) {}});
  };
  EXPECT_THAT(restarted().take(kMaxBatchBytes).due, ::testing::IsEmpty());

  // As 0.1.0 leaves it, with no version.
  to.disk.store->state().write({{"relay/book", R"({"trail":[{"mark":{"sequence":2,"stamp":1}}]})"}},
                               Durability::kLazy);
  LocalEndpoint upgraded = restarted();
  EXPECT_TRUE(upgraded.wait(to.disk.log().head(), 0s, {}));
  EXPECT_THAT(upgraded.take(kMaxBatchBytes).due, ::testing::ElementsAre(1, 2));
  const Received received = upgraded.receive(
      {.messages = {{.mark = {1, 1}, .events = events}, {.mark = {2, 1}, .events = "no JSON"}}});
  EXPECT_EQ(received.added, 2);
  EXPECT_EQ(received.parked, 1);
  EXPECT_THAT(restarted().take(kMaxBatchBytes).due, ::testing::IsEmpty());
}

}  // namespace
}  // namespace donelog::relay
