#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;

class ImportFiles : public ::testing::Test {
 protected:
  Result import(const std::string& file, const std::string& flags = "--type row") const {
    return box.shell(fmt::format("donelog import {} {} --json", file, flags));
  }
  // The exit status, then added, duplicates, rejected and shared.
  static std::string counts(const Result& result) {
    const Json row = result.row();
    return fmt::format("{}: {} {} {} {}", result.status, row["added"].text, row["duplicates"].text,
                       row["rejected"].text, row["shared"].text);
  }
  void sh(const std::string& script) const {
    const Result result = box.shell(script);
    ASSERT_EQ(result.status, 0) << script << result;
  }
  // One row for each letter.
  void write_rows(std::string_view name, std::string_view users) const {
    std::string text;
    for (const char user : users) text += fmt::format("{{\"e\":\"login\",\"u\":\"{}\"}}\n", user);
    write_file(box / name, text);
  }
  std::string users() const { return box.shell("donelog log --json | jq -j .event.data.u").out; }

  Sandbox box;
};

TEST_F(ImportFiles, ThatAreCompressedReadAsPlainOnes) {
  sh(R"(seq 9000 | sed 's/.*/{"n":&,"pad":"0123456789"}/' >rows; head -c 100001 rows >a; tail -c +100002 rows >b
        gzip -k rows a b; zstd -q rows a b)");
  EXPECT_EQ(counts(import("rows.gz")), "0: 9000 0 0 0");
  for (const char* input : {"cat rows", "cat rows.zst", "cat a.gz b.gz", "cat a.zst b.zst", "cat a.gz b.zst",
                            "cat rows.gz; head -c 999 /dev/zero", "zstd --long=28 <rows",
                            R"(printf 'P*M\x18\1\0\0\0x'; cat rows.zst)"}) {
    EXPECT_EQ(counts(box.shell(fmt::format("({}) | donelog import - --type row --json", input))),
              "0: 0 9000 0 0")
        << input;
  }
}

TEST_F(ImportFiles, ThatAreCutShortKeepTheirWholeRows) {
  for (const std::string tool : {"gzip", "zstd"}) {
    sh(fmt::format("seq 100000 140000 >rows; {} <rows >whole; head -c -200 whole >cut", tool));
    const Result cut = import("cut", "--type " + tool);
    EXPECT_EQ(cut.status, 2);
    ASSERT_EQ(json_lines(cut.err).size(), 1) << cut;
    EXPECT_THAT(cut.err, HasSubstr("cut short"));
    EXPECT_GT(cut.row()["added"].number(), 0);
    EXPECT_EQ(import("whole", "--type " + tool).err, "");
    sh(fmt::format("donelog log --type {} --json | jq .event.data | cmp - rows", tool));
  }
}

TEST_F(ImportFiles, ThatAreNotJsonGetOneMessageAndStoreNothing) {
  sh(R"(seq 20000 | sed 's/.*/{"n":&}/' >rows)");
  const std::pair<const char*, const char*> cases[] = {
      {"tar c rows", "not text"},
      {"tar cz rows", "not text"},
      {"cat \"$(command -v donelogd)\"", "not text"},
      {"gzip <rows | head -c -8; printf 12345678", "damaged"},
      {"zstd <rows | head -c -4; printf 1234", "damaged"},
      {"iconv -t UTF-16 rows", "UTF-16"},
      {"iconv -t UTF-16LE rows", "UTF-16"},
      {"iconv -t UTF-16BE rows | gzip", "UTF-16"},
      {"iconv -t UTF-32 rows", "UTF-32"},
      {"echo id,name; seq -f %g,x 20000", "CSV"},
      {"echo id; seq 50", "CSV"},
      {R"(printf '[1] started\n[2] stopped by\nthe user\n')", "not JSON"},
  };
  for (const auto& [make, cause] : cases) {
    SCOPED_TRACE(make);
    sh(fmt::format("({}) >file", make));
    const Result result = import("file");
    EXPECT_EQ(result.status, 2);
    EXPECT_EQ(json_lines(result.err).size(), 1);
    EXPECT_THAT(result.err, HasSubstr(cause));
    ASSERT_FALSE(box.owner());
  }
  sh(R"(printf 'Title\n\0\0\0\n{"a":1}\n' >file)");
  EXPECT_EQ(counts(import("file")), "2: 1 0 2 0");
}

