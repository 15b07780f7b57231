#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/base/text.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;

class Requests : public ::testing::Test {
 protected:
  Requests() { box.ok({"emit", "c++", "task+5"}); }

  // The response, with its header.
  std::string curl(const std::string& target, const std::string& options = "") const {
    return box
        .shell(fmt::format("curl -si --unix-socket \"$DONELOG_STORE/donelog.sock\" {} {}", options,
                           shell_word("http://localhost" + target)))
        .out;
  }
  std::string status(const std::string& target, const std::string& options = "") const {
    return curl(target, options).substr(9, 3);
  }
  static std::string binary_mode(const std::string& more, const std::string& source = "s") {
    return fmt::format("-H ce-specversion:1.0 -H ce-type:t -H ce-id:{} -H ce-source:{} -d 1 {}",
                       random_hex(8), source, more);
  }

  Sandbox box;
};

TEST_F(Requests, WithACodedBodyAreRefused) {
  const std::pair<const char*, const char*> cases[] = {
      {"-H 'Content-Encoding: gzip'", "415"},
      {"-H 'Content-Encoding: identity' -H 'Content-Encoding: br'", "415"},
      {"-H 'Transfer-Encoding: gzip'", "400"},
      {"-H 'Transfer-Encoding: gzip, chunked'", "501"},
      {"-H 'Transfer-Encoding: chunked, gzip'", "400"},
      {"-H 'Transfer-Encoding: Chunked' -H 'Content-Encoding: Identity'", "201"},
  };
  for (const auto& [fields, expected] : cases) {
    EXPECT_EQ(status("/v1/events", binary_mode(fields)), expected) << fields;
  }
  EXPECT_EQ(box.records().size(), 2);
  EXPECT_THAT(curl("/v1/acks", "-d {} -H content-encoding:gzip"), HasSubstr("accept-encoding: identity"));
}

TEST_F(Requests, ByHeadGetTheHeaderOfAGetAndLeaveTheConnectionFit) {
  for (const char* target : {"/v1/head", "/v1/events", "/v1/events?last=0", "/v1/audit", "/metrics"}) {
    const std::string both =
        curl(target, fmt::format("-I -w '%{{num_connects}}' -H accept:text/event-stream {}",
                                 shell_word(std::string("http://localhost") + target)));
    EXPECT_THAT(both, ::testing::MatchesRegex("HTTP/1.1 200.*\r\n\r\n1HTTP/1.1 200.*\r\n\r\n0")) << target;
  }
  EXPECT_THAT(curl("/v1/head", "-X PUT"), HasSubstr("allow: GET, HEAD"));
}

TEST_F(Requests, KeepAHeaderThatCannotHaveBeenEncodedAsItWasSent) {
  const std::pair<std::string, std::string> cases[] = {
      {"disk 95% full", "disk 95% full"},
      {"100%", "100%"},
      {"50%de%20", "50%de%20"},
      {"95%25%20full", "95% full"},
      {R"("a \"b")", R"(a "b)"},
      {R"("a" or "b")", R"("a" or "b")"},
      {"caf\xE9", "café"},
  };
  for (const auto& [sent, stored] : cases) {
    EXPECT_EQ(status("/v1/events", binary_mode("-H " + shell_word("ce-subject: " + sent), "/a%20b")), "201");
    EXPECT_EQ(box.records().back()["stream"].string(), stored);
    EXPECT_EQ(box.records().back()["event"]["source"].string(), "/a%20b");
  }
}

TEST_F(Requests, ThatLostAPlusToTheQueryAreRefused) {
  EXPECT_EQ(status("/v1/events?expect=a+b@0", binary_mode("-H ce-subject:a+b")), "400");
  EXPECT_EQ(status("/v1/events?expect=a%41@0", binary_mode("-H ce-subject:a%2541")), "400");
  EXPECT_EQ(status("/v1/events?expect=task+5@0", binary_mode("")), "400");
  for (const char* target : {"/v1/events?stream=task+5", "/v1/events?type=c++", "/v1/wait?stream=task+5"}) {
    EXPECT_THAT(curl(target), HasSubstr("write + as %2B")) << target;
  }
  for (const char* expected : {"201", "409"}) {
    EXPECT_EQ(status("/v1/events?expect=a+b@0", binary_mode("-H 'ce-subject: a b'")), expected);
    EXPECT_EQ(status("/v1/events?expect=a%2Bb@0", binary_mode("-H ce-subject:a+b")), expected);
  }
}

TEST_F(Requests, AreRefusedWhereAPartWouldBeIgnored) {
  const std::pair<const char*, const char*> cases[] = {
      {"/v1/events", "-X GET -d stream=a"},
      {"/v1/rebuild", R"(-d '{"dry_run":true}')"},
      {"/v1/tasks/t/finish", R"(-d '{"state":"failed","state":"done"}')"},
  };
  for (const auto& [target, options] : cases) EXPECT_EQ(status(target, options), "400") << target;
  EXPECT_EQ(status("/v1/events", binary_mode("-H ce-data_base64:AA==")), "400");
}

TEST_F(Requests, CannotAddAnInvalidEventThoughOneThatIsStoredIsRestored) {
  const Result result = box.shell(R"(set -e
    donelog log --json | sed 's/"type":/"x":{"a":1.5},"Bad":null,&/' >export
    donelog restore export --store copy >/dev/null
    donelog log --json --store copy --to 1 | cmp - export
    donelog import export --store copy
    sed 's/"id":"/&new/' export | donelog import - --store copy)");
  EXPECT_EQ(result.out,
            "Added 0 events; 1 already there; 0 rejected.\nAdded 0 events; 0 already there; 1 rejected.\n");
  EXPECT_THAT(result.err, HasSubstr("attribute \"x\""));
}

}  // namespace
}  // namespace donelog::testing
