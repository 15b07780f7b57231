#pragma once

#include <functional>

#include "projections/tasks/tasks.h"

namespace donelog::testing {

// A stand-in for the link to the owner. Each call passes through `relay`, which may fail before or after it.
class RelayedTasks : public Tasks {
  virtual void relay(const std::function<void(Tasks&)>& call) = 0;

  template <class Answer, class... Requests>
  Answer ask(Answer (Tasks::*method)(const Requests&...), const Requests&... requests) {
    Answer answer;
    relay([&](Tasks& real) { answer = (real.*method)(requests...); });
    return answer;
  }

 public:
  Running start(const Start& start) override { return ask(&Tasks::start, start); }
  Running attach(const Attach& attach) override { return ask(&Tasks::attach, attach); }
  Finished exited(const Exited& exited) override { return ask(&Tasks::exited, exited); }
  std::vector<Ingested> ingest(const Ingest& ingest) override { return ask(&Tasks::ingest, ingest); }
  Summary summary() override { return ask(&Tasks::summary); }
  std::vector<HistoryLine> history(const std::string& task) override { return ask(&Tasks::history, task); }
  Finished finish(const Finish& finish) override { return ask(&Tasks::finish, finish); }
  std::vector<Acknowledged> acknowledge(const Acknowledge& ack) override {
    return ask(&Tasks::acknowledge, ack);
  }
  std::vector<Requeued> requeue(const Requeue& requeue) override { return ask(&Tasks::requeue, requeue); }
  StatusPage query(const StatusQuery& query) override { return ask(&Tasks::query, query); }
  DueWakes due(const WakePolicy& policy) override { return ask(&Tasks::plan, policy); }
  Wake claim(const BeginWake& claim) override { return ask(&Tasks::claim, claim); }
  void report(const WakeReport& report) override {
    relay([&](Tasks& real) { real.report(report); });
  }
};

}  // namespace donelog::testing
