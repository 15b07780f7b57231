// The rules as tables: `decide` and `evolve`, with no store and no service.

#include <algorithm>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "engine/base/text.h"
#include "projections/tasks/commands/acknowledge.h"
#include "projections/tasks/commands/alerts.h"
#include "projections/tasks/commands/attach.h"
#include "projections/tasks/commands/exited.h"
#include "projections/tasks/commands/requeue.h"
#include "projections/tasks/commands/start.h"
#include "projections/tasks/model/endings.h"
#include "projections/tasks/model/task.h"
#include "tests/support/scratch.h"

namespace donelog::testing {
namespace {

// One task, and the requests that befall it. A request is a verb and its words, such as "finish failed oom":
//
//   start [quiet] [deadline]             attach PID          exit         wait (an hour)
//   finish STATE [quiet] [#N] [REASON]   ack [all]           requeue      a transition's name
class Story {
 public:
  // Returns the types of the facts that the last of `requests` led to, or its error, and then the task's
  // state.
  std::string tell(std::string_view requests) {
    std::string last;
    for (const std::string_view request : split(requests, ',')) {
      std::vector<std::string> types;
      const auto error = code_of([&] {
        for (const Change& change : decide_on(trim(request))) types.push_back(record(change));
      });
      last = error ? std::string(name_of(*error)) : join(types, " ");
    }
    return fmt::format("{} -> #{} {}, {}, {} open", last, number(task_.attempt()), name_of(task_.state()),
                       name_of(task_.pickup()), task_.open_count());
  }

 private:
  static constexpr const char* kWriter = "urn:donelog:here";

  template <class T>
  static std::vector<Change> if_any(const std::optional<T>& change) {
    return change ? std::vector<Change>{*change} : std::vector<Change>{};
  }

  static Finish finish_of(std::span<const std::string_view> words) {
    Finish finish{.task = "t", .state = parse_ending(words[0])};
    for (const std::string_view word : words.subspan(1)) {
      if (word == "quiet") {
        finish.wake = false;
      } else if (word.starts_with('#')) {
        finish.attempt = static_cast<Attempt>(parse_number(word.substr(1)).value());
      } else {
        finish.reason = word;
      }
    }
    return finish;
  }

  std::vector<Change> decide_on(std::string_view request) {
    const auto words = split(request, ' ');
    const std::string_view verb = words[0];
    const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
    if (verb == "start") {
      Start start{.task = "t", .wake = !has("quiet")};
      if (has("deadline")) start.deadline = 90min;
      return {decide(task_, start, clock_.now())};
    }
    if (verb == "attach") {
      const ProcessId process{.pid = static_cast<std::int32_t>(parse_number(words[1]).value())};
      return if_any(decide(task_, Attach{.process = process}, kWriter));
    }
    if (verb == "finish") return decide(task_, finish_of(std::span(words).subspan(1)), kWriter, clock_.now());
    if (verb == "exit") return decide(task_, Exited{.attempt = task_.attempt()}, kWriter, clock_.now());
    if (verb == "ack")
      return if_any(decide(task_, AckTarget{"t", has("all") ? std::optional(kLastPosition) : std::nullopt}));
    if (verb == "requeue") return if_any(decide_requeue(task_, [](const Debt&) { return false; }));
    if (verb == "wait") {
      clock_.advance(1h);
      return if_any(decide_overdue(task_, task_.attempt(), kWriter, clock_.now()));
    }
    for (const Transition& transition : debts::kTransitions) {
      if (transition.name == request)
        return if_any(move_debts(task_, transition, [](const Ending&) { return true; }));
    }
    throw std::logic_error("no such request: " + std::string(request));
  }

  std::string record(const Change& change) {
    const std::uint64_t next = task_.clock + 1;
    const Fact fact{{kWriter, std::to_string(next)}, "t", next, clock_.now(), Position{next}, change};
    task_ = evolve(std::move(task_), fact);
    return to_event(fact).type().substr(std::string_view("task.").size());
  }

