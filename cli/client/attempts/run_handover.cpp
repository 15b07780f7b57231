#include "cli/client/attempts/run_handover.h"

#include <unistd.h>

#include <fmt/core.h>

#include "cli/terminal/environment.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/client/owner_discovery.h"
#include "engine/http/message.h"
#include "engine/json/codec.h"
#include "engine/log/event.h"
#include "engine/process/handover.h"
#include "projections/secrets/keys.h"

namespace donelog::cli {
namespace {

// JSON may spell a byte of a reason with six.
constexpr std::size_t kMaxRequestBytes = 7 * kMaxEventBytes;
// So that a run that waits for the owner as long as we would can still say that it saved the ending.
constexpr Duration kTimeToSave = 2s;
constexpr std::string_view kBeat = "beat";

bool can_reach(const std::string& store) {
  try {
    return access(store.c_str(), W_OK) == 0 && connect_to_owner(store);
  } catch (const Error&) {
    return false;
  }
}

bool is_own(const RunIdentity& run, const Finish& finish) {
  return finish.task == run.task &&
         (!finish.attempt || std::to_string(number(*finish.attempt)) == run.attempt);
}

std::optional<Finished> ask(const RunIdentity& run, const Finish& finish, Duration patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience + kTimeToSave;
  const auto answer = hand_over(run.secret, json::encode(finish, json::Empty::kOmit), [&] {
    return std::chrono::steady_clock::now() < deadline && state_of(run) != RunState::kGone;
  });
  if (!answer) return std::nullopt;
  if (const auto error = http::parse_error_json(*answer)) throw Error(*error);
  return json::decode<Finished>(json::View(*answer));
}

// The sandbox is not trusted: it speaks for the run's attempt alone, and for the present.
Finish parse_request(const RunIdentity& run, std::string_view request) {
  const std::string text = json::compact(request, /*envelope=*/1);
  auto finish = json::decode<Finish>(json::View(text), json::Unknown::kRefuse);
  if (!is_own(run, finish)) {
    throw Error(Code::kInvalid,
                fmt::format("this run records only attempt {} of {}", run.attempt, printable(run.task)),
                "End any other from outside the sandbox.");
  }
  finish.attempt = Attempt{static_cast<std::uint32_t>(std::stoul(run.attempt))};
  finish.time.reset();
  finish.output.reset();
  // The id names a file if the request has to be saved.
  if (finish.id.size() != 32 || !from_hex(finish.id)) finish.id = random_hex(16);
  return finish;
}

}  // namespace

std::optional<Finished> finish_through_run(const std::string& store, const Finish& finish,
                                           Duration patience) {
  const auto run = parse_run_identity(environment(kRunVariable));
  if (!run || !is_store_of(*run, store)) return std::nullopt;
  const RunState state = state_of(*run);
  if (state == RunState::kGone) return std::nullopt;
  const bool is_hidden = state == RunState::kStoreHidden;
  if (is_own(*run, finish) && (is_hidden || !can_reach(store))) {
    if (auto finished = ask(*run, finish, patience)) return finished;
  }
  if (!is_hidden) return std::nullopt;
  // A try of our own could make a second store in the sandbox's home, and the ending would vanish with it.
  throw Error(Code::kUnavailable,
              fmt::format("the ending of {} ({}) is NOT recorded: a sandbox hides {}, and {}", finish.task,
                          name_of(finish.state), store,
                          is_own(*run, finish)
                              ? "the `donelog run` around it did not answer"
                              : fmt::format("only attempt {} of {} can end in it", run->attempt, run->task)),
              "Run `donelog finish` outside the sandbox.");
}

bool beat_through_run(const std::string& store, const std::string& task) {
  const auto run = parse_run_identity(environment(kRunVariable));
  if (!run || run->task != task || !is_store_of(*run, store)) return false;
  const RunState state = state_of(*run);
  if (state == RunState::kGone || (state == RunState::kAlive && can_reach(store))) return false;
  const auto deadline = std::chrono::steady_clock::now() + kTimeToSave;
  return hand_over(run->secret, kBeat, [&] { return std::chrono::steady_clock::now() < deadline; })
      .has_value();
}

void serve_sandbox(const RunIdentity& run, const std::function<Finished(const Finish&)>& record,
                   const std::function<void()>& beat) {
  try {
    answer_handover(run.secret, kMaxRequestBytes, [&](std::string_view request) {
      if (request == kBeat) {
        beat();
        return std::string(kBeat);
      }
      try {
        return json::encode(record(parse_request(run, request)));
      } catch (const Error& error) {
        return http::error_json(read_keys(run.store).secrets.mask(error));
      }
    });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the asker says that no answer came.
  }
}

}  // namespace donelog::cli
