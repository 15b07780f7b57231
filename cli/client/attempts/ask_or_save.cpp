#include "cli/client/attempts/ask_or_save.h"

#include <type_traits>

#include <fmt/core.h>

#include "cli/client/attempts/run_handover.h"
#include "cli/client/attempts/run_in_pane.h"
#include "cli/client/attempts/saved_for_server.h"
#include "projections/secrets/masking.h"
#include "projections/secrets/variables.h"
#include "projections/tasks/commands/attempt_folder.h"
#include "projections/tasks/unrecorded.h"

namespace donelog::cli {

namespace {

template <class Request>
[[noreturn]] void save_and_throw(const Invocation& call, const Request& request, Time asked,
                                 const Error& cause) {
  const std::string ending = fmt::format("the ending of {} ({})", request.task, name_of(request.state));
  Saved saved;
  try {
    saved = save_unrecorded(call.store(), request, asked);
  } catch (const Error& failure) {
    std::string causes = cause.what();
    if (causes != failure.what()) causes.append("; ").append(failure.what());
    throw Error(Code::kUnavailable,
                fmt::format("{} is NOT recorded and could NOT be saved: {}", ending, causes),
                "Mend that, then run `donelog finish` again. Until then no wake is owed for it.");
  }
  throw Error(cause.code() == Code::kUnauthenticated ? cause.code() : Code::kUnavailable,
              fmt::format("{} is saved{} in {}, but is not confirmed in the log: {}", ending,
                          saved.is_whole ? "" : ", without its data and with its text cut short,", saved.path,
                          cause.what()),
              cause.remedy())
      .with_hint(std::string(
          trim(fmt::format("{}, and the wake follows. {}",
                           call.server() ? "The next command from here that reaches the same URL delivers it"
                                         : "The owner records it as soon as it can",
                           cause.hint()))));
}

// A bad --patience earns only a warning, since an error here would lose the ending.
Duration patience_of(Invocation& call) {
  try {
    return call.positive_duration(kPatienceFlag.name);
  } catch (const Error& error) {
    call.out().warn(error);
    return parse_duration(kPatienceFlag.fallback);
  }
}

// A server can read no file of ours, so the output goes with the request, and is masked here.
template <class Request>
void pack_for_server(Invocation& call, Request& request) {
  Secrets secrets = own_secret_variables();
  secrets.add(call.out().secrets());
  if constexpr (std::is_same_v<Request, Finish>) secrets.add_hashes(std::exchange(request.masks, {}));
  if (const std::optional<Attempt> attempt = request.attempt; attempt && request.state != TaskState::kDone)
    request.output = AttemptFolder(call.store(), request.task, *attempt).last_output(secrets);
  mask_text(request, call.out().secrets());
}

}  // namespace

template <class Request>
Finished ask_or_save(Invocation& call, const Route<kPost, Request, Finished>& route, Request request) {
  const Time asked = SystemClock().now();
  const Duration patience = patience_of(call);
  if constexpr (std::is_same_v<Request, Finish>) {
    if (auto finished = finish_through_run(call.store(), request, patience)) return *finished;
  }
  if (const std::optional<Attempt> attempt = request.attempt; attempt && request.state != TaskState::kDone) {
    const AttemptFolder folder(call.store(), request.task, *attempt);
    if (keeps_pane(request.task)) keep_pane(folder, own_secret_variables());
    folder.flush();
  }
  call.set_patience(patience);
  if (call.server()) pack_for_server(call, request);
  try {
    // A `finish` that was saved came first, and its exit must not count as a death before that.
    if (call.server()) deliver_saved(call, call.owner(IfMissing::kCreate));
    return ask(call.owner(IfMissing::kCreate), route, request);
  } catch (const Error& error) {
    if (error.code() == Code::kForbidden)
      throw error.with_message(
          fmt::format("the ending of {} is NOT recorded: {}", request.task, error.what()));
    if (!is_outage(error)) throw;
    save_and_throw(call, request, asked, error);
  }
}

template Finished ask_or_save(Invocation&, const Route<kPost, Finish, Finished>&, Finish);
template Finished ask_or_save(Invocation&, const Route<kPost, Exited, Finished>&, Exited);

}  // namespace donelog::cli