  FakeClock clock_;
  Task task_;
};

void expect_stories(std::initializer_list<std::pair<const char*, const char*>> rows) {
  for (const auto& [requests, outcome] : rows) EXPECT_EQ(Story().tell(requests), outcome) << requests;
}

// clang-format off
TEST(Rules, AStartOpensTheNextAttemptAndLeavesDebtsOpen) {
  expect_stories({
      {"start",                           "started -> #1 running, none, 0 open"},
      {"start, start",                    "started -> #2 running, none, 0 open"},
      {"finish failed, start",            "started -> #2 running, owed, 1 open"},
      {"start, attach 7",                 "attached -> #1 running, none, 0 open"},
      {"start, attach 7, attach 7",       " -> #1 running, none, 0 open"},
      {"start, finish done, attach 7",    " -> #1 done, owed, 1 open"},
      {"finish done, attach 7",           "not_found -> #1 done, owed, 1 open"},
  });
}

TEST(Rules, AStoredRetryThatNamesNoTeamEndsInThatOfItsTask) {
  Task task;
  const std::vector<Change> stored{Started{Attempt{1}, "dev2"}, Started{Attempt{2}},
                                   Ended{.state = TaskState::kFailed, .attempt = Attempt{2}, .start = Ref{"here", "2"}}};
  for (const Change& change : stored) {
    const std::uint64_t clock = task.clock + 1;
    task = evolve(std::move(task), {.ref = {"here", std::to_string(clock)}, .task = "t", .clock = clock, .change = change});
  }
  EXPECT_EQ(task.endings.at(0).team, "dev2");
}

TEST(Rules, AnEndingOwesAWakeUnlessItAsksForNone) {
  expect_stories({
      {"finish done",                             "result_written done -> #1 done, owed, 1 open"},
      {"start, finish escalated",                 "result_written escalated -> #1 escalated, owed, 1 open"},
      {"finish done quiet",                       "result_written done -> #1 done, none, 0 open"},
      {"finish failed quiet",                     "result_written failed -> #1 failed, held, 1 open"},
      {"start quiet, finish blocked",             "result_written blocked -> #1 blocked, held, 1 open"},
      {"finish failed, finish failed quiet",      "pickup_held -> #1 failed, held, 1 open"},
      {"start, start, finish failed #1",          "result_written failed -> #2 running, owed, 1 open"},
  });
}

TEST(Rules, ARepeatOwesNothingUntilTheCollectorHasSeenAFailure) {
  expect_stories({
      {"finish done, finish done",                " -> #1 done, owed, 1 open"},
      {"finish failed, finish failed oom",        "result_written -> #1 failed, owed, 1 open"},
      {"finish failed oom, finish failed disk",   "result_written failed -> #1 failed, owed, 2 open"},
      {"finish failed, finish done",              "result_written done -> #1 done, owed, 2 open"},
      {"finish done, ack, finish done",           " -> #1 done, acked, 0 open"},
      {"finish done, ack, finish done more",      "result_written done -> #1 done, owed, 1 open"},
      {"finish failed, ack, finish failed",       "result_written failed -> #1 failed, owed, 1 open"},
      {"finish done, start, finish done",         "result_written done -> #2 done, owed, 2 open"},
  });
}

TEST(Rules, SilenceIsAnEndingOrAnAlert) {
  expect_stories({
      {"start, exit",                             "result_written died -> #1 died, owed, 1 open"},
      {"start, finish done, exit",                " -> #1 done, owed, 1 open"},
      {"start, exit, finish done",                "result_written done -> #1 done, owed, 2 open"},
      {"start deadline, wait",                    " -> #1 running, none, 0 open"},
      {"start deadline, wait, wait",              "overdue -> #1 running, owed, 1 open"},
      {"start deadline, wait, wait, wait",        " -> #1 running, owed, 1 open"},
      {"start deadline, wait, wait, finish done", "result_written done pickup_held -> #1 done, owed, 1 open"},
      {"start deadline, start, wait, wait",       " -> #2 running, none, 0 open"},
  });
}

TEST(Rules, OnlyAnAcknowledgementOfWhatWasSeenClosesADebt) {
  expect_stories({
      {"finish done, begin a wake, send",             "wake_sent -> #1 done, sent, 1 open"},
      {"finish done, begin a wake, send, ack",        "acked -> #1 done, acked, 0 open"},
      {"finish done, ack, ack",                       " -> #1 done, acked, 0 open"},
      {"finish failed, finish done, ack",             "conflict -> #1 done, owed, 2 open"},
      {"finish failed, finish done, ack all",         "acked -> #1 done, acked, 0 open"},
      {"finish done, requeue",                        " -> #1 done, owed, 1 open"},
      {"finish done, begin a wake, requeue",          "conflict -> #1 done, built, 1 open"},
      {"finish done, begin a wake, doubt, requeue",   "requeued -> #1 done, owed, 1 open"},
      {"finish done, ack, requeue",                   "not_found -> #1 done, acked, 0 open"},
  });
}
// clang-format on

}  // namespace
}  // namespace donelog::testing
