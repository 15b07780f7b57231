#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/protocol/relay_settings.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/process/detach.h"

namespace donelog::cli {
namespace {

bool is_made_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
    return std::isalnum(c) != 0 || marks.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

// No message quotes the text, since a mistyped URL may hold a secret too.
void add_url(RelaySettings& settings, std::string_view text) {
  const std::string url = lower_case(trim(text));
  std::string_view address = url;
  const bool is_tls = address.starts_with("tls://");
  if (is_tls || address.starts_with("nats://")) address.remove_prefix(address.find('/') + 2);
  if (address.ends_with('/')) address.remove_suffix(1);
  const bool is_ipv6 = address.starts_with('[');
  const std::size_t end = is_ipv6 ? address.find(']') + 1 : std::min(address.find(':'), address.size());
  const std::string_view host = address.substr(0, end);
  const std::string_view rest = address.substr(end);
  const std::uint64_t port = rest.empty() ? 4222 : parse_number(rest.substr(1)).value_or(0);
  if (!is_made_of(host, is_ipv6 ? "[]:." : ".-_") || (!rest.empty() && rest[0] != ':') || port == 0 ||
      port > 65535) {
    throw Error(Code::kInvalid, "the server's URL is not like nats://HOST:PORT or tls://HOST:PORT",
                "Put commas between the servers of a cluster.");
  }
  settings.urls.push_back(fmt::format("{}://{}:{}", is_tls ? "tls" : "nats", host, port));
  settings.tls = settings.tls || is_tls;
}

void read_urls(Invocation& call, RelaySettings& settings) {
  const std::optional<std::string> urls =
      call.arguments().empty() ? call.text("url") : join(call.arguments(), ",");
  if (!urls) {
    throw Error(Code::kInvalid, "the relay needs a server's URL",
                "Give it as in `donelog relay nats://HOST:4222`, or as `url` under [relay] in donelog.conf.");
  }
  if (urls->find('@') != std::string::npos) {
    throw Error(Code::kInvalid, "the URL holds a user, a password or a token, which any process could read",
                "Put the secret in a file, and use --user with --password-file, --token-file or --creds.");
  }
  for (const std::string_view url : split(*urls, ',')) add_url(settings, url);
}

void read_credentials(Invocation& call, RelaySettings& settings) {
  constexpr std::array<std::array<std::string_view, 2>, 3> kPairs = {
      {{"user", "password-file"}, {"nkey", "seed-file"}, {"tls-cert", "tls-key"}}};
  for (const auto& [one, other] : kPairs) {
    if (call.text(one).has_value() != call.text(other).has_value())
      throw Error(Code::kInvalid, fmt::format("--{} and --{} go together", one, other));
  }
  constexpr auto kWays = std::to_array<std::string_view>({"creds", "nkey", "user", "token-file"});
  if (std::ranges::count_if(kWays, [&](std::string_view flag) { return call.text(flag).has_value(); }) > 1)
    throw Error(Code::kInvalid, "give just one of --creds, --nkey, --user and --token-file");

  const auto path = [&](std::string_view flag) { return call.path(flag).value_or(""); };
  settings.creds = path("creds");
  settings.nkey = call.text("nkey").value_or("");
  if (call.text("nkey") && !settings.nkey.starts_with('U'))
    throw Error(Code::kInvalid, "--nkey takes a user's public key, which starts with U",
                "The seed stays in --seed-file.");
  settings.seed_file = path("seed-file");
  settings.user = call.text("user").value_or("");
  settings.password_file = path("password-file");
  settings.token_file = path("token-file");
  settings.tls_ca = path("tls-ca");
  settings.tls_cert = path("tls-cert");
  settings.tls_key = path("tls-key");
  settings.tls = settings.tls || !settings.tls_ca.empty() || !settings.tls_cert.empty();
}

std::string fleet_of(const std::string& text) {
  if (is_made_of(text, "-_") && text.size() <= 64) return lower_case(text);
  throw Error(Code::kInvalid, "a fleet's name has 1 to 64 ASCII letters, digits, - or _");
}

std::string relay_program() {
  try {
    return sibling_program("donelog-relay");
  } catch (const Error& error) {
    throw Error(
        error.code(), error.what(),
        "Install it beside donelog: sudo apt install ./donelog-relay_*.deb, or cmake --install build");
  }
}

Exit run(Invocation& call) {
  RelaySettings settings{.store = call.store(),
                         .program = call.program(),
                         .json = call.out().json(),
                         .once = call.is_on("once"),
                         .dry_run = call.is_on("dry-run"),
                         .fleet = call.parsed("fleet", fleet_of).value_or(""),
                         .machine = call.text("machine").value_or(""),
                         .replicas = call.count("replicas", 1, 5).value_or(1)};
  read_urls(call, settings);
  read_credentials(call, settings);
  const std::string program = relay_program();
  execl(program.c_str(), program.c_str(), json::encode(settings, json::Empty::kOmit).c_str(), nullptr);
  throw system_error("cannot run " + program);
}

const Command kCommand{
    .name = "relay",
    .group = Group::kCare,
    .summary = "Exchange events with other machines through NATS JetStream",
    .description =
        "Joins the fleet once it reaches a server, publishes this store's events to the fleet's stream, "
        "and appends those of the other "
        "stores. It creates the stream if there is none, waits for a server that is down, and publishes "
        "again "
        "what the stream has lost. A store in a fleet sends wakes only while it is the sending machine.\n\n"
        "`donelog cursors` shows its lag and connection. An event that cannot be published is parked under "
        "`relay`, and one that cannot be appended under `relay-in`.\n\n"
        "Without --once it runs until SIGTERM, SIGINT or `donelog stop`. A second relay for the store waits, "
        "and "
        "takes over when the first ends.",
    .arguments = {{"URL", "`nats://HOST:PORT` or `tls://HOST:PORT`. Name each server of a cluster",
                   Arity::kAny}},
    .flags =
        {{.name = "url",
          .value = "URL",
          .help = "The same with commas between, for donelog.conf",
          .setting = true},
         {.name = "fleet",
          .value = "NAME",
          .help = "Stores meet only those of the same fleet",
          .fallback = "default",
          .setting = true},
         {.name = "machine",
          .value = "NAME",
          .help = "This machine's name in the fleet, if not the host's",
          .setting = true},
         {.name = "replicas",
          .value = "N",
          .help = "Servers that keep the stream, if the relay creates it",
          .fallback = "1",
          .setting = true},
         {.name = "once",
          .help = "Exit once the store and the stream have each other's events, with 1 if it parked any"},
         {.name = "dry-run", .help = "Check the settings and their files, and connect to nothing"},
         {.name = "creds",
          .value = "FILE",
          .help = "A user's JWT and seed, as nsc writes them",
          .setting = true},
         {.name = "nkey", .value = "KEY", .help = "A user's public NKey", .setting = true},
         {.name = "seed-file", .value = "FILE", .help = "Holds that key's seed", .setting = true},
         {.name = "user", .value = "NAME", .help = "A user's name", .setting = true},
         {.name = "password-file", .value = "FILE", .help = "Holds that user's password", .setting = true},
         {.name = "token-file", .value = "FILE", .help = "Holds the server's token", .setting = true},
         {.name = "tls-ca",
          .value = "FILE",
          .help = "The authority that signed the server's certificate, in PEM",
          .setting = true},
         {.name = "tls-cert", .value = "FILE", .help = "This machine's certificate, in PEM", .setting = true},
         {.name = "tls-key", .value = "FILE", .help = "Its private key", .setting = true}},
    .json =
        "`link`, `fleet`, `url`, `since` and `error` at each connection. At the end, the events `published` "
        "and "
        "`received`.",
    .examples = {{"Check the settings for a cluster. Without --dry-run, this relays",
                  "donelog relay nats://hub1:4222,nats://hub2:4222,nats://hub3:4222 --replicas 3 --dry-run"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
