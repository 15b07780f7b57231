#include "cli/ui/actions.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "cli/terminal/environment.h"
#include "engine/base/unicode.h"
#include "engine/process/child.h"
#include "engine/process/detach.h"
#include "projections/tasks/views/board/records_at.h"

namespace donelog::ui {
namespace {

struct Endings {
  std::vector<Position> endings;
};
BOOST_DESCRIBE_STRUCT(Endings, (), (endings))

struct Changed {
  std::vector<Position> endings;
  std::vector<std::string> refusals;  // Why some others were not.
};
BOOST_DESCRIBE_STRUCT(Changed, (), (endings, refusals))

struct Cancellation {
  std::string task;
  Attempt attempt{};
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(Cancellation, (), (task, attempt, reason))

struct Retry {
  std::string name;
  std::vector<Position> positions;  // None means all.
};
BOOST_DESCRIBE_STRUCT(Retry, (), (name, positions))

template <class Body>
Body body_of(const PageRequest& request) {
  const std::string text = json::compact(request.call.request().body);
  return json::decode<Body>(json::View(text), json::Unknown::kRefuse);
}

using ByTask = std::map<std::string, std::vector<Position>>;

ByTask endings_in(PageRequest& request) {
  std::vector<Position> positions = body_of<Endings>(request).endings;
  std::ranges::sort(positions);
  ByTask endings;
  std::size_t found = 0;
  for_each_record_at(request.log, positions, [&](const Record& record) {
    const auto fact = to_fact(record);
    if (!fact || !std::holds_alternative<Ended>(fact->change)) return;
    endings[fact->task].push_back(record.position());
    ++found;
  });
  if (positions.empty() || found != positions.size())
    throw Error(Code::kInvalid, "an action needs the positions of endings, each once");
  return endings;
}

// Returns the owner's reason, if it refused.
std::optional<std::string> refusal_of(const std::function<void()>& ask_owner) {
  try {
    ask_owner();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() != Code::kConflict && error.code() != Code::kNotFound && error.code() != Code::kInvalid)
      throw;
    return error.what();
  }
}

// `ask_owner` makes one request for all. The owner refuses that whole for the sake of one task, and then each
// is asked for by itself.
template <class Ask>
std::string change(const ByTask& endings, const Ask& ask_owner) {
  Changed changed;
  const auto try_for = [&](const ByTask& some) {
    return refusal_of([&] {
      for (const auto& answer : ask_owner(some)) {
        if (!answer.duplicate) std::ranges::copy(some.at(answer.task), std::back_inserter(changed.endings));
      }
    });
  };
  if (try_for(endings)) {
    for (const auto& one : endings) {
      if (auto refusal = try_for({one})) changed.refusals.push_back(std::move(*refusal));
    }
  }
  return json::encode(changed);
}

}  // namespace

std::string acknowledge(PageRequest& request) {
  return change(endings_in(request), [&](const ByTask& endings) {
    Acknowledge acknowledge{.executor = cli::executor(), .by = cli::user_name() + " on the page"};
    for (const auto& [task, positions] : endings)
      acknowledge.tasks.push_back({.task = task, .only = positions});
    return ask(request.owner, kAcknowledgeRoute, acknowledge);
  });
}

std::string wake(PageRequest& request) {
  return change(endings_in(request), [&](const ByTask& endings) {
    Requeue requeue{.executor = cli::executor()};
    for (const auto& [task, positions] : endings) {
      requeue.tasks.emplace_back(task);
      requeue.only.insert(requeue.only.end(), positions.begin(), positions.end());
    }
    return ask(request.owner, kRequeueRoute, requeue);
  });
}

std::string reopen(PageRequest& request) {
  // In order of position, so that they return to the inbox in the order that they had.
  std::map<Position, std::string> tasks;
  for (const auto& [task, positions] : endings_in(request)) {
    for (const Position position : positions) tasks[position] = task;
  }
  Changed changed;
  for (const auto& [position, task] : tasks) {
    const Reopen reopen{.task = task, .position = position, .executor = cli::executor()};
    auto refusal = refusal_of([&] {
      if (!ask(request.owner, kReopenRoute, reopen).duplicate) changed.endings.push_back(reopen.position);
    });
    if (refusal) changed.refusals.push_back(std::move(*refusal));
  }
  return json::encode(changed);
}

std::string cancel(PageRequest& request) {
  const auto wanted = body_of<Cancellation>(request);
  check_task_id(wanted.task);
  // The reason goes straight to the owner, since other users can read a command's arguments. The command then
  // finds the attempt cancelled, and ends its processes.
  ask(request.owner, kCancelRoute, {.task = wanted.task, .attempt = wanted.attempt, .reason = wanted.reason});
  const ChildResult result =
      run_child({.argv = {sibling_program("donelog"), "cancel", "--json", "--store", request.store,
                          "--attempt", std::to_string(number(wanted.attempt)), "--", wanted.task}});
  if (!result.succeeded()) {
    throw Error(Code::kUnavailable,
                fmt::format("the attempt is cancelled, but the command to end its processes {}",
                            describe_end(result)),
                "Run it in a terminal: donelog cancel " + shell_word(wanted.task));
  }
  return json::compact(result.out);
}

std::string retry(PageRequest& request) {
  const auto retry = body_of<Retry>(request);
  return json::encode(request.cursors.retry(retry.name, retry.positions));
}

}  // namespace donelog::ui
