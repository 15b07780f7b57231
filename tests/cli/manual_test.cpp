// Holds the README and the guides to what the programs do.

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <iostream>
#include <set>

#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;

// Names the blocks of a page that hold some words. With no words, it names them all.
struct Note {
  std::string_view page;
  std::string_view words;
  std::string_view text;
};

// The blocks that are not run here, and what does run them.
constexpr Note kRunElsewhere[] = {
    {"CONTRIBUTING.md", "micromamba ", "nothing, since it downloads RocksDB and builds again"},
    {"docs/reference/commands.md", "", "tests/cli/usage_test.cpp"},
    {"docs/reference/owner.md", "", "tests/clients/following.test.js"},
    {"README.md", "donelog init", "tests/cli/init_test.cpp, with a stand-in for the agent"},
    {"docs/guides/agents.md", "donelog init", "tests/cli/init_test.cpp, with a server on loopback"},
    {"docs/guides/install.md", "cpack ", "tests/cli/install_test.cpp"},
    {"docs/guides/install.md", "sudo apt install", "tools/check-install"},
    {"docs/guides/tasks.md", "donelog start ", "tests/cli/safety_net_test.cpp"},
    {"docs/guides/tasks.md", "source donelog-finish-task", "tests/cli/safety_net_test.cpp"},
    {"docs/guides/fleet.md", "", "nothing, since it needs three machines"},
    {"docs/guides/migration.md", "donelog ack --adopted", "tests/cli/migration_test.cpp"},
    {"docs/guides/migration.md", "notify-completion", "tests/cli/migration_test.cpp"},
    {"docs/guides/migration.md", "donelog pickup --dry-run", "tests/cli/migration_test.cpp"},
    {"docs/guides/migration.md", "pickup.enabled", "tests/cli/migration_test.cpp"},
    {"docs/guides/monitoring.md", "donelog metrics", "tests/cli/metrics_test.cpp"},
    {"docs/guides/page.md", "donelog ui", "tests/clients/page.js"},
    {"docs/design/performance.md", "", "tools/bench"},
};

// What a reader would have done, or would have, before a block. It runs in the block's shell.
constexpr Note kBefore[] = {
    {"README.md", "tools/demo", "export DONELOG_BIN=$PWD/build/bin"},
    {"docs/guides/audit.md", "audit --since", "donelog finish task-1 done; donelog ack task-1"},
    {"docs/guides/audit.md", "ssh ", R"(ssh() { "${@:2}"; })"},
    {"docs/guides/audit.md", "checkpoint --key", "donelog finish task-2 done; donelog ack task-2"},
    {"docs/guides/audit.md", "verify --export",
     "donelog emit t s; cp ./*.checkpoint kept; mv kept 2026-07-03.checkpoint"},
    {"docs/guides/migration.md", "--compare", "donelog finish task-1 done"},
    {"docs/guides/archive.md", "donelog archive", R"(
      faketime -f -40d donelogd --idle 1h & until test -S "$DONELOG_STORE/donelog.sock"; do sleep 0.1; done
      donelog emit paid order-1 --tag customer:c1 --data 1; donelog finish task-42 failed --reason token
      donelog stop; wait)"},
    {"docs/guides/backup.md", "donelog backup", "donelog finish task-1 done"},
    {"docs/guides/events.md", "donelog subscribe", "cp docs/examples/watcher.sh ."},
    {"docs/guides/events.md", "donelog import", R"(
      echo '{"specversion":"1.0","id":"1","source":"ci","type":"build.passed"}' >events.jsonl
      echo '{"id":"a","status":"closed","updated_at":"2026-07-03T01:02:03Z"}' >issues.jsonl
      printf '%s\n' '{"event":"PICKUP_WAKE_BUILT","task_id":"a"}' '{"other":1}' >callback_4tuple_index.jsonl)"},
    {"docs/guides/events.md", "cmake -S",
     "cmake --install build --prefix ~/.local; export CMAKE_GENERATOR=Ninja"},
    {"docs/guides/install.md", "fpath=", "trap 'autoload +X _donelog || exit 1' EXIT"},
    {"docs/guides/migration.md", "events --dry-run", "mkdir -p fleet/events; touch fleet/events/task-1.done"},
    // A set-up in which doctor finds nothing to mend.
    {"docs/guides/monitoring.md", "donelog doctor", R"(
      donelog finish task-42 done
      printf '%s\n' '[pickup]' 'command = true' >"$DONELOG_STORE/donelog.conf"
      echo enabled >"$DONELOG_STORE/pickup.enabled"
      donelog pickup --once)"},
    // A stand-in agent, and a tmux server of the test's own.
    {"docs/guides/tasks.md", "./agent", R"sh(
      printf '%s\n' '#!/bin/sh' 'donelog finish "$DONELOG_TASK" done' >agent; chmod +x agent
      export TMUX_TMPDIR=$PWD)sh"},
    // A stand-in collector, which ends the runner once it has the prompt.
    {"docs/guides/wakes.md", "-- ./wake-collector.sh", R"sh(
      donelog finish task-1 done
      cp docs/examples/wake-collector.sh .
      mkdir bin; PATH+=:$PWD/bin
      printf '%s\n' '#!/bin/sh' 'echo "$1"; kill "$(cat runner)"' >bin/collector; chmod +x bin/collector
      donelog() { (echo $BASHPID >runner; exec donelog "$@"); }
      trap 'grep -q task-1 collector.log || exit 1' EXIT)sh"},
    // Stand-ins, since tests have no systemd of their own. They find the unit where systemd would.
    {"docs/guides/wakes.md", "systemctl ", R"(
      cmake --install build --prefix ~/.local
      systemctl() { test -f ~/.local/share/systemd/user/"${!#}"; }
      journalctl() { systemctl "${!#}.service"; }
      loginctl() { :; })"},
};

