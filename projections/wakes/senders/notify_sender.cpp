#include "projections/wakes/senders/notify_sender.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "projections/secrets/notify_url.h"

namespace donelog {
namespace {

// Apprise passes text on to a service that reads Markdown as it is. These schemes show it as it is, or get it
// as escaped HTML.
bool reads_markup(const std::string& url) {
  constexpr std::string_view kPlain =
      "ntfy ntfys json jsons form forms xml xmls mailto mailtos tgram pover gotify gotifys syslog";
  const std::string lower = lower_case(url);
  return std::ranges::count(split(kPlain, ' '), lower.substr(0, lower.find(':'))) == 0 ||
         lower.find("format=") != std::string::npos;
}

ChildResult run_apprise(const std::string& url, std::vector<std::string> flags, std::string body,
                        Duration timeout) {
  flags.insert(flags.begin(), kApprise);
  return run_child({.argv = std::move(flags),
                    .input = std::move(body),
                    .environment = {{"APPRISE_URLS", url}, {"PYTHONUTF8", "1"}},
                    .timeout = timeout});
}

// Apprise exits 1 whether or not the service got the notice, so its log has to tell. Each line of that is
// "TIME - LEVEL - TEXT", and the notice itself appears only after the start of a TEXT.
Sent failure_in(std::string_view log) {
  Sent sent{Outcome::kFailed, "Apprise could not send it"};
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t level = line.find(" - ");
    const std::size_t start = level == std::string_view::npos ? level : line.find(" - ", level + 1);
    const std::string_view text = start == std::string_view::npos ? "" : line.substr(start + 3);
    const auto has = [&](std::string_view words) { return text.find(words) != std::string_view::npos; };
    if (text.starts_with("Socket Exception")) {
      // Python's requests says "Max retries exceeded" only if it made no connection. An SMTP server's refusal
      // starts with its code, or with the recipients.
      constexpr auto kCertain = std::to_array<std::string_view>(
          {"Max retries exceeded", "Connection refused", "unreachable", "No route", "not known",
           "name resolution", "Exception: (4", "Exception: (5", "Exception: {", "SSL: ", "not supported"});
      if (std::ranges::none_of(kCertain, has))
        return {Outcome::kUncertain, "the service was reached, and gave no answer"};
      sent.detail = "the service could not be reached, or refused the connection";
    } else if (const std::size_t at = text.find("error=");
               text.starts_with("Failed to") && at != std::string_view::npos) {
      const auto status = parse_number(text.substr(at + 6, 3));
      if (status == 504U) return {Outcome::kUncertain, "the service's gateway timed out"};
      if (status) sent.detail = fmt::format("the service answered with status {}", *status);
    }
  }
  return sent;
}

}  // namespace

NotifySender::NotifySender(std::string setting, std::string store, Duration timeout, bool with_output)
    : setting_(std::move(setting)), store_(std::move(store)), timeout_(timeout), with_output_(with_output) {}

Sent NotifySender::send(const Wake& wake, const std::string& /*prompt*/, const Keys& /*keys*/) {
  std::string url;
  try {
    url = read_notify_url(setting_, store_);
  } catch (const Error& error) {
    return {Outcome::kFailed, error.what()};
  }
  return send_notice(url, render_notice(wake, reads_markup(url), with_output_), timeout_);
}

Sent send_notice(const std::string& url, const Notice& notice, Duration timeout) {
  const ChildResult result =
      run_apprise(url, {"-vvv", "--input-format=text", "--title=" + notice.title}, notice.body, timeout);
  if (result.succeeded()) return {Outcome::kSent};
  if (result.end == ChildEnd::kExited) return failure_in(result.out);
  return {result.end == ChildEnd::kNotStarted ? Outcome::kFailed : Outcome::kUncertain,
          "apprise " + describe_end(result)};
}

void check_notify_url(const std::string& url) {
  const ChildResult result = run_apprise(url, {"--dry-run"}, "", 1min);
  if (result.succeeded()) return;
  if (result.end != ChildEnd::kExited) {
    throw Error(Code::kUnavailable, "notices need Apprise, and apprise " + describe_end(result),
                "Install it: sudo apt install apprise");
  }
  throw Error(Code::kInvalid, "Apprise cannot use the URL for notices",
              "See the forms that it takes: apprise --details");
}

}  // namespace donelog
