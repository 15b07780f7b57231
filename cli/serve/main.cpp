// The program that `donelog serve` becomes: donelog-serve STORE URL CERTIFICATE KEY text|json

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <span>
#include <thread>

#include <fmt/core.h>

#include "cli/protocol/local_connection.h"
#include "cli/serve/gateway.h"
#include "cli/serve/listener.h"
#include "cli/terminal/exit.h"
#include "cli/terminal/output.h"
#include "engine/base/text.h"
#include "engine/client/remote_log.h"
#include "engine/json/codec.h"
#include "engine/process/service_notifier.h"

namespace donelog::serve {
namespace {

// Its wait keeps an owner up, and starts the next. Returns when someone stops the store.
Error keep_owner(Log& log, const Warn& warn) {
  for (std::string last_fault;;) {
    try {
      log.wait({}, kLastPosition, 1h, {});
    } catch (const Error& error) {
      if (error.code() == Code::kStopped) return error;
      if (std::exchange(last_fault, error.what()) != error.what()) warn(error);
      std::this_thread::sleep_for(1s);
    }
  }
}

// The owner makes each request whole, and clients repeat what was cut short, so it need not wait for
// anything.
[[noreturn]] void leave(cli::Exit status) {
  _exit(number(status));
}

[[noreturn]] void serve(std::span<char*> words, cli::Output& out) {
  ServiceNotifier service;
  std::mutex telling;
  const Warn warn = [&](const Error& error) {
    const std::scoped_lock lock(telling);
    out.warn(error);
  };
  const std::string store = words[1];
  ServerAddress address = parse_server_url(words[2]);
  std::optional<Certificate> certificate;
  if (address.is_tls) certificate.emplace(words[3], words[4], warn);
  const Fd listener = listen_for(address);
  LocalConnection connection(store, IfMissing::kCreate);
  RemoteLog log(connection);
  log.head();
  const bool has_tokens = !read_tokens(store).empty();
  out.line(out.json() ? json::Object().add("url", address.url()).text() : address.url());
  out.flush();
  if (!has_tokens) out.note("Every request needs a token, and there is none yet. See: donelog help token");
  service.ready();

  std::thread([&] {
    const Error stop = keep_owner(log, warn);
    const std::scoped_lock lock(telling);
    out.note(fmt::format("Stopped serving: {}.", stop.what()));
    std::this_thread::sleep_for(200ms);  // For the owner's last answers to reach their clients.
    leave(cli::Exit::kOk);
  }).detach();
  Tokens tokens(store, warn);
  try {
    run_gateway(listener, store, tokens, certificate ? &*certificate : nullptr);
  } catch (const std::exception& failure) {
    warn(Error(Code::kUnavailable, failure.what()));
  }
  leave(cli::Exit::kUnavailable);
}

[[noreturn]] void run(std::span<char*> words) {
  std::signal(SIGPIPE, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int /*signal*/) { _exit(0); });
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  cli::Output out;
  try {
    if (words.size() != 6)
      throw Error(Code::kInvalid, "donelog-serve is not run directly", "Run: donelog serve");
    out.set_json(std::string_view(words[5]) == "json");
    out.mask_keys_of(words[1]);
    serve(words, out);
  } catch (const Error& error) {
    out.error(error);
    leave(cli::exit_for(error.code()));
  }
}

}  // namespace
}  // namespace donelog::serve

int main(int count, char** words) {
  donelog::serve::run({words, static_cast<std::size_t>(count)});
}
