#include "cli/relay/nats_options.h"

#include <cstring>
#include <vector>

#include <fmt/core.h>
#include <openssl/ssl.h>

#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/json.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kMaxFileBytes = 1024 * 1024;

void require(natsStatus status, std::string_view what) {
  if (status == NATS_OK) return;
  throw Error(Code::kInvalid, fmt::format("cannot use {}: {}", what, nats_fault(status)));
}

std::string contents_of(const std::string& path) {
  std::optional<std::string> text = read_file(path, kMaxFileBytes);
  if (!text) throw Error(Code::kInvalid, "there is no file " + path);
  return std::move(*text);
}

// libnats puts a name, a password or a token between the quotes of its CONNECT line as it is.
std::string escaped(std::string_view text) {
  const std::string quoted = json::quote(text);
  return quoted.substr(1, quoted.size() - 2);
}

std::string secret_in(const std::string& path) {
  const std::string text = contents_of(path);
  const std::string_view secret = trim(without_bom(text));
  if (secret.empty() || !is_utf8(secret) || has_control(secret))
    throw Error(Code::kInvalid, path + " must hold one line of UTF-8 text", "Put the secret alone in it.");
  return escaped(secret);
}

// A line of a file of credentials, known by how it starts. libnats's own reader stumbles on CRLF and on a
// byte order mark.
struct Line {
  std::string_view start;
  std::string_view what;

  std::string in(const std::string& path) const {
    const std::string text = contents_of(path);
    for (const std::string_view line : split(without_bom(text), '\n')) {
      if (trim(line).starts_with(start)) return std::string(trim(line));
    }
    throw Error(Code::kInvalid, fmt::format("{} holds no {}", path, what));
  }
};
constexpr Line kJwt{"eyJ", "JWT"};
constexpr Line kSeed{"SU", "user's seed"};

// These run at each connection, so a renewed file is used. libnats frees what they give it.
natsStatus give_jwt(char** jwt, char** fault, void* path) {
  try {
    *jwt = strdup(kJwt.in(static_cast<const char*>(path)).c_str());
    return NATS_OK;
  } catch (const Error& error) {
    *fault = strdup(error.what());
    return NATS_ERR;
  }
}

natsStatus sign(char** fault, unsigned char** signature, int* size, const char* nonce, void* path) {
  try {
    return nats_Sign(kSeed.in(static_cast<const char*>(path)).c_str(), nonce, signature, size);
  } catch (const Error& error) {
    *fault = strdup(error.what());
    return NATS_ERR;
  }
}

void set_credentials(natsOptions* options, const RelaySettings& settings) {
  // Each file is read now too, or a wrong name would look like a server's refusal.
  if (!settings.creds.empty()) {
    kJwt.in(settings.creds);
    kSeed.in(settings.creds);
    void* path = const_cast<char*>(settings.creds.c_str());
    require(natsOptions_SetUserCredentialsCallbacks(options, give_jwt, path, sign, path), settings.creds);
  }
  if (!settings.nkey.empty()) {
    kSeed.in(settings.seed_file);
    void* path = const_cast<char*>(settings.seed_file.c_str());
    require(natsOptions_SetNKey(options, settings.nkey.c_str(), sign, path), settings.seed_file);
  }
  if (!settings.user.empty()) {
    require(natsOptions_SetUserInfo(options, escaped(settings.user).c_str(),
                                    secret_in(settings.password_file).c_str()),
            settings.password_file);
  }
  if (!settings.token_file.empty())
    require(natsOptions_SetToken(options, secret_in(settings.token_file).c_str()), settings.token_file);
}

// libnats reads and writes one TLS connection from two threads, with no common lock. When the socket closes,
// OpenSSL would have the reader write an alert, into the buffer that the writer uses. Nothing is lost by
// taking that for a clean end, since each NATS message states its length.
void send_no_alert_at_end_of_file() {
  // libnats does not show its connections, but OpenSSL calls this for each that is made.
  const auto on_new = [](void* connection, void*, CRYPTO_EX_DATA*, int, long, void*) {
    SSL_set_options(static_cast<SSL*>(connection), SSL_OP_IGNORE_UNEXPECTED_EOF);
  };
  [[maybe_unused]] static const int index = SSL_get_ex_new_index(0, nullptr, on_new, nullptr, nullptr);
}

void set_tls(natsOptions* options, const RelaySettings& settings) {
  if (settings.tls) require(natsOptions_SetSecure(options, true), "TLS");
  if (!settings.tls_ca.empty())
    require(natsOptions_LoadCATrustedCertificates(options, settings.tls_ca.c_str()), settings.tls_ca);
  if (!settings.tls_cert.empty()) {
    require(natsOptions_LoadCertificatesChain(options, settings.tls_cert.c_str(), settings.tls_key.c_str()),
            settings.tls_cert + " with " + settings.tls_key);
  }
}

}  // namespace

NatsOptions nats_options(const RelaySettings& settings) {
  // With none, libnats would choose a server of its own.
  if (settings.urls.empty()) throw Error(Code::kInvalid, "the relay needs a server's URL");
  // libnats's threads may still be using OpenSSL when the process exits, so it must not free its state then.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr);
  send_no_alert_at_end_of_file();
  natsOptions* made = nullptr;
  require(natsOptions_Create(&made), "libnats");
  NatsOptions options(made);
  std::vector<const char*> urls;
  urls.reserve(settings.urls.size());
  for (const std::string& url : settings.urls) urls.push_back(url.c_str());
  require(natsOptions_SetServers(made, urls.data(), static_cast<int>(urls.size())), "the URL");
  set_credentials(made, settings);
  set_tls(made, settings);
  return options;
}

std::string nats_fault(natsStatus status) {
  natsStatus last = NATS_OK;
  const char* detail = nats_GetLastError(&last);
  std::string_view text = detail != nullptr && last == status ? detail : "";
  // It starts with a place in the library's source: "(conn.c:2005): ".
  if (const std::size_t end = text.find("): "); text.starts_with('(') && end != std::string_view::npos)
    text.remove_prefix(end + 3);
  return std::string(trim(text).empty() ? natsStatus_GetText(status) : trim(text));
}

}  // namespace donelog::cli
