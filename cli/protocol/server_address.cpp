#include "cli/protocol/server_address.h"

#include <boost/url/parse.hpp>
#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog {
namespace {

constexpr std::string_view kUnixScheme = "unix:";

}  // namespace

std::string ServerAddress::authority() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::string ServerAddress::url() const {
  return socket.empty() ? fmt::format("{}://{}", is_tls ? "https" : "http", authority())
                        : std::string(kUnixScheme) + socket;
}

ServerAddress parse_server_url(std::string_view text) {
  const auto refuse = [](const std::string& fault) {
    return Error(Code::kInvalid, fault,
                 "Write https://HOST:PORT, or unix:/PATH for a socket. A token goes in the file that "
                 "DONELOG_TOKEN_FILE names.");
  };
  text = trim(text);
  if (lower_case(text.substr(0, kUnixScheme.size())) == kUnixScheme) {
    text.remove_prefix(kUnixScheme.size());
    while (text.starts_with("//")) text.remove_prefix(1);
    if (!text.starts_with('/')) throw refuse("a socket's path must start with /");
    return {.socket = std::string(text)};
  }
  const auto url = boost::urls::parse_uri(text);
  const std::string scheme = url ? lower_case(url->scheme()) : "";
  if ((scheme != "https" && scheme != "http") || url->encoded_host().empty() ||
      url->encoded_host().find('%') != std::string_view::npos ||
      url->host_type() == boost::urls::host_type::ipvfuture)
    throw refuse("it is not a server's URL");
  if (url->has_userinfo() || url->has_query() || url->has_fragment() || url->encoded_path().size() > 1)
    throw refuse("the URL has more than a host and a port");
  ServerAddress address{.host = lower_case(url->host_address()), .is_tls = scheme == "https"};
  const auto port = url->has_port() ? parse_number(url->port()) : address.is_tls ? 443 : 80;
  if (!port || *port > UINT16_MAX) throw refuse("a port is a number up to 65535");
  address.port = std::to_string(*port);
  return address;
}

ServerAddress parse_listen_address(std::string_view text) {
  text = trim(text);
  if (text.starts_with('/')) return {.socket = std::string(text)};
  if (text.starts_with(kUnixScheme)) return parse_server_url(text);
  try {
    if (parse_number(text.substr(text.rfind(':') + 1)) && text.find(':') != std::string_view::npos)
      return parse_server_url(fmt::format("http://{}", text));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its words are for a URL.
  }
  throw Error(
      Code::kInvalid, in_quotes(text) + " is no address to listen at",
      "Write HOST:PORT, such as 127.0.0.1:7411, 0.0.0.0:7411 or [::]:7411, or unix:/PATH for a socket.");
}

}  // namespace donelog
