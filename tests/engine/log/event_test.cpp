#include "engine/log/event.h"

#include <gmock/gmock.h>

#include "engine/json/codec.h"
#include "engine/log/log.h"
#include "tests/support/scratch.h"

namespace donelog {
namespace {

using testing::code_of;
using testing::error_of;
using ::testing::HasSubstr;

std::string with(const std::string& members) {
  return R"({"specversion":"1.0","id":"1","source":"ci","type":"t")" + members + "}";
}

std::string nested(std::size_t depth) {
  return std::string(depth, '[') + std::string(depth, ']');
}

TEST(Json, CompactKeepsEveryToken) {
  EXPECT_EQ(
      json::compact("\xEF\xBB\xBF{ \"z\" : [ 12345678901234567890123, 0.1234567890123456789, 1E400 ],\r\n"
                    " \"a\" : \"한 \\\" \\u0041 \\\\\" }\n"),
      R"({"z":[12345678901234567890123,0.1234567890123456789,1E400],"a":"한 \" \u0041 \\"})");
}

TEST(Json, CompactRefusesWhatIsNotOneValue) {
  for (const std::string& text : std::initializer_list<std::string>{
           "", "{", "{} {}", "[1,]", "01", "1 2", "tr ue", "NaN", "{'a':1}", "\"\xff\"", "\"a\nb\"",
           std::string("{}\0x", 4), nested(129), std::string(1'000'000, '[')}) {
    EXPECT_EQ(code_of([&] { json::compact(text); }), Code::kInvalid) << text.substr(0, 20);
  }
  EXPECT_EQ(json::compact(nested(128)), nested(128));
}

TEST(Json, EqualityIsExactAndIgnoresSpelling) {
  const struct {
    const char* a;
    const char* b;
    bool equal;
  } cases[] = {
      {R"({"a":1,"b":[{"c":2,"d":3}]})", R"({"b":[{"d":3,"c":2}],"a":1})", true},
      {R"("\u0041\/")", R"("A/")", true},
      {"[100,0.50,-0]", "[1e+2,5E-1,0.0]", true},
      {"12345678901234567890123", "12345678901234567890124", false},
      {"0.1234567890123456789", "0.1234567890123456788", false},
      {"[1,2]", "[2,1]", false},
      {"1", "-1", false},
      {"1", R"("1")", false},
      {"{}", "[]", false},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(json::canonical(json::View(c.a)) == json::canonical(json::View(c.b)), c.equal)
        << c.a << ' ' << c.b;
  }
}

TEST(Json, ViewFindsOnlyItsOwnMembers) {
  const json::View view(R"({"a":{"b":"},\\"},"\u0062":"x\"y","c":null})");
  EXPECT_EQ(view["b"].string(), "x\"y");
  EXPECT_EQ(view["a"]["b"].string(), "},\\");
  EXPECT_EQ(view["c"].kind(), json::Kind::kNull);
  EXPECT_EQ(view["d"].kind(), json::Kind::kAbsent);
}

TEST(Json, DecodeNamesTheMemberAtFault) {
  const auto message = [](const char* text) {
    return std::string(
        error_of([&] { json::decode<Receipt>(json::View(text), json::Unknown::kRefuse); }).value().what());
  };
  EXPECT_THAT(message(R"({"position":-1})"), HasSubstr("position must be a whole number"));
  EXPECT_THAT(message(R"({"duplicate":"no"})"), HasSubstr("duplicate must be true or false"));
  EXPECT_THAT(message(R"({"postion":1})"), HasSubstr("postion"));
}

TEST(Event, ItsStreamIsItsSubjectOrElseItsSource) {
  EXPECT_EQ(Event::parse(with(R"(,"subject":"작업")")).stream(), "작업");
  EXPECT_EQ(Event::parse(with(R"(,"subject":null)")).stream(), "ci");
  EXPECT_EQ(Event::parse(with(",\"data\":" + nested(128))).stream(), "ci");
}

TEST(Event, RefusalNamesTheCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"[]", "must be a JSON object"},
      {R"({"id":"1","source":"ci","type":"t"})", "no specversion"},
      {R"({"specversion":"0.3","id":"1","source":"ci","type":"t"})", "specversion must be"},
      {R"({"specversion":"1.0","source":"ci","type":"t"})", "no id"},
      {R"({"specversion":"1.0","id":"","source":"ci","type":"t"})", "id is empty"},
      {R"({"specversion":"1.0","id":7,"source":"ci","type":"t"})", "id must be a string"},
      {R"({"specversion":"1.0","id":"1","source":"a b","type":"t"})", "not a URI reference"},
      {with(R"(,"id":"2")"), "\"id\" twice"},
      {with(R"(,"subject":"a\nb")"), "control character"},
      {with(",\"subject\":\"" + std::string(513, 's') + '"'), "over the limit of 512"},
      {with(R"(,"time":"2026-07-03 14:05")"), "RFC 3339"},
      {with(R"(,"Task_Id":"1")"), "cannot name a CloudEvents attribute"},
      {with(R"(,"data":1,"data_base64":"AA==")"), "both data and data_base64"},
      {with(R"(,"data_base64":"A")"), "not base64"},
      {with(",\"data\":" + nested(129)), "128 deep"},
      {with(",\"data\":\"" + std::string(kMaxEventBytes, 'x') + '"'), "limit of 1 MiB"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.second);
    const Error error = error_of([&] { Event::parse(c.first); }).value();
    EXPECT_EQ(error.code(), Code::kInvalid);
    EXPECT_THAT(error.what(), HasSubstr(c.second));
  }
}

TEST(Record, ReadsBackAStreamThatLooksLikeItsOwnSyntax) {
  const std::string stream = R"(","version":9,"recorded":"\)";
  std::string line;
  append_record(line, Position{7}, stream, Version{2}, "2026-07-03T01:02:03.456789Z", with(""));
  const Record record(line);
  EXPECT_EQ(record.position(), Position{7});
  EXPECT_EQ(record.stream(), stream);
  EXPECT_EQ(record.version(), Version{2});
  EXPECT_EQ(format_time(record.recorded()), "2026-07-03T01:02:03.456789Z");
  EXPECT_EQ(record.event().text(), with(""));
}

}  // namespace
}  // namespace donelog
