#include "cli/client/dispatch.h"

#include <exception>
#include <utility>

#include <fmt/core.h>

#include "cli/client/agent_hook.h"
#include "cli/client/args/command_line.h"
#include "cli/client/args/invocation.h"
#include "cli/client/args/server_variables.h"
#include "cli/client/args/settings.h"
#include "cli/client/attempts/saved_for_server.h"
#include "cli/client/help/help.h"
#include "cli/client/next_step.h"
#include "cli/protocol/version.h"
#include "cli/terminal/document.h"
#include "engine/base/text.h"
#include "projections/secrets/notify_url.h"

namespace donelog::cli {
namespace {

// Stands in for the command when none is named, so that the global flags still parse.
const Command kNoCommand{};

std::string store_for(const CommandInput& request) {
  const Given* flag = request.find("store");
  if (flag == nullptr) return default_store();
  std::string store;
  naming_origin(*flag, [&](const Given& given) { store = absolute_path(given.text); });
  return store;
}

std::optional<Server> server_for(const Command& command, Output& out) {
  if (environment(kUrlVariable).empty()) return std::nullopt;
  if (!command.works_from_afar) {
    throw Error(Code::kInvalid,
                fmt::format("{} works only on the store's own machine, and DONELOG_URL is set", command.name),
                "Run it there. For a store on this machine, unset DONELOG_URL or give --store.");
  }
  out.mask_tokens();
  return server_in_environment();
}

void apply_settings(const Command& command, const std::string& store, CommandInput& request, Output& out) {
  Settings settings = read_settings(command, store);
  request.fall_back_on(std::move(settings.request));
  out.set_json(request.is_on("json"));
  for (const Error& fault : settings.faults) {
    if (!command.outlives_bad_settings) throw Error(fault);
    if (command.name != kSettingsChecker) out.warn(fault);
  }
  for (const Error& fault : settings.collector_faults) {
    if (command.name == "pickup") throw Error(fault);
    if (command.name != kSettingsChecker) out.warn(fault);
  }
}

Exit refuse_no_command(Output& out) {
  const std::string text = overview();
  for (const std::string_view line : split(text, '\n')) out.note(line);
  throw Error(Code::kInvalid, "no command was given", "`donelog help` lists the commands.");
}

Exit run(std::vector<std::string> words, Output& out) {
  out.set_json(asks_for_json(words));
  const std::optional<std::string> name = take_command_name(words);
  const Command& command = name ? command_named(*name) : kNoCommand;
  // A URL for notices is a secret, even where it was typed in the wrong place.
  for (const std::string& word : words) {
    const std::size_t sign = find_flag(command, kNotifyKey) != nullptr ? word.find("://") : std::string::npos;
    if (sign != std::string::npos) out.mask_too(std::string_view(word).substr(sign));
  }
  CommandInput request = parse_command_line(command, words);
  out.set_json(request.is_on("json"));

  if (request.is_on("help")) {
    out.write(name ? help_for(command) : overview());
    return Exit::kOk;
  }
  if (request.is_on("version")) {
    out.line(out.json() ? line_of({{"version", program_version()}})
                        : fmt::format("donelog {}", program_version()));
    return Exit::kOk;
  }
  if (!name) return refuse_no_command(out);
  // An executor's prompts must not change, even by a warning.
  if (command.hook == Hook::kPrompt && !executor().empty()) return Exit::kOk;

  check_arguments(command, request);
  std::string store;
  std::optional<Server> server;
  if (command.uses_store && request.find(command.storeless_flag) == nullptr) {
    if (request.find("store") == nullptr) server = server_for(command, out);
    store = server ? folder_for(*server) : store_for(request);
    out.mask_keys_of(store);
    apply_settings(command, store, request, out);
  }
  Invocation call(command, std::move(request), std::move(store), out, std::move(server));
  try {
    const Exit status = command.run(call);
    if (call.server() && command.hook == Hook::kNone && command.name != "run") catch_up_on_saved(call);
    return status;
  } catch (const Error& error) {
    throw with_next_step(error, command.name, call.program());
  }
}

}  // namespace

Exit dispatch(std::vector<std::string> words) {
  Output out;
  const Hook hook = hook_named_by(words);
  if (hook != Hook::kNone) begin_hook(hook, out);
  Exit status = Exit::kOk;
  try {
    status = run(std::move(words), out);
    out.flush();
  } catch (const OutputClosed&) {
    // The reader of stdout has gone, as `head` does, which is no error.
  } catch (const Error& error) {
    out.error(error);
    status = exit_for(error.code());
  } catch (const std::exception& failure) {
    out.error(Error(Code::kUnavailable, fmt::format("unexpected failure: {}", failure.what())));
    status = Exit::kUnavailable;
  }
  if (hook == Hook::kNone) return status;
  end_hook();
  return Exit::kOk;
}

}  // namespace donelog::cli
