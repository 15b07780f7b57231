#include "projections/wakes/senders/cokacdir_sender.h"

#include <utility>

#include "engine/base/text.h"
#include "engine/json/json.h"

namespace donelog {
namespace {

// Its answers repeat whole prompts.
constexpr std::size_t kMaxAnswerBytes = 16 * 1024 * 1024;
constexpr int kRustPanic = 101;
constexpr int kLastPlainStatus = 128;  // Past it, a wrapping shell is reporting a signal.

// The first line of stdout that says ok, as compact JSON.
std::optional<std::string> ok_line(std::string_view out) {
  for (const std::string_view line : split(out, '\n')) {
    if (!trim(line).starts_with('{')) continue;
    try {
      std::string answer = json::compact(line);
      if (json::View(answer)["status"].string() == "ok") return answer;
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

// Empty unless it is 8 hex digits, so that nothing else of an answer can be recorded.
std::string id_of(json::View schedule) {
  std::string id = schedule["id"].string();
  return id.size() == 8 && from_hex(lower_case(id)) ? id : "";
}

// Whether it ended of its own accord, as it does when it refuses a request before it registers anything.
bool gave_up(const ChildResult& result) {
  return result.end == ChildEnd::kNotStarted ||
         (result.end == ChildEnd::kExited && result.code != kRustPanic && result.code <= kLastPlainStatus);
}

}  // namespace

CokacdirSender::CokacdirSender(Cokacdir cokacdir, const Clock& clock, Complaint on_complaint)
    : cokacdir_(std::move(cokacdir)), clock_(clock), on_complaint_(std::move(on_complaint)) {}

Sent CokacdirSender::send(const Wake& /*wake*/, const std::string& prompt, const Keys& keys) {
  // It takes no offset, and a local time that needs one is ambiguous without it.
  std::string at = format_local_time(clock_.now());
  if (at.size() > std::string_view("2026-07-03 10:02:03").size()) at = "1m";
  const ChildResult result = call({"--cron", prompt, "--at", at}, keys, {"--once"});
  // The line follows the registration, so it counts however the program ends.
  if (const auto answer = ok_line(result.out)) {
    const std::string id = id_of(json::View(*answer));
    if (!id.empty()) return {.outcome = Outcome::kSent, .receipt = id};
  }

  complain(on_complaint_, result.err, keys);
  if (!gave_up(result)) return {.outcome = Outcome::kUncertain, .detail = "cokacdir " + describe_end(result)};
  if (result.out.find("\"ok\"") != std::string::npos) {
    return {.outcome = Outcome::kUncertain,
            .detail = "cokacdir said ok, but gave no schedule id that can be read"};
  }
  if (!result.succeeded()) return {.outcome = Outcome::kFailed, .detail = "cokacdir " + describe_end(result)};
  return {.outcome = Outcome::kFailed,
          .detail = cokacdir_.key_in_argv
                        ? "cokacdir exited 0 and registered nothing, even with --key-in-argv"
                        : "cokacdir exited 0 and registered nothing; a build before 0.8.1 needs "
                          "--key-in-argv"};
}

std::optional<Sent> CokacdirSender::find(const std::string& wake, const Keys& keys) {
  const std::string answer = ok_line(call({"--cron-list"}, keys).out).value_or("{}");
  const json::View schedules = json::View(answer)["schedules"];
  if (schedules.kind() != json::Kind::kArray) return std::nullopt;
  for (json::Items item(schedules); item.next();) {
    // Later lines hold executors' text, which may name any wake.
    const std::string prompt = item.value()["prompt"].string();
    if (prompt.substr(0, prompt.find('\n')).find(wake) == std::string::npos) continue;
    return Sent{.outcome = Outcome::kSent, .detail = "cokacdir lists it", .receipt = id_of(item.value())};
  }
  return std::nullopt;
}

ChildResult CokacdirSender::call(const std::vector<std::string>& first, const Keys& keys,
                                 const std::vector<std::string>& last) const {
  Child child{.argv = {cokacdir_.program},
              .environment = collector_environment(),
              .directory = cokacdir_.directory,
              .timeout = cokacdir_.timeout,
              .capture_limit = kMaxAnswerBytes};
  child.argv.insert(child.argv.end(), first.begin(), first.end());
  child.argv.insert(child.argv.end(), {"--chat", cokacdir_.chat});
  if (cokacdir_.key_in_argv) {
    child.argv.insert(child.argv.end(), {"--key", keys.collector});
  } else {
    child.argv.emplace_back("--key-stdin");
    child.input = keys.collector + '\n';
  }
  child.argv.insert(child.argv.end(), last.begin(), last.end());
  return run_child(child);
}

}  // namespace donelog