// Hides what differs from run to run: ids, hashes, signatures, times and ages, and so the columns' widths.
constexpr std::string_view kSteady = R"(sed -E 's/\b[0-9a-f]{16}\b/ID/g; s,[A-Za-z0-9+/]{43\,}=*,HASH,g
  s/[0-9-]{10} [0-9:]{8}/TIME/g; s/\b[0-9]+[sm]\b/AGE/g; s/ +/ /g')";

struct Block {
  std::string language;
  std::string text;
};

struct Page {
  std::string name;
  std::string prose;
  std::vector<Block> blocks;

  bool has(const Note& note, const Block& block) const {
    return note.page == name && block.text.find(note.words) != std::string::npos;
  }
};

Page read_page(const std::string& name) {
  Page page{name};
  bool fenced = false;
  const std::string text = contents_of(source_path(name));
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).starts_with("```")) {
      fenced = !fenced;
      if (fenced) page.blocks.push_back({std::string(trim(line).substr(3))});
    } else {
      (fenced ? page.blocks.back().text : page.prose).append(line).append("\n");
    }
  }
  return page;
}

Words lines_of(const Result& result) {
  const std::vector<std::string_view> lines = split(trim(result.out), '\n');
  return result.out.empty() ? Words() : Words(lines.begin(), lines.end());
}

std::vector<Page> all_pages() {
  std::vector<Page> pages;
  for (const std::string& name :
       lines_of(Sandbox().shell("ls *.md docs/*/*.md", {.directory = source_path("")}))) {
    pages.push_back(read_page(name));
  }
  EXPECT_GT(pages.size(), 18);
  return pages;
}

bool is_commands(const Block& block) {
  return std::set<std::string>{"sh", "shell", "bash", "zsh", "console"}.contains(block.language);
}

bool is_run_elsewhere(const Page& page, const Block& block) {
  return std::ranges::any_of(kRunElsewhere, [&](const Note& note) { return page.has(note, block); });
}

void run_block(const Sandbox& box, const Page& page, const Block& block) {
  std::string script = "set -eo pipefail\n{ :\n";
  for (const Note& note : kBefore) {
    if (page.has(note, block)) script.append(note.text).append("\n");
  }
  script += "} >/dev/null\n";
  const bool is_transcript = block.language == "console";
  std::string shown;
  for (const std::string_view line : split(trim(block.text), '\n')) {
    const bool prompted = line.starts_with("$ ");
    (is_transcript && !prompted ? shown : script).append(line.substr(prompted ? 2 : 0)).append("\n");
  }
  write_file(box / "block", script);
  const Result result =
      box.shell(R"(sed -i "s,/srv/fleet,$HOME/fleet,g; s,:7411,:$((20000 + PPID % 10000)),g" block; )" +
                std::string(block.language == "zsh" ? "zsh" : "bash") + " block 2>&1");
  EXPECT_EQ(result.status, 0) << result;
  if (is_transcript) {
    const auto steady = [&](const std::string& text) {
      return box.shell(std::string(kSteady), {.input = text}).out;
    };
    EXPECT_EQ(steady(result.out), steady(shown));
    EXPECT_NE(steady(shown), "");
  }
}

// The pieces of `text` that a Perl pattern matches.
Words matches(const Sandbox& box, std::string_view pattern, const std::string& text) {
  return lines_of(box.shell("grep -oP " + shell_word(pattern), {.input = text}));
}

