#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/client/args/command.h"
#include "cli/client/args/command_input.h"
#include "cli/protocol/local_connection.h"
#include "cli/protocol/server_connection.h"
#include "cli/terminal/environment.h"
#include "cli/terminal/output.h"
#include "engine/base/time.h"
#include "engine/log/record.h"

namespace donelog {
class Log;

}  // namespace donelog

namespace donelog::cli {

// One run of a command: its input, its store and its output.
class Invocation {
 public:
  Invocation(const Command& command, CommandInput request, std::string store, Output& out,
             std::optional<Server> server = {});
  ~Invocation();

  const CommandInput& input() const { return request_; }
  // As many as the command's declaration allows.
  const std::vector<std::string>& arguments() const { return request_.arguments; }
  // The words after `--`, else those of the setting `command`, else none.
  const std::vector<std::string>& trailing() const { return request_.trailing; }

  // A flag's value comes from the command line, else donelog.conf, else its fallback; a flag with a fallback
  // always has one. A bad value throws kInvalid, and names the flag or the file and line.
  bool is_on(std::string_view flag) const;
  std::optional<std::string> text(std::string_view flag) const;
  std::vector<std::string> texts(std::string_view flag) const;
  std::optional<std::uint64_t> count(std::string_view flag, std::uint64_t least = 0,
                                     std::uint64_t most = INT64_MAX) const;
  std::optional<Position> position(std::string_view flag) const;
  std::optional<Duration> duration(std::string_view flag) const;
  // For a flag with a fallback. It refuses 0s.
  Duration positive_duration(std::string_view flag) const;
  std::optional<Time> time(std::string_view flag) const;
  // Absolute. A relative setting starts from the store, and a relative flag from the working directory.
  std::optional<std::string> path(std::string_view flag) const;
  // Any other type: `parse` takes the text and may throw kInvalid.
  template <class Parse>
  auto parsed(std::string_view flag, Parse parse) const {
    std::optional<decltype(parse(std::string()))> value;
    for_each(flag, [&](const Given& given) { value = parse(given.text); });
    return value;
  }

  // The store's absolute path, or this machine's folder for its server. It may not exist.
  const std::string& store() const { return store_; }
  // Set if the store is reached through `donelog serve`.
  const std::optional<Server>& server() const { return server_; }
  // As `store`, but empty where there is a server.
  std::string local_store() const { return server_ ? "" : store_; }
  bool has_store() const { return server_ || store_exists(store_); }
  // For a flag that takes the store's own machine. Throws kInvalid if it is given with a server.
  void refuse_from_afar(std::string_view flag, std::string hint) const;
  // The start of a command for the user to type next: `donelog`, with --store if this run was given it.
  std::string program() const;

  // The first of these calls settles what happens if there is no store. None connects until it is used.
  Connection& owner(IfMissing if_missing);
  Log& log(IfMissing if_missing);

  // One more connection, which is the caller's own.
  std::unique_ptr<Connection> connect(IfMissing if_missing, Duration patience = kDefaultPatience) const;
  // How long calls wait for the owner. Set it before the first of them is asked for.
  void set_patience(Duration patience) { patience_ = patience; }
  // Drops the connection. The next call makes a new one.
  void disconnect();

  Output& out() { return out_; }

 private:
  struct Remotes;

  Remotes& remotes(IfMissing if_missing);
  void for_each(std::string_view flag, const std::function<void(const Given&)>& visit) const;

  const Command& command_;
  CommandInput request_;
  std::string store_;
  std::optional<Server> server_;
  Output& out_;
  Duration patience_ = kDefaultPatience;
  std::unique_ptr<Remotes> remotes_;
};

// An id for a request or an event. Draw it once, before any retry.
std::string fresh_id();

}  // namespace donelog::cli
