#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/log/event.h"
#include "tests/support/scratch.h"

namespace donelog {
namespace {

std::string event_with(std::string_view members) {
  return fmt::format(R"({{"specversion":"1.0","source":"s","type":"t","id":"1",{}}})", members);
}

TEST(Attributes, ThatBreakTheSpecificationAreRefusedByNameUnlessTheyAreStored) {
  for (const std::string_view member :
       {R"("x":1.5)", R"("x":1e2)", R"("x":2147483648)", R"("x":{"a":1})", R"("x":[])", R"("Bad":null)",
        R"("x":"a\nb")", R"("x":"\u0085")", R"("x":"\ud83d")", R"("subject":"\uffff")", R"("x":"\ufdd0")",
        R"("x":"\ud83f\udffe")", R"("datacontenttype":"json")", R"("datacontenttype":"text/plain; charset")",
        R"("datacontenttype":"text/xml","data":{})"}) {
    SCOPED_TRACE(member);
    const auto error = testing::error_of([&] { Event::parse(event_with(member)); });
    ASSERT_TRUE(error);
    EXPECT_THAT(error->what(), ::testing::HasSubstr(std::string(member.substr(0, member.find(':')))));
    EXPECT_EQ(Event(event_with(member)).id(), "1");
  }
}

TEST(Attributes, ThatKeepItAreTakenAsTheyAreSpelt) {
  for (const std::string_view member :
       {R"("x":-2147483648)", R"("x":false)", R"("x":null)", R"("x":"")", R"("x":"\ud83d\ude80 \ufffd 한")",
        R"("datacontenttype":"Application/A+JSON ; a=\"b;\\\"\";c=d","data":{})",
        R"("datacontenttype":"text/xml","data":"<a/>")"}) {
    EXPECT_EQ(Event::parse(event_with(member)).text(), event_with(member));
  }
}

TEST(Json, CompactMendsCutCharactersAndNothingElse) {
  EXPECT_EQ(json::compact(R"({"\udc00":"\ud83d\ud83d\ude80\\ud83d\uD83Dx"})"),
            R"({"\ufffd":"\ufffd\ud83d\ude80\\ud83d\ufffdx"})");
  EXPECT_EQ(json::compact("\"한\xEA\""), "\"한\uFFFD\"");
  for (const char* text : {"\"caf\xE9\"", "\"\xB0\xA1\"", R"("\ud83)", R"(["\ud83d",])"}) {
    EXPECT_EQ(testing::code_of([&] { json::compact(text); }), Code::kInvalid) << text;
  }
}

}  // namespace
}  // namespace donelog
