#include "cli/client/args/server_variables.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "cli/terminal/environment.h"
#include "engine/base/text.h"
#include "engine/client/owner_discovery.h"
#include "engine/proof/hash.h"
#include "projections/secrets/tokens.h"

namespace donelog::cli {
namespace {

constexpr std::string_view kFolders = "/donelog-servers/";

// Empty if it is not set.
std::string path_in(const char* variable) {
  if (environment(variable).empty()) return {};
  std::string path = absolute_path(environment(variable));
  if (path != environment(variable)) setenv(variable, path.c_str(), /*replace=*/1);
  return path;
}

// No message quotes the file, nor a variable that has the token in place of a path.
std::string read_token() {
  constexpr const char* kHint =
      "Put what `token create` printed in a private file, and name that in DONELOG_TOKEN_FILE.";
  const auto refuse = [&](const std::string& fault) { return Error(Code::kUnauthenticated, fault, kHint); };
  if (environment(kTokenFileVariable).empty())
    throw refuse("DONELOG_URL is set, but DONELOG_TOKEN_FILE is not");
  if (environment(kTokenFileVariable).find(kTokenPrefix) != std::string::npos)
    throw refuse("DONELOG_TOKEN_FILE holds a token, and not a file's path");
  const std::string path = path_in(kTokenFileVariable);
  std::optional<std::string> text;
  try {
    text = read_file(path, 4096);
  } catch (const Error& error) {
    throw refuse(error.what());
  }
  if (!text) throw refuse("there is no token file " + path);
  const std::string_view token = trim(without_bom(*text));
  if (token.find('\0') != std::string_view::npos) throw refuse(path + " is not UTF-8 text");
  if (token.empty() || !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; }))
    throw refuse(path + " must hold one token, and nothing else");
  return std::string(token);
}

// A plain file is read for each request, so that a token can be replaced under a command that runs on.
std::function<std::string()> token_source() {
  try {
    std::string first = read_token();
    struct stat file{};
    const bool is_plain = stat(environment(kTokenFileVariable).c_str(), &file) == 0 && S_ISREG(file.st_mode);
    return [is_plain, first = std::move(first)] {
      try {
        return is_plain ? read_token() : first;
      } catch (const Error&) {
        return first;  // It is being written, or was removed once the command had it.
      }
    };
  } catch (const Error& error) {
    return [error]() -> std::string { throw Error(error); };
  }
}

}  // namespace

std::optional<Server> server_in_environment() {
  const std::string url = environment(kUrlVariable);
  if (url.empty()) return std::nullopt;
  Server server;
  try {
    server.address = parse_server_url(url);
  } catch (const Error& error) {
    throw error.with_message(fmt::format("{}: {}", kUrlVariable, error.what()));
  }
  server.token = token_source();
  for (const char* name : {kCaFileVariable, "SSL_CERT_FILE", "SSL_CERT_DIR"}) {
    if (const std::string path = path_in(name); !path.empty())
      server.trust.push_back(fmt::format("{}={}", name, path));
  }
  return server;
}

std::string folder_for(const Server& server) {
  const std::string state = environment("XDG_STATE_HOME");
  const std::string home = environment("HOME");
  std::string parent = state.starts_with('/') ? state : home + "/.local/state";
  // A container's user often has no home to write to.
  if (!state.starts_with('/') && (!home.starts_with('/') || access(home.c_str(), W_OK) != 0))
    parent = make_fallback_root().value_or("/nonexistent");
  return fmt::format("{}{}{}", parent, kFolders,
                     to_hex(bytes_of(sha256({server.address.url()}))).substr(0, 16));
}

bool is_folder_for_server(const std::string& path) {
  return path.find(kFolders) != std::string::npos;
}

}  // namespace donelog::cli
