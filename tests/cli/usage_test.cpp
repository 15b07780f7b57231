#include <filesystem>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/base/text.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(BadInput, IsNamedAndStoresNothing) {
  const Sandbox box;
  write_file(box / "big.json", '"' + std::string(1024 * 1024, 'x') + '"');
  const std::string too_deep = std::string(129, '[') + std::string(129, ']');
  const std::pair<Words, std::string> cases[] = {
      {{"emit", "t", "s", "--id", ""}, "id is empty"},
      {{"emit", "t", "s", "--id", "--json"}, "--id needs a value"},
      {{"emit", "t", "s", "--id"}, "--id needs a value"},
      {{"emit", "t", "s", "--id", "1", "--id", "2"}, "twice"},
      {{"emit", "t", ""}, "stream is empty"},
      {{"emit", "", "s"}, "type is empty"},
      {{"emit", "t"}, "STREAM"},
      {{"emit", "t", "s", "--source="}, "source is empty"},
      {{"emit", "t", "s", "--source", "urn:donelog:x"}, "donelog's own"},
      {{"emit", "task.done", "s"}, "donelog finish"},
      {{"emit", "t", "s", "--data", "{\"a\":"}, "--data: not valid JSON"},
      {{"emit", "t", "s", "--data", ""}, "--data: not valid JSON"},
      {{"emit", "t", "s", "--data", "@absent.json"}, "absent.json"},
      {{"emit", "t", "s", "--data", "@."}, "directory"},
      {{"emit", "t", "s", "--data", "@big.json"}, "1 MiB"},
      {{"emit", "t", "s", "--data", "@/dev/zero"}, "limit"},
      {{"emit", "t", "s", "--data", too_deep}, "128"},
      {{"emit", "t", std::string(513, 's')}, "512"},
      {{"emit", "t", "s", "--expect", "-1"}, "--expect"},
      {{"emit", "t", "s", "--expect", "18446744073709551616"}, "up to"},
      {{"emit", "t", "s", "--time", "03/07/2026"}, "--time"},
      {{"emit", "t", "s", "--exp", "0"}, "Did you mean --expect?"},
      {{"finish", "", "done"}, "task id is empty"},
      {{"finish", "done"}, "TASK"},
      {{"finish", "task-1"}, "STATE"},
      {{"finish", "../x", "done"}, "../x"},
      {{"finish", "-x", "done"}, "-x"},
      {{"finish", "--", "-x", "done"}, "starts with '-'"},
      {{"finish", std::string(201, 't'), "done"}, "200"},
      {{"finish", "t", "finished"}, "not a state"},
      {{"finish", "t", "running"}, "not a state"},
      {{"finish", "t", "failed", "--reason", "two", "words"}, "words"},
      {{"finish", "t", "done", "--attempt", "0"}, "--attempt"},
      {{"finish", "t", "done", "--data", "{"}, "not valid JSON"},
      {{"finish", "t", "done", "--data", "@big.json"}, "1 MiB"},
      {{"finish", "t", "done", "--no-wake=false"}, "takes no value"},
      {{"finish", "t", "done", "--raeson=x"}, "Did you mean --reason?"},
      {{"finish", "t", "done", "--store", ""}, "--store"},
      {{"--stroe", "dir", "log"}, "Did you mean --store?"},
      {{"finsih", "t", "done"}, "Did you mean finish?"},
      {{"help", "stauts"}, "Did you mean status?"},
      {{}, "no command"},
      {{"log", "--stream", ""}, "stream is empty"},
      {{"log", "--type", ""}, "type is empty"},
      {{"log", "--last", "-1"}, "--last"},
      {{"log", "--since", "yesterday"}, "--since"},
      {{"status", ""}, "task id is empty"},
      {{"status", "--state", "ok"}, "--state"},
      {{"ack"}, "needs a TASK"},
      {{"ack", "t@"}, "position"},
      {{"ack", "t@0"}, "position"},
      {{"ack", "t", "--wake", "w"}, "only one"},
      {{"ack", "--wake", ""}, "wake id is empty"},
      {{"wake"}, "TASK"},
  };
  for (auto [words, cause] : cases) {
    SCOPED_TRACE(join(words, " "));
    const Result text = box.run(words);
    EXPECT_EQ(text.status, 2);
    EXPECT_EQ(text.out, "");
    EXPECT_THAT(text.err, HasSubstr(cause));

    words.insert(words.begin(), "--json");
    const std::vector<Json> errors = json_lines(box.run(words).err);
    ASSERT_EQ(errors.size(), 1);
    EXPECT_EQ(errors[0]["error"].string(), "invalid");
    EXPECT_NE(errors[0]["hint"].string(), "");
    ASSERT_FALSE(std::filesystem::exists(box.store()));
  }
  EXPECT_THAT(box.shell("yes | donelog emit t s --data @-").err, HasSubstr("stdin is larger than the limit"));
}

