#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

struct Install : ::testing::Test {
  Install() { must(R"("$SOURCE/tests/support/stand-in-checkout" "$SOURCE" "$BUILD")"); }

  // Runs a script that must succeed, with none of the built programs on PATH. Returns all that it wrote.
  std::string must(const std::string& script) const {
    const Result result =
        box.shell("set -eu; PATH=${PATH#*:}\n" + script, {.env = {{"SOURCE", source_path("")},
                                                                  {"BUILD", binary("../")},
                                                                  {"PREFIX", prefix},
                                                                  {"LC_ALL", "C.UTF-8"},
                                                                  {"XDG_RUNTIME_DIR", box.path()}}});
    EXPECT_EQ(result.status, 0) << script << "\n" << result;
    return result.out + result.err;
  }
  void install() const { must(R"(cmake --install build --prefix "$PREFIX")"); }
  void expect_main_job_from(const std::string& folder) const {
    EXPECT_THAT(must("DONELOG_BIN=" + shell_word(folder) + " tools/demo"),
                HasSubstr("endings recorded: 4   in exactly one wake: 4 "));
  }

  const Sandbox box;
  const std::string prefix = box / "a prefix, 100% 한글";
};

TEST_F(Install, ToAPrefixWithSpacesRunsTheMainJobAndUsesItsOwnOwner) {
  install();
  expect_main_job_from(prefix + "/bin");
  must(R"(for program in build/bin/*; do test -x "$PREFIX/bin/${program##*/}"; done)");

  must(R"(ln -s "$PREFIX/bin/donelog" link; ./link finish a done)");
  EXPECT_EQ(must("readlink /proc/" + std::to_string(box.owner().value()) + "/exe"),
            prefix + "/bin/donelogd\n");
  must(
      R"(PATH=$PREFIX/bin:$PATH; source donelog-finish-task; donelog_finish b failed; donelog-finish-task c done)");
  EXPECT_EQ(box.ok({"status"}).column("task"), (Words{"a", "b", "c"}));

  const Process page = box.spawn({box / "link", "ui", "--json"});
  ASSERT_TRUE(eventually([&] { return page.out().ends_with('\n'); })) << page.err();
  EXPECT_THAT(must("curl -fsS " + json_lines(page.out()).at(0)["url"].string()), HasSubstr("<html"));
}

TEST_F(Install, KeepsToItsOwnNamesAndOutOfTheDefaultStoreAndListsEveryFile) {
  install();
  EXPECT_EQ(
      must(R"(cd "$PREFIX"; ls include; find . -type f ! -path '*donelog*'; find share -path share/donelog)"),
      "donelog\n");
  EXPECT_EQ(must(R"(xargs -d '\n' rm <build/install_manifest.txt; find "$PREFIX" ! -type d)"), "");
}

TEST_F(Install, GivesTheUnitsTheRealPrefix) {
  must(R"(cmake --install build --prefix "${PREFIX##*/}")");
  const std::string unit = contents_of(prefix + "/share/systemd/user/donelog-pickup.service");
  const std::string folder = box / "a prefix, 100%% 한글/bin";
  EXPECT_THAT(unit, HasSubstr("ExecStart=\"" + folder + "/donelog\" pickup"));
  EXPECT_THAT(unit, HasSubstr("Environment=\"PATH=" + folder + ":"));
  EXPECT_THAT(must(R"(cmake --install build --prefix "it's" 2>&1 >/dev/null)"),
              HasSubstr("units are left out"));

  if (box.shell("command -v systemd-analyze").status != 0) GTEST_SKIP() << "systemd-analyze is not installed";
  // It fails unless the program is there. A mistyped setting is only a warning.
  EXPECT_THAT(must(R"(systemd-analyze --user verify --man=no "$PREFIX"/share/systemd/user/*)"),
              Not(HasSubstr("donelog-")));
}

TEST_F(Install, TheManualPageHasEveryFlagAndExampleAsTypedAndEarnsNoWarning) {
  install();
  EXPECT_EQ(must(R"(groff -k -man -Tutf8 -ww -z <"$PREFIX/share/man/man1/donelog.1")"), "");
  const std::string page = must(R"(PATH=$PREFIX/bin:$PATH MANWIDTH=200 man donelogd)");
  for (const std::string& name : box.ok({"help"}).column("name")) {
    EXPECT_THAT(page, HasSubstr("\n   donelog " + name));
    const std::string help = box.run({"help", name}).out;
    for (const std::string_view line : split(help, '\n')) {
      if (line.starts_with("  donelog ")) {
        EXPECT_THAT(page, HasSubstr(std::string(line) + "\n"));
      }
      if (line.starts_with("  --")) {
        EXPECT_THAT(page, HasSubstr(std::string(line.substr(0, line.find(' ', 2)))));
      }
    }
  }
}

TEST_F(Install, TabCompletesInBashAndZsh) {
  install();
  must(R"sh(
    PATH=$PREFIX/bin:$PATH
    for task in task-1 작업-하나 'q"$(date>ran)' job:7 handled; do donelog finish "$task" done; done
    donelog ack handled
    donelog finish elsewhere done --store 'other store'
    mkdir 'marker folder'; touch marker.jsonl
    echo 'source "$PREFIX/share/bash-completion/completions/donelog"' >.bashrc
    echo 'fpath=("$PREFIX/share/zsh/site-functions" $fpath); autoload compinit; compinit -u -D; bindkey -e' >.zshrc
  )sh");
  const std::pair<std::string, std::string> cases[] = {
      {"fini", "finish"},
      {"help subs", "help|subscribe"},
      {"--json --store x fini", "--json|--store|x|finish"},
      {"finish t --rea", "finish|t|--reason"},
      {"finish t --sto", "finish|t|--store"},
      {"inbox --rea", "inbox|--rea"},
      {"pickup --no-on", "pickup|--no-once"},
      {"finish t esc", "finish|t|escalated"},
      {"finish --json t fa", "finish|--json|t|failed"},
      {"finish --reason a:b t --no-wake bl", "finish|--reason|a:b|t|--no-wake|blocked"},
      {"finish t --reason bl", "finish|t|--reason|bl"},
      {"status --state=ru", "status|--state=running"},
      {"subscribe s --from n", "subscribe|s|--from|now"},
      {"cursors ret", "cursors|retry"},
      {"adopt mark", "adopt|marker folder"},
      {"import marker.", "import|marker.jsonl"},
      {"why ha", "why|handled"},
      {"ack ha", "ack|ha"},
      {"ack task-1 작", "ack|task-1|작업-하나"},
      {"why q", "why|q\"$(date>ran)"},
      {"why job:", "why|job:7"},
      {"why 'tas", "why|task-1"},
      {"--store other\\ store why e", "--store|other store|why|elsewhere"},
      {"why --store='other store' e", "why|--store=other store|elsewhere"},
      {"why --store ~/absent e", "why|--store|" + box / "absent|e"},
      {"run t -- donelog-fin", "run|t|--|donelog-finish-task"},
  };
  std::string typed;
  std::string expected;
  for (const auto& [line, words] : cases) {
    typed += "donelog " + line + "\n";
    expected += "donelog|" + words + "\n";
  }
  write_file(box / "typed", typed);
  for (const std::string shell : {"bash", "zsh"}) {
    SCOPED_TRACE(shell);
    // zsh ends a flag that takes a value with =, and bash a folder with /.
    EXPECT_EQ(must(R"(PATH=$PREFIX/bin:$PATH "$SOURCE/tests/support/press-tab" )" + shell +
                   " <typed | sed 's,[=/]$,,'"),
              expected);
  }
  must("test ! -e ran; test ! -e absent");
}

TEST_F(Install, TheDebianPackagesNameWhatTheyNeedAndRunTheMainJob) {
  if (box.shell("command -v dpkg").status != 0) GTEST_SKIP() << "this system has no dpkg";
  must(R"sh(umask 077; eval "$(grep '^cpack ' docs/guides/install.md)"; mv build/packages .
            dpkg-deb -x packages/donelog_*.deb root)sh");
  EXPECT_EQ(must("cd packages; ls *.deb | cut -d _ -f 1 | sort"), "donelog\ndonelog-relay\nlibdonelog-dev\n");
  expect_main_job_from(box / "root/usr/bin");

  const std::string depends = must("dpkg-deb --field packages/donelog_*.deb Depends");
  EXPECT_THAT(depends, HasSubstr("librocksdb"));
  EXPECT_THAT(depends, Not(HasSubstr("nats")));
  EXPECT_THAT(must("dpkg-deb --field packages/donelog-relay_*.deb Depends"),
              ::testing::ContainsRegex("donelog \\(= .*libnats"));
  must(R"(! root/usr/bin/donelog relay nats://127.0.0.1 --dry-run || exit 1
          dpkg-deb -x packages/donelog-relay_*.deb root
          root/usr/bin/donelog relay nats://127.0.0.1 --dry-run)");
  // Each name is that of a real package, since this machine has it.
  must(R"sh(for package in packages/*.deb; do dpkg-deb --field "$package" Depends; done |
            tr , '\n' | awk '$1 != "donelog" { print $1 }' | xargs dpkg-query --show)sh");

  must(
      R"(cd root/usr; ls share/{man/man1/donelog.1.gz,zsh/vendor-completions/_donelog,doc/donelog/copyright})");
  must("cd root/usr/share/doc/donelog; ls tools/hook-settings.json tools/prometheus/donelog.rules.yml");
  EXPECT_THAT(contents_of(box / "root/usr/lib/systemd/user/donelog-pickup.service"),
              HasSubstr("ExecStart=\"/usr/bin/donelog\" "));
  EXPECT_EQ(must("dpkg-deb --contents packages/donelog_*.deb | awk '!/^.rw.r-.r-. root\\/root /'"), "");
}

TEST_F(Install, EachHeaderOfTheEngineIsThereWithAllThatItIncludes) {
  install();
  must(R"sh(cd "$SOURCE"; printf '#include "%s"\n' engine/*/*.h >"$HOME/all.cpp"; cd
            c++ -std=c++20 -I "$PREFIX/include/donelog" -E all.cpp >/dev/null)sh");
}

}  // namespace
}  // namespace donelog::testing