TEST_F(ImportFiles, ThatShareARowSaySoAndOneCommandAddsJustThose) {
  write_rows("mon", "ab");
  write_rows("tue's", "ca");
  write_rows("wed", "ad");
  import("mon");
  const Result tuesday = import("\"tue's\"");
  EXPECT_EQ(counts(tuesday), "0: 1 1 0 1");
  EXPECT_THAT(tuesday.err, HasSubstr("1 row was taken for another file's"));
  const std::string hint = json_lines(tuesday.err).at(0)["hint"].string();
  const std::string command = hint.substr(hint.find("donelog import")) + " --json";
  EXPECT_EQ(counts(box.shell(command)), "0: 1 1 0 0");
  EXPECT_EQ(counts(box.shell(command)), "0: 0 2 0 0");
  EXPECT_EQ(import("\"tue's\"").err, "");

  EXPECT_EQ(counts(import("wed", "--type row --add-shared")), "0: 2 0 0 0");
  write_rows("tue's", "cae");
  EXPECT_EQ(counts(box.shell(command)), "0: 1 2 0 0");
  EXPECT_EQ(users(), "abcadae");
  write_rows("thu", "fab");
  EXPECT_EQ(counts(import("thu")), "0: 1 2 0 2");
}

TEST_F(ImportFiles, ThatGrewOrWereMendedOrMovedShareNothing) {
  const std::pair<const char*, const char*> steps[] = {
      {"aac", "0: 3 0 0 0"}, {"aac", "0: 0 3 0 0"}, {"aaca", "0: 1 3 0 0"}, {"aabca", "0: 1 4 0 0"}};
  for (int i = 0; const auto& [rows, expected] : steps) {
    const std::string name = std::to_string(++i);
    write_rows(name, rows);
    EXPECT_EQ(counts(import(name, "--type row --add-shared")), expected) << rows;
    box.ok({"emit", "other", "stream"});
  }
}

TEST_F(ImportFiles, CanHaveTheirRowsInsideAnObject) {
  write_file(box / "list", R"({"kind":"a\"[","tags":["items"],"meta":{"items":1},
    "items":[{"u":"a"},
             {"u":oops},
             {"u":"b"}],"next":[{"u":"x"}]}
    {"items":null} {"it\u0065ms":[{"u":"c"}]})");
  const Result list = import("list", "--type row --rows items");
  EXPECT_EQ(counts(list), "2: 3 0 1 0");
  EXPECT_THAT(list.err, HasSubstr("line 3, element 2"));
  EXPECT_EQ(users(), "abc");

  write_file(box / "small", R"({"hits":{"a/b":[{"u":"a"}]}})");
  sh(R"(jq -n '{hits:{"a/b":[range(900)|{n:.,pad:("x"*10000)}]}}' >large)");
  for (const char* arguments :
       {"small", "small --type whole", "small --type row --rows hits", "large --type row"}) {
    EXPECT_THAT(import(arguments, "").err, ::testing::ContainsRegex("--rows '?/hits/a~1b")) << arguments;
  }
  EXPECT_EQ(counts(import("large", "--type row --rows /hits/a~1b")), "0: 900 0 0 0");
  write_file(box / "cut", R"({"items":[{"u":"a"}],"ne)");
  EXPECT_EQ(counts(import("cut", "--type cut --rows items")), "2: 1 0 1 0");
}

}  // namespace
}  // namespace donelog::testing
