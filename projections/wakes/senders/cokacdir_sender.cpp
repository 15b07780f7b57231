#include "projections/wakes/senders/cokacdir_sender.h"

#include <utility>

#include <nlohmann/json.hpp>

#include "engine/base/text.h"
#include "engine/json/cut_characters.h"

namespace donelog {
namespace {

// cokacdir's answers repeat whole prompts, so they can be large.
constexpr std::size_t kMaxAnswerBytes = 16 * 1024 * 1024;
constexpr int kRustPanic = 101;
constexpr int kLastPlainStatus = 128;  // Past it, a wrapping shell is reporting a signal.

// Empty unless `object` has a string of that name.
std::string text_in(const nlohmann::json& object, const char* name) {
  return object.contains(name) && object[name].is_string() ? object[name].get<std::string>() : "";
}

// The first line of stdout that says ok, or null.
nlohmann::json ok_line(std::string_view out) {
  for (const std::string_view line : split(out, '\n')) {
    auto answer = nlohmann::json::parse(json::mend_cut_characters(line).value_or(std::string(line)), nullptr,
                                        /*allow_exceptions=*/false);
    if (text_in(answer, "status") == "ok") return answer;
  }
  return nullptr;
}

// Empty unless it is 8 hex digits, so that nothing else of an answer can be recorded.
std::string id_of(const nlohmann::json& schedule) {
  std::string id = text_in(schedule, "id");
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
  // cokacdir takes no UTC offset, so a local time that occurs twice would be ambiguous.
  std::string at = format_local_time(clock_.now());
  if (at.size() > std::string_view("2026-07-03 10:02:03").size()) at = "1m";
  const ChildResult result = call({"--cron", prompt, "--at", at}, keys, {"--once"});
  // cokacdir prints its ok line after it has registered the run, so the line counts however the program ends.
  if (const auto answer = ok_line(result.out); !answer.is_null()) {
    const std::string id = id_of(answer);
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
  nlohmann::json answer = ok_line(call({"--cron-list"}, keys).out);
  for (const nlohmann::json& schedule : answer["schedules"]) {
    // Later lines hold executors' text, which may name any wake.
    const std::string prompt = text_in(schedule, "prompt");
    if (prompt.substr(0, prompt.find('\n')).find(wake) == std::string::npos) continue;
    return Sent{.outcome = Outcome::kSent, .detail = "cokacdir lists it", .receipt = id_of(schedule)};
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