TEST(Store, IsFoundTheSameWayFromAnyDirectory) {
  const Sandbox box;
  const auto lands_in = [&](const std::string& folder, Words words, const Launch& launch) {
    words.insert(words.end(), {"emit", "t", "s"});
    box.ok(words, launch);
    return box.ok({"log", "--store", box / folder}, {.directory = "/"}).rows().size();
  };
  const auto unset = std::nullopt;
  EXPECT_EQ(lands_in("flag", {"--store", "flag/"}, {}), 1);
  EXPECT_EQ(lands_in("flag", {"--store=~/flag"}, {.directory = "/"}), 2);
  EXPECT_EQ(lands_in("store", {}, {.env = {{"XDG_DATA_HOME", box / "data"}}}), 1);
  EXPECT_EQ(
      lands_in("data/donelog", {}, {.env = {{"DONELOG_STORE", unset}, {"XDG_DATA_HOME", box / "data"}}}), 1);
  EXPECT_EQ(
      lands_in(".local/share/donelog", {}, {.env = {{"DONELOG_STORE", ""}, {"XDG_DATA_HOME", "relative"}}}),
      1);
  EXPECT_EQ(box.run({"emit", "t", "s"}, {.env = {{"DONELOG_STORE", "relative"}}}).status, 2);
  EXPECT_EQ(box.run({"emit", "t", "s"}, {.env = {{"DONELOG_STORE", unset}, {"HOME", unset}}}).status, 2);
}

TEST(Store, IsNotCreatedByACommandThatNeedsSomethingInIt) {
  const Sandbox box;
  for (const Words& words : {Words{"log"}, {"status"}, {"inbox"}, {"ack", "t"}, {"wake", "t"}}) {
    const Result result = box.run(words);
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_THAT(result.err, HasSubstr("no store"));
    EXPECT_THAT(result.err, HasSubstr("finish"));
  }
  EXPECT_FALSE(std::filesystem::exists(box.store()));
}

TEST(Settings, ReadAsEditorsSaveThem) {
  const Sandbox box;
  for (const char* stream : {"a#1", "a#1", "a#1", "b"}) box.ok({"emit", "t", stream});
  for (const char* text : {
           "[log]\nstream = a#1\nlast = 2\njson = true\n",
           "\xEF\xBB\xBF[log]\r\nstream = a#1\r\n\r\nlast = 2\r\njson = true",
           "[log]\nstream\u00A0=\u00A0a#1\u00A0\nlast = 2\njson = true\n",
           "[log]\rstream=a#1\rlast=2\rjson=1\r",
           "# a\n; b\n [ LOG ]  # c\n\tStream\t=  a#1  # it's d\nLAST = 2 ; e\nJson = Yes \n",
           "[log]\nstream = \"a#1\"\n[status]\nstate = done\n[log]\n--last = '2' # note\njson = \"on\"\n",
       }) {
    box.write_in_store("donelog.conf", text);
    EXPECT_THAT(box.run({"log"}).column("position"), ElementsAre("2", "3")) << text;
  }
  box.write_in_store("donelog.conf", "[log]\nstream = 'a # 1'\n");
  box.ok({"emit", "t", "a # 1"});
  EXPECT_THAT(box.ok({"log"}).column("position"), ElementsAre("5"));
}

