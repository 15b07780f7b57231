// The program that `donelog ui` becomes: donelog-ui STORE PORT text|json all|tasks
// It is a client of the owner, so the page outlives any one owner.

#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <span>

#include <fmt/core.h>

#include "cli/protocol/local_connection.h"
#include "cli/terminal/document.h"
#include "cli/terminal/exit.h"
#include "cli/terminal/output.h"
#include "cli/ui/loopback_auth.h"
#include "cli/ui/site.h"
#include "engine/base/pause.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/client/owner_discovery.h"
#include "engine/client/remote_log.h"
#include "engine/http/server.h"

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

[[noreturn]] void serve(Site& site, std::uint16_t port, cli::Output& out) {
  LocalConnection connection(site.store, IfMissing::kRefuse);
  RemoteLog log(connection);
  const auto reach_store = [&] {
    if (!store_exists(site.store) && !connect_to_owner(site.store)) return;
    log.head();
    site.first_stop_mark = stop_mark(site.store);
    site.has_store = true;
  };
  reach_store();
  LoopbackAuth auth(port);
  const http::Router router = router_for(site, auth);
  const http::Server server(auth.take_listener(), router, kLimits);
  out.line(out.json() ? cli::line_of({{"url", auth.address()}}) : auth.address());
  out.flush();
  out.note("Open this address in a browser, and keep it to yourself. Ctrl-C ends the page.");
  if (!site.has_store)
    out.note(fmt::format("There is no store at {} yet. The page waits for one.", printable(site.store)));
  try {
    for (; !site.has_store; reach_store()) pause_for(200ms, {});
    site.board.follow(log, site.keys);
  } catch (const Error& error) {
    if (error.code() != Code::kStopped) fail(out, error);
    out.note(fmt::format("Stopped serving: {}.", error.what()));
    leave(cli::Exit::kOk);
  }
}

[[noreturn]] void run(std::span<char*> words) {
  std::signal(SIGPIPE, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int /*signal*/) { _exit(0); });
  // Some sentences have a local time in them. The page knows it for UTC, and puts it in the browser's zone.
  setenv("TZ", "UTC", /*overwrite=*/1);
  tzset();
#ifdef M_MMAP_THRESHOLD
  // Each query of a large board needs megabytes for a moment. By default glibc would keep them, for each
  // thread.
  mallopt(M_MMAP_THRESHOLD, 512 * 1024);
#endif
  cli::Output out;
  try {
    const auto port = words.size() == 5 ? parse_number(words[2]) : std::nullopt;
    if (!port || *port > UINT16_MAX)
      throw Error(Code::kInvalid, "donelog-ui is not run directly", "Run: donelog ui");
    out.set_json(std::string_view(words[3]) == "json");
    out.mask_keys_of(words[1]);
    Site site{words[1], std::string_view(words[4]) == "tasks"};
    serve(site, static_cast<std::uint16_t>(*port), out);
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
