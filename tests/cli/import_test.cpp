#include <algorithm>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/client/import/row_reader.h"
#include "cli/client/import/tally.h"
#include "engine/base/text.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// Each row as LINE:TEXT without white space, or as FIRST-LAST!FAULT. The text arrives in pieces of `piece`
// bytes.
std::string rows_of(std::string_view text, std::size_t piece) {
  cli::RowReader reader(
      [&](std::span<char> buffer) {
        const std::size_t size = text.copy(buffer.data(), std::min(piece, buffer.size()));
        text.remove_prefix(size);
        return size;
      },
      /*max_bytes=*/400);
  constexpr std::array kFaults{"", "cut", "trailing", "large", "deep", "open"};
  Words rows;
  while (const auto row = reader.next()) {
    std::string bare(row->text);
    std::erase_if(bare, [](char c) { return c == ' ' || c == '\n'; });
    rows.push_back(row->fault == cli::Row::Fault::kNone
                       ? fmt::format("{}:{}", row->line, bare)
                       : fmt::format("{}-{}!{}", row->line, row->last_line,
                                     kFaults.at(static_cast<std::size_t>(row->fault))));
  }
  return join(rows, " ");
}

std::string double_quoted(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return text;
}

TEST(RowReader, FindsTheRowsAndLosesNoneToABrokenOne) {
  const std::string large(1000, 'x');
  const struct {
    std::string text;
    std::string rows;
  } cases[] = {
      {"", ""},
      {"[ ]", ""},
      {"\xEF\xBB\xBF{}\r\n\r\n {'a':1} \r{}\n\xEF\xBB\xBF{}", "1:{} 3:{'a':1} 4:{} 5:{}"},
      {"{}{'a':'}\\'{\\\\'} {},\n{}", "1:{} 1:{'a':'}\\'{\\\\'} 1:{} 2:{}"},
      {"[\n {\n  'a': [1]\n },\n 2, 'x,]'\n]\n[{}]", "2:{'a':[1]} 5:2 5:'x,]' 7:{}"},
      {"[1,2]\n[3]\n", "1:[1,2] 2:[3]"},
      {"// note\n[{},{}]", "1://note 2:{} 2:{}"},
      {"[1,2]\n", "1:1 1:2"},
      {"{'a':'cu\n{}\n", "1-1!cut 2:{}"},
      {"{'a':'cu\\\n{}\n", "1-1!cut 2:{}"},
      {"{'a':1,\n{}\n", "1-1!cut 2:{}"},
      {"{'a':\n{}\n", "1-1!cut 2:{}"},
      {"{}\n{'a':[\n {}\n{}\n", "1:{} 2-2!cut 3:{} 4:{}"},
      {"{'a':1}],'b':2}\n{}", "1-1!trailing 2:{}"},
      {"see {'a':1}\n{}", "1:see{'a':1} 2:{}"},
      {"{\n 'a': 'cu\n 'b': [\n  {}\n ]\n}\n{\n}", "1-6!cut 7:{}"},
      {"[{\n 'a': 'cu\n}, {\n}]", "1-3!cut 3:{}"},
      {"[\n {},\n {'a':1,\n {}\n]", "2:{} 3-3!cut 4:{}"},
      {"[{},\n{},\n", "1:{} 2:{} 2-2!open"},
      {"[{},{'a'", "1:{} 1-1!cut"},
      {"{'a':'" + large + "\n{}", "1-1!large 2:{}"},
      {"[{'a':'" + large + "'},{}]", "1-1!large 1:{}"},
      {"{\n 'a':'" + large + "',\n 'b':{}\n}\n{}", "1-4!large 5:{}"},
      {"{'a':" + std::string(200, '[') + "\n{}", "1-1!deep 2:{}"},
  };
  for (const auto& c : cases) {
    for (const std::size_t piece : {1U, 7U, 100'000U}) {
      EXPECT_EQ(rows_of(double_quoted(c.text), piece), double_quoted(c.rows)) << c.text << piece;
    }
  }
}

TEST(RowReader, ReadsTheLinesAroundOneThatIsCutAnywhere) {
  const std::string row = double_quoted("{'a':[{'b':'x\\'y'},[1,{}]],'c':{'d':null}}");
  for (std::size_t size = 1; size < row.size(); ++size) {
    EXPECT_EQ(rows_of(fmt::format("{0}\n{1}\n{0}\n{0}", row, row.substr(0, size)), 5),
              fmt::format("1:{0} 2-2!cut 3:{0} 4:{0}", row));
  }
}

TEST(RowReader, RecoversAlikeWhereverAReadEndsInARowAtTheLimit) {
  for (std::size_t size = 380; size < 410; ++size) {
    const std::string text = double_quoted("{'a':\n{}\n,'b':'" + std::string(size, 'x') + "' \n{}");
    for (const std::size_t piece : {1U, 3U, 7U})
      EXPECT_EQ(rows_of(text, piece), rows_of(text, text.size())) << size << ' ' << piece;
  }
}

TEST(Tally, CountsExactlyPastItsMemory) {
  const Scratch scratch;
  cli::Tally tally(scratch.path(), /*buckets_in_memory=*/2);
  std::mt19937_64 random(seed_or(1));
  std::vector<std::pair<cli::Digest, std::uint32_t>> model(2000);
  for (auto& [digest, count] : model) digest = {random(), random()};
  for (int i = 0; i < 8000; ++i) {
    auto& [digest, count] = model[random() % model.size()];
    ASSERT_EQ(tally.add(digest), ++count);
  }
}

// The exit status, then added, duplicates and rejected.
std::string outcome(const Result& result) {
  const Json row = result.row();
  return fmt::format("{}: {} {} {}", result.status, row["added"].text, row["duplicates"].text,
                     row["rejected"].text);
}

Result import_text(const Sandbox& box, const std::string& text, Words flags = {}) {
  write_file(box / "rows", double_quoted(text));
  flags.insert(flags.begin(), {"import", "rows", "--json"});
  return box.run(flags);
}

Words attribute(const Sandbox& box, std::string_view name) {
  Words values;
  for (const Json& record : box.records()) values.push_back(record["event"][name].text);
  return values;
}

TEST(Import, AddsOnlyWhatIsNewHoweverTheFileIsSavedOrMended) {
  const Sandbox box;
  const auto again = [&](const std::string& text) {
    return outcome(import_text(box, text, {"--type", "t"}));
  };
  EXPECT_EQ(again("{'a':1,'b':'é'}\n{'cut\n{'a':1,'b':'é'}\n{'a':[1,2]}\n"), "2: 3 0 1");
  EXPECT_EQ(again("\xEF\xBB\xBF[\r\n {'b': '\\u00e9',\r\n  'a': 1.0},\r\n{'a':1,'b':'é'},{'a':[1,2]}]"),
            "0: 0 3 0");
  EXPECT_EQ(again("{'a':1,'b':'é'}\n{'cut':0}\n{'a':1,'b':'é'}\n{'a':[1,2]}\n"), "0: 1 3 0");
  EXPECT_EQ(again("{'a':[2,1]}{'b':1,'a':'é'}{'a':1,'b':'é'}{'a':1,'b':'é'}{'a':1,'b':'é'}"), "0: 3 2 0");
  EXPECT_EQ(outcome(import_text(box, "{'a':[1,2]}", {"--type", "t", "--stream", "other"})), "0: 1 0 0");
  // A change to the hash would make every earlier import look new.
  import_text(box, "{'x':1}", {"--type", "row", "--stream", "ledger"});
  EXPECT_EQ(attribute(box, "id").back(), "\"f9dbcb1d00b7fed9a50c8670f7425039-1\"");
}

TEST(Import, NamesEachBadRowAndTakesTheOthers) {
  const Sandbox box;
  box.write_in_store("donelog.conf", "[key]\nfile = " + box / "keys" + "\nname = K\n");
  write_file(box / "keys", "K=s3cret-key\n");
  const std::string start = "{'specversion':'1.0','source':'s','type':'t',";
  const std::pair<std::string, std::string> bad[] = {
      {start + "'id':'cut", "cut short"},
      {start + "'id':'1','data':2}", "belongs to a different event"},
      {start + "'data':2}", "has no id"},
      {start + "'id':'2','data':NaN}", "not valid JSON"},
      {start + "'id':'2','data':'" + std::string(1 << 20, 'x') + "'}", "limit of 1 MiB"},
      {start + "'id':'2','data':'" + std::string(9 << 20, 'x'), "limit of 1 MiB"},
      {start + "'id':'2','data':" + std::string(129, '[') + std::string(129, ']') + "}", "128 deep"},
      {start + "'id':'2','time':'01/02/2024'}", "ambiguous"},
      {start + "'id':'2','time':20240102}", "ambiguous"},
      {start + "'id':'2','data':'s3cret-key'}", "key"},
      {"{'specversion':'1.0','id':'2','source':'s','type':'task.done'}", "--type-prefix"},
      {"{'specversion':'1.0','id':'2','source':'urn:donelog:x','type':'t'}", "restore"},
      {"{'id':'2'}", "--type-from"},
  };
  std::string text = start + "'id':'1'}\n";
  for (const auto& [row, cause] : bad) text += fmt::format("{}\n{}'id':'at {}'}}\n", row, start, text.size());
  const Result result = import_text(box, text);
  EXPECT_EQ(outcome(result), "2: 14 0 13");
  EXPECT_THAT(result.err, Not(HasSubstr("s3cret")));
  const std::vector<Json> errors = json_lines(result.err);
  ASSERT_EQ(errors.size(), std::size(bad));
  for (std::size_t i = 0; i < errors.size(); ++i) {
    EXPECT_THAT(errors[i].text, HasSubstr(fmt::format("\"line {}: ", 2 * i + 2)));
    EXPECT_THAT(errors[i].text, HasSubstr(bad[i].second));
  }
}

TEST(Import, ReadsOtherSpellingsOfAnEventAsTheCleanOne) {
  const Sandbox box;
  const auto event = [](std::string_view id, std::string_view time) {
    return fmt::format("{{'specversion':'1.0','id':{0},'source':'s','type':'t','subject':{0},'time':{1}}}\n",
                       id, time);
  };
  std::string text = event("'7'", "'2026-07-03T01:02:03Z'");
  for (const char* time : {"1783040523", "1783040523000", "1783040523000000000", "1.783040523e9",
                           "'1783040523'", "'2026-07-03 01:02:03'", "'2026/7/3 10:02:03 +0900'"}) {
    text += event("7", time);
  }
  write_file(box / "rows", double_quoted(text));
  EXPECT_EQ(outcome(box.run({"import", "rows", "--json"}, {.env = {{"TZ", "KST-9"}}})), "0: 1 7 0");
}

TEST(Import, TakesALedgerWithForeignAndCorruptRowsInOneCommand) {
  const Sandbox box;
  const std::string ledger =
      "{'event':'PICKUP_WAKE_BUILT','task_id':'task-544.1','at':{'a/b':['2026-07-03T10:02:03.5+09:00']}}\n"
      "{'task_id':2720,'role':'수집'}\n{'event':'PICKUP_WA\n{'event':null}\n";
  Words flags = {"--type-from", "event", "--stream-from", "task_id", "--time-from", "/at/a~1b/0"};
  const Result strict = import_text(box, ledger, flags);
  EXPECT_EQ(outcome(strict), "2: 1 0 3");
  EXPECT_THAT(strict.err, HasSubstr(R"(line 2: the row has no \"event\" for its type)"));

  flags.insert(flags.end(), {"--type", "row", "--stream", "ledger"});
  const Result tolerant = import_text(box, ledger, flags);
  EXPECT_EQ(outcome(tolerant), "2: 2 1 1");
  EXPECT_THAT(tolerant.err, HasSubstr("2 rows had no"));
  EXPECT_THAT(box.ok({"log"}).column("stream"), ElementsAre("task-544.1", "2720", "ledger"));
  EXPECT_THAT(attribute(box, "time"), ElementsAre("\"2026-07-03T10:02:03.5+09:00\"", "", ""));
}

TEST(Import, TakesAnotherStoresTaskEventsOnlyUnderOtherNames) {
  const Sandbox box;
  box.ok({"finish", "a", "done"});
  const Launch exported{.input = box.ok({"log"}).out};
  EXPECT_EQ(outcome(box.run({"import", "-", "--json"}, exported)), "2: 0 0 2");
  EXPECT_EQ(outcome(box.ok({"import", "-", "--type-prefix", "old.", "--source", "old"}, exported)),
            "0: 2 0 0");
  EXPECT_EQ(attribute(box, "type").back(), "\"old.task.done\"");
}

TEST(Import, RefusesBadUsageOnceAndRecordsNothing) {
  const Sandbox box;
  write_file(box / "rows", "{}\n{}\n");
  write_file(box / "wide", std::string("\xFF\xFE{\0}\0", 6));
  const Words cases[] = {{"rows", "--stream", "s"},
                         {"rows", "--type", ""},
                         {"rows", "--type", "task.done"},
                         {"rows", "--type", "t", "--source", "a b"},
                         {"rows", "--type-from", "/~2"},
                         {"absent"},
                         {"."},
                         {"wide"}};
  for (Words words : cases) {
    words.insert(words.begin(), {"import", "--json"});
    const Result result = box.run(words);
    EXPECT_EQ(result.status, 2) << result;
    EXPECT_EQ(json_lines(result.err).size(), 1) << result;
  }
  EXPECT_FALSE(box.owner());
}

TEST(Import, KeepsOrderAndAddsEachRowOnceThoughEitherProcessIsKilled) {
  const Sandbox box;
  std::string text;
  for (int i = 0; i < 60'000; ++i) text += fmt::format("{{\"n\":{}}}\n", i / 2);
  write_file(box / "rows", text);
  const auto has_reached = [&](std::uint64_t position) {
    return !box.run({"log", "--json", "--from", std::to_string(position), "--last", "1"}).out.empty();
  };
  {
    const Process first =
        box.spawn({"/bin/bash", "-c", "(head -n 15001 rows; sleep 300) | donelog import - --type t"});
    ASSERT_TRUE(eventually([&] { return has_reached(15'001); })) << "rows from a pipe go in as they come";
  }
  Process second = box.start({"import", "rows", "--type", "t"});
  ASSERT_TRUE(eventually([&] { return has_reached(15'002); }));
  box.kill_owner();
  EXPECT_EQ(second.wait().status, 0);
  EXPECT_EQ(box.shell("donelog log --json | jq -c .event.data | cmp - rows").status, 0);
}

TEST(Import, ShowsProgressOnATerminalOnly) {
  const Sandbox box;
  write_file(box / "rows", "{}\n");
  const std::string script = "donelog import rows --type t 2>&1";
  EXPECT_THAT(box.shell(script, {.terminal = true}).out, HasSubstr("100%  1 rows\r\x1b[KAdded 1 event"));
  EXPECT_EQ(box.shell(script).out, "Added 0 events; 1 already there; 0 rejected.\n");
}

TEST(Import, PublicFilesComeBackFromAnExportAsPureDuplicates) {
  const struct {
    const char* file;
    Words flags;
    int rows;
  } cases[] = {
      {"beads-issues.jsonl",
       {"--type-from", "status", "--stream-from", "id", "--time-from", "updated_at"},
       226},
      {"sprintfoundry-events.jsonl",
       {"--type-from", "event_type", "--type-prefix", "run.", "--id-from", "event_id", "--time-from",
        "timestamp"},
       11},
  };
  for (const auto& c : cases) {
    const auto path = public_data(c.file);
    if (!path) GTEST_SKIP() << "the public data is absent: " << c.file;
    const Sandbox box;
    Words words = c.flags;
    words.insert(words.begin(), {"import", *path});
    EXPECT_EQ(outcome(box.ok(words)), fmt::format("0: {} 0 0", c.rows));
    EXPECT_EQ(outcome(box.ok(words)), fmt::format("0: 0 {} 0", c.rows));
    EXPECT_EQ(outcome(box.ok({"import", "-"}, {.input = box.ok({"log"}).out})),
              fmt::format("0: 0 {} 0", c.rows));
    Words rows;
    for (const Json& row : json_lines(contents_of(*path))) rows.push_back(row.text);
    EXPECT_EQ(attribute(box, "data"), rows);
  }
}

}  // namespace
}  // namespace donelog::testing
