#pragma once

// The tokens by which `donelog serve` knows its callers. They are in a file of the store that no backup
// takes, so that a restore cannot bring back one that was revoked.

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/base/time.h"

namespace donelog {

// Each secret is this and 64 hex digits, so that it can be masked by those who do not know it.
inline constexpr std::string_view kTokenPrefix = "donelog_token_";

enum class Scope { kRead, kAppend, kExecutor, kCollector, kAdmin };
constexpr auto names_of(Scope /*unused*/) {
  return std::to_array<std::string_view>({"read", "append", "executor", "collector", "admin"});
}

struct Token {
  std::string name;
  std::vector<Scope> scopes;
  // Each narrows one scope: append, executor and collector. An empty one narrows nothing.
  std::vector<std::string> stream_prefixes;
  std::vector<std::string> tasks;
  std::vector<std::string> teams;
  Time created;
  std::optional<Time> expires;
  std::string sha256;  // Of its secret, in hex.

  bool has(Scope scope) const;
  bool has_expired(Time now) const { return expires && *expires <= now; }
};
BOOST_DESCRIBE_STRUCT(Token, (), (name, scopes, stream_prefixes, tasks, teams, created, expires, sha256))

inline std::string tokens_path(const std::string& store) {
  return store + "/donelog.tokens";
}

// As `Token::sha256`. The secret is random, so a fast hash with no salt will do.
std::string hash_of_token(std::string_view secret);

// None if there is no file. Throws kDamaged if it cannot be read.
std::vector<Token> read_tokens(const std::string& store);

// Each is on disk when it returns, and processes may call them at once.
// Returns the new token's secret. Throws kConflict if its name is taken by one that has not expired.
std::string create_token(const std::string& store, Token token);
// Returns whether there was one of that name.
bool revoke_token(const std::string& store, const std::string& name);

}  // namespace donelog
