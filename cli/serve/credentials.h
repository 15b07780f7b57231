#pragma once

// What the server reads from files, and reads again when they change. One thread uses it.

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>

#include "cli/serve/watched_file.h"
#include "engine/http/message.h"
#include "projections/secrets/tokens.h"

struct ssl_ctx_st;  // NOLINT(readability-identifier-naming): OpenSSL names it.

namespace donelog::serve {

using Warn = std::function<void(const Error&)>;

// A store's tokens. While their file cannot be read, there are none.
class Tokens {
 public:
  Tokens(const std::string& store, Warn warn)
      : store_(store), file_(tokens_path(store)), warn_(std::move(warn)) {}

  // Takes in what has been created or revoked.
  void refresh();
  // By `Token::sha256`. Null if it is revoked or has expired. It is good until the next refresh.
  const Token* find(const std::string& hash) const;
  // Refreshes, and finds the one that `request` bears. Throws kUnauthenticated.
  const Token& of(const http::Request& request);

 private:
  std::string store_;
  WatchedFile file_;
  Warn warn_;
  bool has_failed_ = false;
  std::unordered_map<std::string, Token> by_hash_;
};

// The server's certificate and its key.
class Certificate {
 public:
  // Throws kInvalid if they cannot be used.
  Certificate(std::string chain_path, std::string key_path, Warn warn);

  // For a new connection. While a renewal has left the files unusable, it is the last that could be used.
  ssl_ctx_st* context();

 private:
  void load();

  WatchedFile chain_;
  WatchedFile key_;
  Warn warn_;
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace donelog::serve
