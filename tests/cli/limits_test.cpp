#include <poll.h>
#include <sys/resource.h>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "engine/client/owner_discovery.h"
#include "engine/http/client.h"
#include "engine/http/socket.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::size_t kMiB = 1024 * 1024;
constexpr std::size_t kNearlyAllOfABody = 16 * kMiB - 1024;
constexpr std::string_view kEvent = R"({"specversion":"1.0","id":"1","source":"s","type":"t"})";

// As many of `item` as fit in `bytes`, with `joint` between them.
std::string many(std::string_view item, std::size_t bytes, std::string_view joint = ",") {
  std::string text(item);
  while (2 * text.size() + joint.size() <= bytes) text += std::string(joint) + text;
  const std::size_t step = joint.size() + item.size();
  return text + (std::string(joint) + text).substr(0, (bytes - text.size()) / step * step);
}

std::string event_with(const std::string& data) {
  return fmt::format(R"({{"specversion":"1.0","id":"2","source":"s","type":"t","data":{}}})", data);
}

class Limits : public ::testing::Test {
 protected:
  void SetUp() override { box.ok({"finish", "t", "failed", "--reason", std::string(100'000, 'x')}); }

  Fd connect() const { return http::connect_to(socket_path(box.store())); }
  http::Response send(const http::Request& request) const {
    return http::Client(connect()).exchange(request);
  }

  // A connection that has sent these bytes, or as many as the owner took, and then stalls.
  Fd stalled_after(std::string_view bytes) const {
    Fd socket = connect();
    while (http::send_some(socket.get(), bytes) && !bytes.empty() &&
           http::wait_for(socket.get(), POLLOUT, 60s)) {
    }
    return socket;
  }

  void expect_service_within(std::size_t mebibytes) const {
    EXPECT_EQ(box.ok({"finish", "other", "done"}).row()["task"].string(), "other");
    const std::string status = contents_of(fmt::format("/proc/{}/status", box.owner().value()));
    // A sanitizer keeps what was freed.
    if (contents_of(fmt::format("/proc/{}/maps", *box.owner())).find("san.so") != std::string::npos) return;
    EXPECT_LT(std::stoull(status.substr(status.find("VmHWM:") + 6)) / 1024, mebibytes);
  }

  const Sandbox box;
};

TEST_F(Limits, EachIsRefusedOnTheSocketByNameAndCostsLittleMemory) {
  const auto list = [](std::string_view item) { return "[" + many(item, kNearlyAllOfABody) + "]"; };
  const std::string deep = std::string(129, '[') + std::string(129, ']');
  const struct {
    std::string target, body;
    int status;
    const char* says;
  } cases[] = {
      {"POST /v1/events", std::string(16 * kMiB + 1, ' '), 413, "16777216 bytes"},
      {"GET /v1/events?" + std::string(256 * 1024, 'x'), "", 431, "262144 bytes"},
      {"POST /v1/events", list(kEvent), 413, "10000 items"},
      {"POST /v1/events", event_with(list("0")), 400, "1 MiB"},
      {"POST /v1/events", event_with(deep), 400, "128 deep"},
      {"POST /v1/events", std::string(kNearlyAllOfABody, '['), 400, "128 deep"},
      {"POST /v1/imports", many(kEvent, kNearlyAllOfABody, "\n"), 413, "10000 lines"},
      {"POST /v1/imports", event_with(list("0")), 200, "1 MiB"},
      {"POST /v1/tasks/u/finish", R"({"state":"done","data":)" + list("0") + "}", 400, "1 MiB"},
      {"POST /v1/tasks/u/finish", R"({"state":"done","data":)" + deep + "}", 400, "128 deep"},
      {"POST /v1/tasks/u/start", R"({"team":")" + std::string(kNearlyAllOfABody, 'x') + "\"}", 400, "limit"},
      {"POST /v1/backups", R"({"directory":"/)" + std::string(kNearlyAllOfABody, 'x') + "\"}", 400, "1 MiB"},
      {"POST /v1/files", R"({"files":)" + list("{}") + "}", 413, "10000 items"},
      {"POST /v1/acks", R"({"tasks":)" + list("{}") + "}", 413, "10000 items"},
      {"POST /v1/requeues", R"({"tasks":)" + list(R"("t")") + "}", 413, "10000 items"},
      {"POST /v1/wakes", R"({"wake":{"endings":)" + list("{}") + "}}", 413, "10000 items"},
      {"PUT /v1/cursors/c", R"({"filter":{"types":)" + list(R"("t")") + "}}", 413, "10000 items"},
      {"POST /v1/cursors/c/retry", R"({"positions":)" + list("1") + "}", 413, "10000 items"},
      {"GET /v1/tasks?" + many("task=t", 200'000, "&"), "", 400, "32 MiB"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.target.substr(0, 30) + " " + c.body.substr(0, 80));
    const auto words = split(c.target, ' ');
    const http::Response response =
        send({.method = std::string(words[0]), .target = std::string(words[1]), .body = c.body});
    EXPECT_EQ(response.status, c.status);
    EXPECT_THAT(response.body.substr(0, 1000), HasSubstr(c.says));
    EXPECT_LT(response.body.size(), 1000);
  }
  EXPECT_EQ(box.records().size(), 2);
  expect_service_within(256);
}

TEST_F(Limits, LetInWhatIsJustBelowThem) {
  Words events;
  for (int id = 0; id < 10'000; ++id)
    events.push_back(fmt::format(R"({{"specversion":"1.0","id":"{}","source":"b","type":"t"}})", id));
  const std::string values = "[" + many("0", kMiB - 1000) + "]";
  const std::pair<const char*, std::string> cases[] = {
      {"/v1/events", "[" + join(events, ",") + "]"},
      {"/v1/events", event_with(values)},
      {"/v1/tasks/u/finish", R"({"state":"done","data":)" + values + "}"},
  };
  for (const auto& [target, body] : cases)
    EXPECT_EQ(send({.method = "POST", .target = target, .body = body}).status / 100, 2) << target;
}

TEST_F(Limits, ClientsThatStallHoldBoundedMemoryAndNobodyElse) {
  for (int i = 0; i < 20; ++i) box.ok({"emit", "t", "s", "--data", '"' + std::string(100'000, 'x') + '"'});
  const std::string unfinished = fmt::format("POST /v1/events HTTP/1.1\r\ncontent-length: {}\r\n\r\n{}",
                                             16 * kMiB, std::string(15 * kMiB, ' '));
  std::vector<Fd> stalled;
  stalled.reserve(130);
  for (int i = 0; i < 30; ++i) stalled.push_back(stalled_after(unfinished));
  for (int i = 0; i < 100; ++i) stalled.push_back(stalled_after("GET /v1/events HTTP/1.1\r\n\r\n"));
  for (int i = 0; i < 300; ++i) stalled.push_back(stalled_after("POST /v1/ev"));
  expect_service_within(320);
}

TEST_F(Limits, ConnectionsLeaveTheStoreItsDescriptorsAndAClientWaitsForOne) {
  box.ok({"stop"});
  ASSERT_EQ(box.shell("ulimit -n 100; donelog emit t s").status, 0);
  std::vector<Fd> idle(200);
  for (Fd& socket : idle) socket = connect();
  const http::Response refusal = send({.method = "GET", .target = "/v1/head"});
  EXPECT_EQ(refusal.status, 503);
  EXPECT_THAT(refusal.body, HasSubstr("50 connections"));
  EXPECT_EQ(http::Client(std::move(idle[0])).exchange({.method = "POST", .target = "/v1/rebuild"}).status,
            200);

  Process waiting = box.start({"emit", "t", "s"});
  idle.clear();
  EXPECT_EQ(waiting.wait().status, 0);
}

}  // namespace
}  // namespace donelog::testing
