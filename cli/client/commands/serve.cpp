#include <unistd.h>

#include "cli/client/args/invocation.h"
#include "engine/base/file.h"
#include "engine/process/detach.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  auto address = call.parsed("listen", parse_listen_address);
  if (!address) {
    throw Error(
        Code::kInvalid, "serve needs --listen",
        "Give HOST:PORT, such as 127.0.0.1:7411, or unix:/PATH for a socket that other users can reach.");
  }
  const std::string chain = call.path("tls-cert").value_or("");
  const std::string key = call.path("tls-key").value_or("");
  if (chain.empty() != key.empty())
    throw Error(Code::kInvalid, "--tls-cert and --tls-key go together", "Give both.");
  address->is_tls = !chain.empty();
  if (address->is_tls && !address->socket.empty())
    throw Error(Code::kInvalid, "a Unix socket has no TLS", "Leave out --tls-cert and --tls-key.");
  const std::string program = sibling_program("donelog-serve");
  execl(program.c_str(), program.c_str(), call.store().c_str(), address->url().c_str(), chain.c_str(),
        key.c_str(), call.out().json() ? "json" : "text", nullptr);
  throw system_error("cannot run " + program);
}

const Command kCommand{
    .name = "serve",
    .group = Group::kCare,
    .summary = "Offer the store to other users and machines, by token",
    .description =
        "It passes on the HTTP interface, as far as each request's token allows. It prints its URL, which is "
        "what other commands take in DONELOG_URL. Any address but loopback needs TLS. A renewed certificate "
        "is used from the next connection on.\n\n"
        "It keeps an owner up, and runs until SIGTERM, SIGINT or `donelog stop`.",
    .flags = {{.name = "listen",
               .value = "ADDRESS",
               .help = "HOST:PORT, where port 0 is any that is free, or unix:/PATH",
               .setting = true},
              {.name = "tls-cert",
               .value = "FILE",
               .help = "The certificate and its chain, as PEM",
               .setting = true},
              {.name = "tls-key", .value = "FILE", .help = "Its key, as PEM", .setting = true}},
    .json = "the `url`.",
    .examples = {{"Serve this machine's other users", "donelog serve --listen 127.0.0.1:0"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
