#include "projections/secrets/tokens.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/log/event.h"
#include "engine/process/lock.h"
#include "engine/proof/hash.h"

namespace donelog {
namespace {

constexpr std::size_t kMaxFileBytes = 8 * 1024 * 1024;

void change_tokens(const std::string& store, const std::function<void(std::vector<Token>&)>& change) {
  const FileLock lock = FileLock::acquire(store + "/tokens.lock");
  std::vector<Token> tokens = read_tokens(store);
  change(tokens);
  std::string text;
  for (const Token& token : tokens) text.append(json::encode(token, json::Empty::kOmit)) += '\n';
  if (text.size() > kMaxFileBytes) {
    throw Error(Code::kInvalid, "the store's tokens would be over their limit of 8 MiB",
                "Revoke some, and give short-lived ones --expires.");
  }
  replace_file(tokens_path(store), text, Durability::kSynced);
}

}  // namespace

bool Token::has(Scope scope) const {
  return std::ranges::count(scopes, scope) > 0;
}

std::string hash_of_token(std::string_view secret) {
  return to_hex(bytes_of(sha256({secret})));
}

std::vector<Token> read_tokens(const std::string& store) {
  const std::string text = read_file(tokens_path(store), kMaxFileBytes).value_or("");
  std::vector<Token> tokens;
  try {
    for (const std::string_view line : split(without_bom(text), '\n')) {
      if (trim(line).empty()) continue;
      // A field that is not understood may be a limit, so it is never passed over.
      auto token = json::decode<Token>(json::View(json::compact(line)), json::Unknown::kRefuse);
      check_name("name", token.name);  // A caller with none would pass for a local one.
      tokens.push_back(std::move(token));
    }
  } catch (const Error& error) {
    throw Error(
        Code::kDamaged,
        fmt::format("token {} in {} cannot be read: {}", tokens.size() + 1, tokens_path(store), error.what()),
        "No token is accepted meanwhile. Remove that line, and create its token again.");
  }
  return tokens;
}

std::string create_token(const std::string& store, Token token) {
  std::string secret = std::string(kTokenPrefix) + random_hex(32);
  token.sha256 = hash_of_token(secret);
  make_private_directory(store);
  change_tokens(store, [&](std::vector<Token>& tokens) {
    std::erase_if(tokens, [&](const Token& old) { return old.has_expired(token.created); });
    if (std::ranges::count(tokens, token.name, &Token::name) > 0) {
      throw Error(Code::kConflict, fmt::format("there is a token {} already", in_quotes(token.name)),
                  "Choose another name, or end that one: donelog token revoke " + shell_word(token.name));
    }
    tokens.push_back(token);
  });
  return secret;
}

bool revoke_token(const std::string& store, const std::string& name) {
  if (std::ranges::count(read_tokens(store), name, &Token::name) == 0) return false;
  change_tokens(store, [&](std::vector<Token>& tokens) {
    std::erase_if(tokens, [&](const Token& token) { return token.name == name; });
  });
  return true;
}

}  // namespace donelog
