#include "cli/serve/credentials.h"

#include <cstring>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "engine/base/text.h"

namespace donelog::serve {
namespace {

Error unusable(const std::string& path, std::string_view as) {
  const unsigned long cause = ERR_peek_error();
  const char* reason =
      ERR_SYSTEM_ERROR(cause) ? std::strerror(ERR_GET_REASON(cause)) : ERR_reason_error_string(cause);
  ERR_clear_error();
  return {Code::kInvalid,
          fmt::format("cannot use {} as {}: {}", path, as, reason != nullptr ? reason : "it is not PEM"),
          "Give the certificate's chain and its key, each as PEM with no passphrase."};
}

}  // namespace

void Tokens::refresh() {
  // A reading may fail with no change to the file, as when descriptors run out.
  if (!file_.has_changed() && !has_failed_) return;
  by_hash_.clear();
  try {
    for (const Token& token : read_tokens(store_)) by_hash_.emplace(token.sha256, token);
    has_failed_ = false;
  } catch (const Error& error) {
    if (!std::exchange(has_failed_, true)) warn_(error);
  }
}

const Token* Tokens::find(const std::string& hash) const {
  const auto found = by_hash_.find(hash);
  return found == by_hash_.end() || found->second.has_expired(SystemClock().now()) ? nullptr : &found->second;
}

const Token& Tokens::of(const http::Request& request) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view field = request.fields.find("authorization").value_or("");
  if (lower_case(field.substr(0, kScheme.size())) != kScheme)
    throw Error(Code::kUnauthenticated, "the request has no token",
                "Send it as Authorization: Bearer TOKEN.");
  refresh();
  if (const Token* token = find(hash_of_token(trim(field.substr(kScheme.size()))))) return *token;
  throw Error(Code::kUnauthenticated, "the token is unknown, revoked or expired",
              "Whoever runs the store can make another, with `token create`.");
}

Certificate::Certificate(std::string chain_path, std::string key_path, Warn warn)
    : chain_(std::move(chain_path)), key_(std::move(key_path)), warn_(std::move(warn)) {
  chain_.has_changed();
  key_.has_changed();
  load();
}

ssl_ctx_st* Certificate::context() {
  const bool has_new_chain = chain_.has_changed();
  try {
    if (key_.has_changed() || has_new_chain) load();
  } catch (const Error& error) {
    warn_(error.with_hint("The certificate from before stays in use."));
  }
  return context_.get();
}

void Certificate::load() {
  ERR_clear_error();
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  // A cache of sessions would be memory that a caller with no token can fill.
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  // Else OpenSSL would ask on the terminal.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), chain_.path().c_str()) != 1)
    throw unusable(chain_.path(), "a certificate");
  if (SSL_CTX_use_PrivateKey_file(context.get(), key_.path().c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1)
    throw unusable(key_.path(), "the certificate's key");
  context_ = context;
}

}  // namespace donelog::serve
