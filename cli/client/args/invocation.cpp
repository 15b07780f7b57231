#include "cli/client/args/invocation.h"

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/client/remote_log.h"

namespace donelog::cli {

struct Invocation::Remotes {
  explicit Remotes(std::unique_ptr<Connection> made) : connection(std::move(made)) {}

  std::unique_ptr<Connection> connection;
  RemoteLog log{*connection};
};

Invocation::Invocation(const Command& command, CommandInput request, std::string store, Output& out,
                       std::optional<Server> server)
    : command_(command),
      request_(std::move(request)),
      store_(std::move(store)),
      server_(std::move(server)),
      out_(out) {
  for (const Flag& flag : command.flags) {
    if (flag.fallback.empty() || request_.find(flag.name) != nullptr) continue;
    request_.flags.push_back({std::string(flag.name), std::string(flag.fallback)});
  }
}

Invocation::~Invocation() = default;

void Invocation::for_each(std::string_view flag, const std::function<void(const Given&)>& visit) const {
  if (find_flag(command_, flag) == nullptr) {
    throw std::logic_error(fmt::format("{} does not declare --{}", command_.name, flag));
  }
  for (const Given& given : request_.flags) {
    if (given.flag == flag) naming_origin(given, visit);
  }
}

bool Invocation::is_on(std::string_view flag) const {
  return text(flag) == kOn;
}

std::optional<std::string> Invocation::text(std::string_view flag) const {
  return parsed(flag, [](const std::string& text) { return text; });
}

std::vector<std::string> Invocation::texts(std::string_view flag) const {
  std::vector<std::string> all;
  for_each(flag, [&](const Given& given) { all.push_back(given.text); });
  return all;
}

std::optional<std::uint64_t> Invocation::count(std::string_view flag, std::uint64_t least,
                                               std::uint64_t most) const {
  return parsed(flag, [&](const std::string& text) { return parse_count(text, least, most); });
}

std::optional<Position> Invocation::position(std::string_view flag) const {
  return parsed(
      flag, [](const std::string& text) { return Position{parse_count(text, 0, number(kLastPosition))}; });
}

std::optional<Duration> Invocation::duration(std::string_view flag) const {
  return parsed(flag, parse_duration);
}

Duration Invocation::positive_duration(std::string_view flag) const {
  return *parsed(flag, parse_positive_duration);
}

std::optional<Time> Invocation::time(std::string_view flag) const {
  return parsed(flag, [](const std::string& text) { return parse_time(text, SystemClock().now()); });
}

std::optional<std::string> Invocation::path(std::string_view flag) const {
  std::optional<std::string> path;
  for_each(flag,
           [&](const Given& given) { path = absolute_path(given.text, given.origin.empty() ? "" : store_); });
  return path;
}

std::string Invocation::program() const {
  return request_.find("store") != nullptr ? "donelog --store " + shell_word(store_) : "donelog";
}

void Invocation::refuse_from_afar(std::string_view flag, std::string hint) const {
  if (server_ && request_.find(flag) != nullptr)
    throw Error(Code::kInvalid, fmt::format("--{} does not work with DONELOG_URL", flag), std::move(hint));
}

std::unique_ptr<Connection> Invocation::connect(IfMissing if_missing, Duration patience) const {
  if (server_) return std::make_unique<ServerConnection>(*server_, patience);
  return std::make_unique<LocalConnection>(store_, if_missing, patience);
}

Invocation::Remotes& Invocation::remotes(IfMissing if_missing) {
  if (!remotes_) remotes_ = std::make_unique<Remotes>(connect(if_missing, patience_));
  return *remotes_;
}

Connection& Invocation::owner(IfMissing if_missing) {
  return *remotes(if_missing).connection;
}

Log& Invocation::log(IfMissing if_missing) {
  return remotes(if_missing).log;
}

void Invocation::disconnect() {
  remotes_.reset();
}

std::string fresh_id() {
  return random_hex(16);
}

}  // namespace donelog::cli
