// The program that `donelog ui` becomes: donelog-ui STORE PORT text|json
// It is a client of the owner, so the page outlives any one owner.

#include <unistd.h>

#include <csignal>
#include <span>

#include <fmt/core.h>

#include "cli/protocol/local_connection.h"
#include "cli/terminal/document.h"
#include "cli/terminal/exit.h"
#include "cli/terminal/output.h"
#include "cli/ui/site.h"
#include "engine/base/text.h"
#include "engine/client/remote_log.h"
#include "engine/http/server.h"
#include "projections/secrets/key_watch.h"

namespace donelog::ui {
namespace {

constexpr http::Limits kLimits{.header_bytes = 64 * 1024, .body_bytes = 64 * 1024, .connections = 256};

// There is nothing to save, and the owner makes each action whole, so it need not wait for anything.
[[noreturn]] void leave(cli::Exit status) {
  _exit(number(status));
}

[[noreturn]] void fail(cli::Output& out, const Error& error) {
  out.error(error);
  leave(cli::exit_for(error.code()));
}

[[noreturn]] void serve(const std::string& store, std::uint16_t port, cli::Output& out) {
  LocalConnection connection(store, IfMissing::kRefuse);
  RemoteLog log(connection);
  log.head();
  LoopbackAuth auth(port);
  KeyWatch keys(store, /*may_write=*/false);
  LiveBoard board;
  const http::Router router = site_for(store, auth, board, keys);
  const http::Server server(auth.take_listener(), router, kLimits);
  out.line(out.json() ? cli::line_of({{"url", auth.address()}}) : auth.address());
  out.flush();
  out.note("Open this address in a browser, and keep it to yourself. Ctrl-C ends the page.");
  try {
    board.follow(log, keys);
  } catch (const Error& error) {
    if (error.code() != Code::kStopped) fail(out, error);
    out.note(fmt::format("Stopped serving: {}.", error.what()));
    leave(cli::Exit::kOk);
  }
}

[[noreturn]] void run(std::span<char*> words) {
  std::signal(SIGPIPE, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int /*signal*/) { _exit(0); });
  cli::Output out;
  try {
    const auto port = words.size() == 4 ? parse_number(words[2]) : std::nullopt;
    if (!port || *port > UINT16_MAX)
      throw Error(Code::kInvalid, "donelog-ui is not run directly", "Run: donelog ui");
    out.set_json(std::string_view(words[3]) == "json");
    out.mask_keys_of(words[1]);
    serve(words[1], static_cast<std::uint16_t>(*port), out);
  } catch (const Error& error) {
    fail(out, error);
  } catch (const std::exception& failure) {
    fail(out, Error(Code::kUnavailable, failure.what()));
  }
}

}  // namespace
}  // namespace donelog::ui

int main(int count, char** words) {
  donelog::ui::run({words, static_cast<std::size_t>(count)});
}