// As GitHub makes them from the headings.
std::set<std::string> anchors_of(const Page& page) {
  std::set<std::string> anchors;
  for (const std::string_view line : split(page.prose, '\n')) {
    if (!line.starts_with('#')) continue;
    std::string anchor = lower_case(trim(line.substr(line.find(' '))));
    std::erase_if(anchor, [](unsigned char c) { return std::ispunct(c) != 0 && c != '-' && c != '_'; });
    std::ranges::replace(anchor, ' ', '-');
    anchors.insert(anchor);
  }
  return anchors;
}

TEST(Manual, CommandsRunAndPrintWhatIsShown) {
  for (const Page& page : all_pages()) {
    const Sandbox box;
    const Words stand_in{source_path("tests/support/stand-in-checkout"), source_path(""), binary("../")};
    ASSERT_EQ(box.spawn(stand_in).wait().status, 0);
    for (const Block& block : page.blocks) {
      SCOPED_TRACE(page.name + ":\n" + block.text);
      if (is_run_elsewhere(page, block)) continue;
      if (block.text.find("unshare") != std::string::npos &&
          box.shell("unshare -Urpf --mount-proc true").status != 0) {
        std::cout << "Skipped, since this machine has no user namespaces:\n" << block.text;
        continue;
      }
      if (is_commands(block)) run_block(box, page, block);
      EXPECT_FALSE(block.language.empty() &&
                   (block.text.starts_with("donelog ") || block.text.starts_with("$ ")))
          << "Mark it sh or console, so that it is run, or else text.";
    }
  }
}

TEST(Manual, EachNoteOnABlockStillHasOne) {
  for (const auto notes : {std::span<const Note>(kRunElsewhere), std::span<const Note>(kBefore)}) {
    for (const Note& note : notes) {
      const Page page = read_page(std::string(note.page));
      EXPECT_TRUE(note.words.empty() ||
                  std::ranges::any_of(page.blocks, [&](const Block& block) { return page.has(note, block); }))
          << note.page << ": " << note.words;
    }
  }
}

TEST(Manual, SettingsAreAcceptedAndTheCMakeProjectIsTheExample) {
  const Sandbox box;
  box.ok({"emit", "t", "s"});
  for (const Page& page : all_pages()) {
    for (const Block& block : page.blocks) {
      SCOPED_TRACE(page.name + ":\n" + block.text);
      if (block.language == "cmake") {
        EXPECT_THAT(contents_of(source_path("docs/examples/CMakeLists.txt")), HasSubstr(block.text));
      }
      if (block.language != "ini" || is_run_elsewhere(page, block)) continue;
      box.write_in_store("donelog.conf", block.text);
      const Result result = box.run({"cursors"});
      EXPECT_EQ(result.status, 0) << result;
    }
  }
}

TEST(Manual, NamesOnlyCommandsAndFlagsThatExist) {
  const Sandbox box;
  for (const Page& page : all_pages()) {
    for (const std::string& mention : matches(box, R"(`donelog \K[a-z][^`]*?(?=`| -- ))", page.prose)) {
      SCOPED_TRACE(page.name + ": " + mention);
      const std::vector<std::string_view> words = split(mention, ' ');
      const Result help = box.run({"help", std::string(words[0])});
      EXPECT_EQ(help.status, 0);
      for (const std::string_view word : words) {
        if (word.starts_with("--")) {
          EXPECT_THAT(help.out, HasSubstr("  " + std::string(word) + " "));
        }
      }
    }
  }
}

TEST(Manual, LinksLeadSomewhereAndTheReadmeListsEveryPage) {
  const Sandbox box;
  const std::string readme = contents_of(source_path("README.md"));
  for (const Page& page : all_pages()) {
    const std::string folder = page.name.substr(0, page.name.rfind('/') + 1);
    if (!folder.empty()) {
      EXPECT_THAT(readme, HasSubstr("](" + page.name + ")"));
    }
    for (const std::string& link : matches(box, R"(\]\(\K(?!https?:)[^)]+)", page.prose)) {
      SCOPED_TRACE(page.name + ": " + link);
      const std::vector<std::string_view> parts = split(link, '#');
      const std::string target = parts[0].empty() ? page.name : folder + std::string(parts[0]);
      EXPECT_EQ(access(source_path(target).c_str(), F_OK), 0);
      if (parts.size() > 1) {
        EXPECT_TRUE(anchors_of(read_page(target)).contains(std::string(parts[1])));
      }
    }
  }
}

}  // namespace
}  // namespace donelog::testing
