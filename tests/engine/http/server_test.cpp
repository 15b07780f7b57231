#include "engine/http/server.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <semaphore>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/base/enums.h"
#include "engine/http/client.h"
#include "engine/http/socket.h"
#include "engine/http/target.h"
#include "tests/support/scratch.h"

namespace donelog::http {
namespace {

using testing::code_of;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using testing::error_of;
using testing::eventually;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr std::string_view kLastRequest = "GET /names/end HTTP/1.1\r\nConnection: close\r\n\r\n";

std::string post(std::string_view path, std::string_view body) {
  return fmt::format("POST {} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}", path, body.size(), body);
}

void send_all(const Fd& socket, std::string_view bytes) {
  while (send_some(socket.get(), bytes) && !bytes.empty()) ASSERT_TRUE(wait_for(socket.get(), POLLOUT, 60s));
}

// What has come, after a wait for the first byte. Empty at the end.
std::string receive_some(const Fd& socket) {
  std::array<char, 65536> block{};
  EXPECT_TRUE(wait_for(socket.get(), POLLIN, 60s));
  const ssize_t size = recv(socket.get(), block.data(), block.size(), 0);
  return {block.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::string receive_all(const Fd& socket) {
  std::string all;
  for (std::string some; !(some = receive_some(socket)).empty();) all += some;
  return all;
}

class Http : public ::testing::Test {
 protected:
  void SetUp() override {
    router.add_grouped("POST", "/group", Thread::kServer, [this](std::span<Exchange* const> group) {
      group_size = group.size();
      if (group[0]->request.body == "hold") gate.acquire();
      for (Exchange* one : group) one->response.body = "<" + one->request.body + ">";
    });
    router.add_grouped("POST", "/slow/{name}/group", Thread::kWorker,
                       [this](std::span<Exchange* const> group) {
                         group_size = group.size();
                         if (group[0]->request.body == "hold") gate.acquire();
                         for (Exchange* one : group) {
                           one->response.body = "<" + one->arguments.at(0) + ">";
                           if (one->request.body == "bad")
                             one->failure = std::make_exception_ptr(Error(Code::kConflict, "no"));
                         }
                       });
    router.add("GET", "/names/{name}",
               [](Call& call) { call.response.body = "<" + call.arguments[0] + ">"; });
    router.add_shortcut("/names/quick", [](const Request& request, Response& response) {
      response.body = "<shortcut>";
      return !Parameters(request.target, {"decline"}).flag("decline");
    });
    router.spare_server_while([this] { return is_spared.load(); });
    router.add_screen([](const Request& request) {
      if (request.fields.find("unwelcome")) throw Refusal(403, "go away");
    });
    router.add("GET", "/large", [](Call& call) { call.response.body = std::string(4'000'000, 'x'); });
    router.add("GET", "/fail/{code}", [](Call& call) {
      throw Error(*from_name<Code>(call.arguments[0]), "it \"failed\"", "Try 다시.");
    });
    router.add("GET", "/block", [this](Call& call) {
      ++running;
      EXPECT_TRUE(eventually([&] { return call.stop().stop_requested(); }));
      --running;
    });
    router.add("GET", "/stream/{pieces}", [this](Call& call) {
      for (int left = std::stoi(call.arguments[0]); left > 0; --left, ++written) call.write(piece);
      if (Parameters(call.request().target, {"fail"}).flag("fail")) throw Error(Code::kDamaged, "broken");
    });
    start({});
  }

  void start(const Limits& limits) {
    server.reset();
    unlink(path.c_str());
    server.emplace(listen_at(path), router, limits);
  }

  Fd open_with(std::string_view bytes) const {
    Fd socket = connect_to(path);
    send_all(socket, bytes);
    return socket;
  }

  Response get(const std::string& target, const ExchangeOptions& options = {}) const {
    return Client(connect_to(path)).exchange({.method = "GET", .target = target}, options);
  }

  const testing::Scratch scratch;
  const std::string path = scratch / "socket";
  const std::string piece = std::string(50'000, 'x');
  std::atomic<std::size_t> group_size = 0;
  std::atomic<bool> is_spared = false;
  std::atomic<int> running = 0;
  std::atomic<int> written = 0;
  std::binary_semaphore gate{0};
  Router router;
  std::optional<Server> server;
};

TEST_F(Http, AnswersPipelinedRequestsInOrderHoweverTheyAreCut) {
  const std::string requests =
      post("/group", "a") + "GET /names/b%20%2F HTTP/1.1\r\n\r\n" + post("/group?x", "c") +
      "POST /group HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nd\r\n2;x=y\r\nef\r\n0\r\nA: b\r\n\r\n" +
      post("/%67roup", "g") + post("/slow/h%2F/group", "") + post("/slow/i/%67roup", "") +
      post("/slow/j/group", "") + std::string(kLastRequest);
  for (const std::size_t step : {std::size_t{1}, std::size_t{7}, requests.size()}) {
    SCOPED_TRACE(step);
    const Fd socket = open_with("");
    for (std::size_t at = 0; at < requests.size(); at += step) {
      send_all(socket, requests.substr(at, step));
      get("/names/turn");  // The server has now seen that piece by itself.
    }
    EXPECT_THAT(receive_all(socket), ContainsRegex("<a>.*<b />.*<c>.*<def>.*<g>.*<h/>.*<i>.*<j>.*<end>$"));
  }
}

TEST_F(Http, LeavesToTheHandlerWhatAShortcutDoesNotAnswer) {
  EXPECT_EQ(get("/names/quick").body, "<shortcut>");
  EXPECT_EQ(get("/names/quick?decline").body, "<quick>");
  EXPECT_EQ(get("/names/quick?unknown").body, "<quick>");
  EXPECT_THAT(receive_all(open_with("GET /names/quick HTTP/1.0\r\n\r\n")), EndsWith("<shortcut>"));
  EXPECT_THAT(receive_all(open_with("GET /names/quick HTTP/1.0\r\nUnwelcome: 1\r\n\r\n")),
              HasSubstr("go away"));
}

TEST_F(Http, TakesAShortcutOnlyWhenNoEarlierAnswerIsDue) {
  const std::string quick = "GET /names/quick HTTP/1.1\r\n\r\n";
  const std::string last(kLastRequest);
  EXPECT_THAT(receive_all(open_with(post("/group", "a") + quick + last)),
              ContainsRegex("<a>.*<quick>.*<end>$"));
  EXPECT_THAT(receive_all(open_with(quick + post("/group", "a") + last)),
              ContainsRegex("<shortcut>.*<a>.*<end>$"));
  EXPECT_THAT(receive_all(open_with(quick + quick + last)), ContainsRegex("<shortcut>.*<quick>.*<end>$"));
}

TEST_F(Http, GoesOnServingWhileItsOwnHandlersWouldWait) {
  is_spared = true;
  const Fd held = open_with(post("/group", "hold"));
  EXPECT_TRUE(eventually([&] { return group_size == 1; }));
  EXPECT_EQ(get("/names/quick").body, "<quick>");
  gate.release();
  EXPECT_THAT(receive_some(held), EndsWith("<hold>"));
}

TEST_F(Http, GroupsTheRequestsThatComeWhileItIsBusy) {
  std::vector<Fd> sockets(10);
  for (Fd& socket : sockets) {
    socket = open_with(post("/group", "hello"));
    receive_some(socket);
  }
  const Fd first = open_with(post("/group", "hold") + post("/group", "too"));
  ASSERT_TRUE(eventually([&] { return group_size == 2; }));
  for (const Fd& socket : sockets) send_all(socket, post("/group", std::to_string(socket.get())));
  gate.release();
  for (const Fd& socket : sockets)
    EXPECT_THAT(receive_some(socket), EndsWith(fmt::format("<{}>", socket.get())));
  EXPECT_EQ(group_size, 10);
}

TEST_F(Http, GoesOnServingWhileAWorkerHasAGroup) {
  const Fd first = open_with(post("/slow/first/group", "hold"));
  ASSERT_TRUE(eventually([&] { return group_size == 1; }));
  const Fd good = open_with(post("/slow/good/group", ""));
  const Fd bad = open_with(post("/slow/bad/group", "bad"));
  open_with(post("/slow/gone/group", ""));
  EXPECT_EQ(get("/names/other").body, "<other>");
  gate.release();
  EXPECT_THAT(receive_some(first), EndsWith("<first>"));
  EXPECT_THAT(receive_some(good), EndsWith("<good>"));
  EXPECT_THAT(receive_some(bad), ::testing::StartsWith("HTTP/1.1 409"));
  EXPECT_EQ(group_size, 3);
}

TEST_F(Http, AnswersAWorkersGroupBeforeItShutsDown) {
  const Fd held = open_with(post("/slow/held/group", "hold"));
  const Fd blocked = open_with("GET /block HTTP/1.1\r\n\r\n");
  ASSERT_TRUE(eventually([&] { return group_size == 1 && running == 1; }));
  const std::jthread stopper([&] { server.reset(); });
  EXPECT_TRUE(eventually([&] { return running == 0; }));
  gate.release();
  EXPECT_THAT(receive_all(held), EndsWith("<held>"));
}

TEST_F(Http, InvitesTheBodyAndAnswersAClientThatHasFinishedSending) {
  const Fd socket = open_with("POST /group HTTP/1.1\r\nExpect: 100-Continue\r\nContent-Length: 2\r\n\r\n");
  EXPECT_EQ(receive_some(socket), "HTTP/1.1 100 Continue\r\n\r\n");
  send_all(socket, "hiGET /stream/20 HTTP/1.1\r\n\r\n");
  shutdown(socket.get(), SHUT_WR);
  EXPECT_THAT(receive_all(socket), ::testing::AllOf(HasSubstr("<hi>"), EndsWith("x\r\n0\r\n\r\n")));
}

TEST_F(Http, StreamsWithoutChunksToAnOldClient) {
  EXPECT_THAT(receive_all(open_with("GET /stream/1 HTTP/1.0\r\n\r\n")), EndsWith("\r\n\r\n" + piece));
}

TEST_F(Http, CarriesEachErrorToTheClient) {
  const std::pair<Code, int> cases[] = {{Code::kNotFound, 404},    {Code::kInvalid, 400},
                                        {Code::kConflict, 409},    {Code::kDamaged, 500},
                                        {Code::kUnavailable, 503}, {Code::kStopped, 503}};
  for (const auto& [code, status] : cases) {
    const Response response = get("/fail/" + std::string(name_of(code)));
    EXPECT_EQ(response.status, status);
    const Error error = error_of([&] { check_response(response); }).value();
    EXPECT_EQ(error.code(), code);
    EXPECT_STREQ(error.what(), "it \"failed\"");
    EXPECT_EQ(error.hint(), "Try 다시.");
  }
  EXPECT_EQ(get("/nowhere").status, 404);
  EXPECT_EQ(get("/names/%zz").status, 400);
  EXPECT_EQ(get("/group").status, 405);
  EXPECT_EQ(get("/group").fields.find("allow"), "POST");
}

TEST_F(Http, ReportsAFailureBeforeAStreamAndCutsOneThatHasBegun) {
  EXPECT_EQ(get("/stream/0?fail").status, 500);
  EXPECT_THROW(get("/stream/3?fail"), Disconnected);
}

TEST_F(Http, RefusesWhatPassesALimit) {
  start({.header_bytes = 1000, .body_bytes = 1'000'000, .buffered_bytes = 300'000});
  const std::string chunked = "POST /group HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::pair<std::string, int> cases[] = {
      {"hello there\r\n\r\n", 400},
      {"POST /group HTTP/1.1\r\nContent-Length: 1000001\r\n\r\n", 413},
      {post("/group", std::string(2'000'000, 'x')), 413},
      {chunked + "ffffff\r\n", 413},
      {"GET /" + std::string(2000, 'x'), 431},
      {chunked + std::string(2000, '0'), 431},
      {post("/group", std::string(900'000, 'x')), 503},
  };
  for (const auto& [request, status] : cases) {
    SCOPED_TRACE(request.substr(0, 80));
    const std::string reply = receive_all(open_with(post("/group", "first") + request));
    EXPECT_THAT(reply, ContainsRegex(fmt::format("<first>HTTP/1.1 {} .*\"message\"", status)));
  }
  const std::string within = post("/group", std::string(200'000, 'x')) + std::string(kLastRequest);
  EXPECT_THAT(receive_all(open_with(within)), EndsWith("<end>"));
}

TEST_F(Http, DropsAStalledRequestButNotAnIdleConnection) {
  start({.stall = 200ms});
  const Fd idle = open_with("");
  EXPECT_THAT(receive_all(open_with("POST /group HTT")), StartsWith("HTTP/1.1 408"));
  send_all(idle, kLastRequest);
  EXPECT_THAT(receive_all(idle), EndsWith("<end>"));
}

TEST_F(Http, DropsAClientThatDoesNotTakeItsReplyUnlessThatIsAStream) {
  start({.stall = 200ms});
  const Fd streamed = open_with("GET /stream/100 HTTP/1.1\r\nConnection: close\r\n\r\n");
  for (const std::string& request :
       {post("/group", std::string(4'000'000, 'y')), std::string("GET /large HTTP/1.1\r\n\r\n")}) {
    const Fd stalled = open_with(request);
    EXPECT_TRUE(wait_for(stalled.get(), POLLRDHUP, 60s));
  }
  EXPECT_EQ(std::ranges::count(receive_all(streamed), 'x'), 100 * piece.size());
}

TEST_F(Http, RefusesConnectionsPastTheLimitUntilOneEnds) {
  start({.connections = 1});
  Fd only = open_with("");
  EXPECT_THROW(check_response(get("/names/a")), Refusal);
  EXPECT_EQ(server->idle_for(), 0s);
  only = Fd();
  EXPECT_TRUE(eventually([&] { return server->idle_for() > 0s; }));
  EXPECT_EQ(get("/names/a").body, "<a>");
}

TEST_F(Http, ClientsThatDoNotReadHoldUpOnlyThemselves) {
  const Fd grouped = open_with(post("/group", std::string(4'000'000, 'y')) + std::string(kLastRequest));
  const Fd streamed = open_with("GET /stream/400 HTTP/1.1\r\nConnection: close\r\n\r\n");
  ASSERT_TRUE(eventually([&] { return written > 0 && group_size > 0; }));
  EXPECT_THAT(receive_some(open_with(post("/group", "me"))), EndsWith("<me>"));
  EXPECT_LT(written, 100);
  EXPECT_EQ(std::ranges::count(receive_all(grouped), 'y'), 4'000'000);
  EXPECT_EQ(std::ranges::count(receive_all(streamed), 'x'), 400 * piece.size());
}

TEST_F(Http, StopsAHandlerOnHangUpAndOnShutdown) {
  std::vector<Fd> sockets(20);
  for (Fd& socket : sockets) socket = open_with("GET /block HTTP/1.1\r\n\r\n");
  const Fd frozen = open_with("GET /stream/1000 HTTP/1.1\r\n\r\n");
  ASSERT_TRUE(eventually([&] { return running == 20 && written > 0; }));
  sockets.resize(5);
  EXPECT_TRUE(eventually([&] { return running == 5; }));
  server.reset();
  EXPECT_EQ(running, 0);
}

TEST_F(Http, TheClientStreamsAndKeepsItsConnection) {
  Client client(connect_to(path));
  std::size_t total = 0;
  const BodySink count = [&](Response& so_far) {
    EXPECT_LT(so_far.body.size(), 200'000);
    total += std::exchange(so_far.body, {}).size();
    return true;
  };
  client.exchange({.method = "GET", .target = "/stream/100"}, {.sink = count});
  EXPECT_EQ(total, 100 * piece.size());
  ASSERT_TRUE(client.is_reusable());
  client.exchange({.method = "GET", .target = "/stream/100"}, {.sink = [](Response&) { return false; }});
  EXPECT_FALSE(client.is_reusable());
}

TEST_F(Http, TheClientGivesUpOnSilenceOrAStop) {
  EXPECT_THROW(get("/block", {.silence = 20ms}), Silence);
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(get("/block", {.stop = stop.get_token()}), Disconnected);
}

TEST(Target, CarriesAnyTextAndRefusesWhatItCannotRead) {
  std::string target = "/a/" + percent_encode("b/ c?");
  add_parameter(target, "v", "x&y=+ 100% 한");
  target += "&v=[한]+%2B&n=-1";
  EXPECT_THAT(path_segments(target), ElementsAre("a", "b/ c?"));
  const Parameters parameters(target, {"v", "n"});
  EXPECT_THAT(parameters.all("v"), ElementsAre("x&y=+ 100% 한", "[한] +"));
  EXPECT_EQ(code_of([&] { parameters.text("v"); }), Code::kInvalid);
  EXPECT_EQ(code_of([&] { parameters.number("n"); }), Code::kInvalid);
  EXPECT_EQ(code_of([&] { Parameters(target, {"v"}).all("v"); }), Code::kInvalid);
}

}  // namespace
}  // namespace donelog::http
