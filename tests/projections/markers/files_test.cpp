#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "engine/proof/hash.h"
#include "projections/markers/rules.h"
#include "tests/projections/tasks/fleet.h"

namespace donelog::testing {
namespace {

using enum FileKind;
using enum TaskState;

// Files are dated in seconds from an hour before the fake clock's start.
FileReport file(const std::string& name, int second, FileKind kind = kEnding, TaskState state = kDone) {
  return {.task = "t",
          .name = name,
          .sha256 = to_hex(bytes_of(sha256({name}))),
          .time = FakeClock().now() - 1h + 1s * second,
          .kind = kind,
          .state = state};
}

template <class Edit>
FileReport edited(FileReport report, Edit edit) {
  edit(report);
  return report;
}

FileReport proved(Proof proof) {
  return edited(file("result", 0), [&](FileReport& f) { f.proof = proof; });
}

std::string words_for(const std::vector<Ingested>& answers) {
  std::string words;
  for (const Ingested& answer : answers) words.append(name_of(answer.outcome)).append(" ");
  return words.append("-> ")
      .append(name_of(answers.back().state))
      .append(" ")
      .append(name_of(answers.back().pickup));
}

TEST(Files, EachSequenceHasOneOutcomeLiveOrPreviewed) {
  const FileReport failed = file("failed", 0, kEnding, kFailed);
  const std::pair<std::vector<FileReport>, const char*> cases[] = {
      {{file("marker", 0), file("marker", 0), file("result", 1)}, "owed seen repeat -> done owed"},
      {{failed, file("marker", 5)}, "owed owed -> done owed"},
      {{file("marker", 5), failed}, "owed stale -> done owed"},
      {{failed, file("clear", 5, kHandled)}, "owed handled -> failed acked"},
      {{file("clear", 0, kHandled), file("clear2", 1, kHandled)}, "handled handled -> done acked"},
      {{file("clear", -5, kHandled), failed}, "handled owed -> failed owed"},
      {{failed, file("clear", -5, kHandled)}, "owed stale -> failed owed"},
      {{file("result", 0), file("built", 1, kWakeBuilt)}, "owed wake_built -> done adopted"},
      {{file("built", 0, kWakeBuilt)}, "wake_built -> unknown adopted"},
      {{file("built", 0, kWakeBuilt), file("result", 1)}, "wake_built wake_built -> done adopted"},
      {{file("built", 0, kWakeBuilt), file("result", 60)}, "wake_built owed -> done owed"},
      {{file("marker", 0), file("result", 0, kProcessed)}, "owed wake_built -> done adopted"},
      {{file("result", 0, kLedgerRow), file("result", 0)}, "repeat in_ledger -> done adopted"},
      {{file("result", 0), file("result", 9, kLedgerRow)}, "owed in_ledger -> done adopted"},
      {{file("result", 0, kLedgerRow), file("result", 0), file("clear", 5, kHandled), file("result", 3600)},
       "repeat in_ledger handled owed -> done owed"},
      {{file("result", 0, kProcessed), edited(file("rerun", 60), [](FileReport& f) { f.path = "/rerun"; })},
       "wake_built owed -> done owed"},
      {{file("result", 0, kProcessed), file("marker", 60)}, "wake_built repeat -> done adopted"},
      {{file("other", 0, kLedgerRow), file("result", 0)}, "repeat owed -> done owed"},
      {{file("marker", 1), edited(file("result", 0), [](FileReport& f) { f.wake = false; })},
       "owed no_wake -> done none"},
      {{edited(failed, [](FileReport& f) { f.wake = false; })}, "no_wake -> failed held"},
      {{edited(failed, [](FileReport& f) { f.adopt = true; })}, "adopted -> failed adopted"},
      {{file("bad", 0, kUntrusted), file("bad", 0, kUntrusted)}, "quarantined seen -> unknown quarantined"},
      {{file("marker", 0), file("bad", 1, kUntrusted)}, "owed quarantined -> done quarantined"},
      {{proved(Proof::kPending), proved(Proof::kPending)}, "pending pending -> unknown pending"},
      {{proved(Proof::kPending), proved(Proof::kPassed), proved(Proof::kPassed)},
       "pending owed seen -> done owed"},
      {{proved(Proof::kPending), proved(Proof::kFailed)}, "pending quarantined -> unknown quarantined"},
      {{edited(proved(Proof::kPending), [](FileReport& f) { f.wake = false; })},
       "pending -> unknown pending"},
      {{proved(Proof::kPending), file("marker", 1), proved(Proof::kPassed)},
       "pending owed seen -> done owed"},
      {{proved(Proof::kPending), proved(Proof::kFailed), file("marker", 1)},
       "pending quarantined owed -> done owed"},
      {{proved(Proof::kPending), file("later", 5, kEnding, kFailed), proved(Proof::kPassed)},
       "pending owed owed -> failed owed"},
      {{proved(Proof::kPending), file("result", 1, kLedgerRow), file("marker", 2)},
       "pending in_ledger owed -> done adopted"},
      {{proved(Proof::kPending), file("clear", 1, kHandled)}, "pending handled -> done acked"},
      {{proved(Proof::kFailed)}, "quarantined -> unknown quarantined"},
      {{file("from next year", 40'000'000), file("failed", 3600, kEnding, kFailed)},
       "owed owed -> failed owed"},
  };
  Fleet fleet;
  int number = 0;
  for (auto [files, expected] : cases) {
    SCOPED_TRACE(expected);
    const std::string task = "t" + std::to_string(++number);
    for (FileReport& report : files) report.task = task;
    EXPECT_EQ(words_for(preview_files(files, fleet.disk.clock.now())), expected);
    const Position head = fleet.disk.log().head();
    EXPECT_EQ(words_for(fleet->ingest({files, /*dry_run=*/true})), expected);
    EXPECT_EQ(fleet.disk.log().head(), head);

    std::vector<Ingested> answers;
    for (const FileReport& report : files) {
      answers.push_back(fleet->ingest({{report}}).at(0));
      fleet.restart_service();
    }
    EXPECT_EQ(words_for(answers), expected);
  }
}

TEST(Files, OneFromBeforeTheAttemptEndsNothingButMayStillClearAnEarlierDebt) {
  Fleet fleet;
  fleet->ingest({{file("marker", 0)}});
  fleet->start({.task = "t"});
  EXPECT_EQ(words_for(fleet->ingest({{file("failed", 5, kEnding, kFailed), file("clear", 6, kHandled)}})),
            "stale handled -> running acked");
}

TEST(Files, AMarkerRenamedAfterFinishCountsAsHandledThoughItKeepsItsTime) {
  Fleet fleet;
  fleet.finish("t");
  FileReport clear = file("clear", 3599, kHandled);
  clear.renamed = fleet.disk.clock.now() + 5s;
  EXPECT_EQ(words_for(fleet->ingest({{clear}})), "handled -> done acked");
}

TEST(Files, ComeAfterWhatWasRecordedWhileTheClockWasAhead) {
  Fleet fleet;
  fleet.disk.clock.advance(365 * 24h);
  fleet->start({.task = "running"});
  fleet.finish("ended");
  fleet.finish("handled");
  fleet.ack("handled");
  fleet.finish("retried", kFailed);
  fleet->start({.task = "retried"});
  fleet.disk.clock.advance(-365 * 24h);
  for (const std::string task : {"running", "ended", "handled"}) {
    FileReport marker = file("marker", 3599, kEnding, task == "handled" ? kDone : kFailed);
    marker.task = task;
    EXPECT_EQ(fleet->ingest({{marker}}).at(0).outcome, FileOutcome::kOwed) << task;
  }
  // So does a request that was saved while the owner was out of reach.
  EXPECT_EQ(fleet->finish({.task = "retried", .state = kDone, .time = fleet.disk.clock.now() - 1s}).attempt,
            Attempt{2});
}

}  // namespace
}  // namespace donelog::testing