TEST(Settings, GiveWayToFlags) {
  const Sandbox box;
  box.write_in_store("donelog.conf", "[emit]\nsource = ci\n[log]\njson = true\ntype = a\ntype = b\n");
  for (const char* type : {"a", "b", "c"}) box.ok({"emit", type, "s"});
  EXPECT_THAT(box.run({"log"}).column("position"), ElementsAre("1", "2"));
  EXPECT_EQ(box.run({"log", "--type", "c"}).row()["event"]["source"].string(), "ci");
  EXPECT_THAT(box.run({"log", "--no-json"}).out, HasSubstr("POSITION"));
  EXPECT_THAT(box.run({"--json=false", "log"}).out, HasSubstr("POSITION"));
}

TEST(Settings, NameASenderWithoutAShell) {
  const Sandbox box;
  box.write_in_store("on", "enabled\n");
  const std::pair<std::string, Words> cases[] = {
      {R"(touch 'a # b' "c \"d\"" e\ f '$HOME' # note)", {"a # b", "c \"d\"", "e f", "$HOME"}},
      {R"("touch ~/whole")", {"whole"}},
  };
  for (const auto& [command, files] : cases) {
    box.write_in_store("donelog.conf", "[pickup]\nonce = yes\nEnable_File = on\ncommand = " + command);
    box.ok({"finish", "t", "failed", "--reason", command});
    box.ok({"pickup"});
    for (const std::string& file : files) EXPECT_TRUE(std::filesystem::exists(box / file)) << file;
  }
  box.ok({"finish", "t", "done"});
  box.ok({"pickup", "--", "touch", "--", "--flag"});
  EXPECT_TRUE(std::filesystem::exists(box / "--flag"));
}

TEST(Settings, ThatAreWrongNameTheirLineAndNeverStopFinish) {
  const Sandbox box;
  const std::pair<std::string, std::string> cases[] = {
      {"[pickup]\n\nbacth = 2\n", "line 3: unknown key \"bacth\" in [pickup]\nhint: Did you mean batch?"},
      {"[pikcup]\nbatch = 2\n", "line 1: unknown section \"pikcup\"\nhint: Did you mean pickup?"},
      {"[finish]\nreason = x\n", "line 2: reason cannot be set"},
      {"[finish]\nstore = /x\n", "line 2: store cannot be set"},
      {"batch = 2\n", "line 1: the key \"batch\" is in no section"},
      {"[pickup\n", "line 1: this is neither"},
      {"[pickup]\nbatch =\n", "line 2: batch has no value"},
      {"[pickup]\nbatch = 1\nbatch = 2\n", "line 3: batch was set to something else on line 2"},
      {std::string("\xFF\xFE[\0", 4), "UTF-8"},
      {std::string(100'000, '#'), "limit"},
  };
  for (int i = 0; const auto& [text, cause] : cases) {
    SCOPED_TRACE(cause);
    box.write_in_store("donelog.conf", text);
    const Result refused = box.run({"inbox"});
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr(cause));
    const Result finished = box.run({"finish", fmt::format("t{}", i++), "done"});
    EXPECT_EQ(finished.status, 0);
    EXPECT_THAT(finished.err, HasSubstr(cause));
  }
  EXPECT_TRUE(box.ok({"stop"}).row()["stopped"].boolean());
  const Result piped =
      box.shell("cd store; rm donelog.conf; mkfifo donelog.conf; donelog finish piped done --json");
  EXPECT_EQ(json_lines(piped.err).at(0)["warning"].string(), "invalid");
  std::filesystem::remove(box.store() + "/donelog.conf");
  EXPECT_EQ(box.ok({"inbox"}).rows().size(), std::size(cases) + 1);
}

TEST(Settings, WithABadValueNameTheirLine) {
  const Sandbox box;
  for (const char* setting :
       {"batch = -1", "timeout = soon", "once = maybe", "command = a | b", "command = 'a"}) {
    box.write_in_store("donelog.conf", std::string("[pickup]\n") + setting);
    const Result result = box.run({"pickup", "--dry-run"});
    EXPECT_EQ(result.status, 2) << setting;
    EXPECT_THAT(result.err, HasSubstr("donelog.conf, line 2: "));
  }
}

TEST(Help, ExplainsEveryCommandWithExamplesThatRun) {
  const Sandbox plain;
  const Words names = plain.ok({"help"}).column("name");
  ASSERT_GE(names.size(), 10);
  for (const std::string& name : names) {
    SCOPED_TRACE(name);
    const Sandbox box;
    EXPECT_THAT(box.run({"--help"}).out, HasSubstr("\n  " + name + " "));
    const Result help = box.run({name, "--help"});
    EXPECT_EQ(help.status, 0);
    EXPECT_EQ(box.run({"help", name}).out, help.out);
    EXPECT_EQ(box.run({"-h", name}).out, help.out);

    box.ok({"finish", "task-42", "failed"});
    write_file(box / "events.jsonl", R"({"specversion":"1.0","id":"1","source":"ci","type":"t"})");
    write_file(box / "callback_4tuple_index.jsonl", R"({"event":"PICKUP_WAKE_BUILT","task_id":"task-1"})");
    int examples = 0;
    const std::string listed = help.out.substr(help.out.find("\nExamples:\n"));
    for (const std::string_view line : split(listed, '\n')) {
      const auto has = [&](std::string_view flag) { return line.find(flag) != std::string_view::npos; };
      const bool runs_on = has("--follow") || (name == "pickup" && !has("--once") && !has("--dry-run"));
      if (!line.starts_with("  donelog ") || runs_on) continue;
      const Result result =
          box.shell(std::string(line) +
                    (name == "ui" || name == "serve" ? " | { read -r address && donelog stop; }" : ""));
      // The audit and the doctor rightly find that nobody was woken for task-42.
      EXPECT_EQ(result.status, line == "  donelog audit --since 1d" || name == "doctor" ? 1 : 0)
          << line << "\n"
          << result;
      ++examples;
    }
    EXPECT_GT(examples, 0);
  }
  EXPECT_THAT(plain.run({"--version"}).out, ::testing::MatchesRegex("donelog [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST(Help, MatchesTheReferencePage) {
  EXPECT_TRUE(Sandbox().run({"help", "--markdown"}).out ==
              contents_of(source_path("docs/reference/commands.md")))
      << "Regenerate it: build/bin/donelog help --markdown > docs/reference/commands.md";
}

TEST(Tables, LineUpKoreanAndKeepTextInert) {
  const Sandbox box;
  box.ok({"finish", "작업-하나", "failed", "--reason", "실패\n\x1b[2J"});
  box.ok({"finish", "task-2", "done"});
  const std::string shown = box.run({"status"}).out;
  EXPECT_THAT(shown, HasSubstr("TASK       STATE   ATTEMPT"));
  EXPECT_THAT(shown, HasSubstr("task-2     done    1"));
  EXPECT_THAT(shown, HasSubstr("작업-하나  failed  1"));
  EXPECT_THAT(shown, HasSubstr("실패\\n\\u001b[2J"));
  for (const char* command : {"status", "inbox", "log"})
    EXPECT_THAT(box.run({command}).out, Not(HasSubstr("\x1b")));
}

TEST(Tables, HaveColourOnlyOnATerminalThatWantsIt) {
  const Sandbox box;
  box.ok({"finish", "t", "failed"});
  EXPECT_THAT(box.run({"inbox"}, {.terminal = true}).out, HasSubstr("\x1b[31mfailed\x1b[0m"));
  for (const Result& plain : {box.run({"inbox"}, {.env = {{"NO_COLOR", "1"}}, .terminal = true}),
                              box.run({"inbox"}, {.env = {{"TERM", "dumb"}}, .terminal = true}),
                              box.run({"inbox", "--json"}, {.terminal = true})}) {
    EXPECT_THAT(plain.out, HasSubstr("failed"));
    EXPECT_THAT(plain.out, Not(HasSubstr("\x1b")));
  }
}

}  // namespace
}  // namespace donelog::testing
