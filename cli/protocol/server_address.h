#pragma once

#include <string>
#include <string_view>

namespace donelog {

inline constexpr const char* kUrlVariable = "DONELOG_URL";
inline constexpr const char* kTokenFileVariable = "DONELOG_TOKEN_FILE";
inline constexpr const char* kCaFileVariable = "DONELOG_CA_FILE";

// Where `donelog serve` is: on a Unix socket, or else at a host and a port.
struct ServerAddress {
  std::string socket;
  std::string host;  // A name, or an address with no brackets.
  std::string port;
  bool is_tls = false;

  // HOST:PORT, as a URL spells it.
  std::string authority() const;
  std::string url() const;
};

// https://HOST[:PORT], http://HOST[:PORT] or unix:PATH. Throws kInvalid, and does not quote a text that may
// hold a password.
ServerAddress parse_server_url(std::string_view text);

// HOST:PORT, unix:PATH or /PATH. Throws kInvalid.
ServerAddress parse_listen_address(std::string_view text);

}  // namespace donelog
