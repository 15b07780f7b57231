#include "projections/markers/suffixes.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog {
namespace {

using Named = std::pair<std::string_view, Meaning>;

constexpr auto kMeanings = std::to_array<Named>({
    {"done", {FileRole::kMarker, TaskState::kDone}},
    {"failed", {FileRole::kMarker, TaskState::kFailed}},
    {"blocked", {FileRole::kMarker, TaskState::kBlocked}},
    {"escalated", {FileRole::kMarker, TaskState::kEscalated}},
    {"unknown", {FileRole::kMarker, TaskState::kUnknown}},
    {"result", {FileRole::kResult}},
    {"envelope", {FileRole::kEnvelope}},
    {"handled", {FileRole::kHandled}},
    {"wake-built", {FileRole::kWakeBuilt}},
    {"ignore", {FileRole::kIgnored}},
});

constexpr auto kDefaults = std::to_array<std::string_view>({
    ".done=done",
    ".done.failed=failed",
    ".done.blocked=blocked",
    ".done.escalated=escalated",
    ".done.false=unknown",
    ".terminal-result-failed.json=unknown",
    ".terminal-callback-failed.json=unknown",
    ".result.json=result",
    ".terminal-result.json=envelope",
    ".done.clear=handled",
    ".acked=handled",
    ".pickup.acked=handled",
    ".pickup.done=wake-built",
    ".pickup-done=wake-built",
    ".pickup.lock=ignore",
});

std::string_view without_number(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

bool is_never_obeyed(std::string_view folded) {
  return folded.starts_with('.') || folded == "p0b_driver_enabled" ||
         without_number(folded).ends_with(".tmp-");
}

}  // namespace

Suffixes::Suffixes() {
  for (const std::string_view setting : kDefaults) set(setting);
}

void Suffixes::set(std::string_view setting) {
  const std::size_t equals = setting.rfind('=');
  const std::string_view suffix = trim(setting.substr(0, equals));
  std::string word = lower_case(trim(setting.substr(equals + 1)));
  std::ranges::replace(word, '_', '-');
  const auto* named = std::ranges::find(kMeanings, word, &Named::first);
  if (equals == std::string_view::npos || suffix.empty() || suffix.find('/') != std::string_view::npos ||
      named == kMeanings.end()) {
    throw Error(
        Code::kInvalid, fmt::format("{} is not SUFFIX=MEANING", in_quotes(setting)),
        "Write it as .done.timeout=failed. The meanings are done, failed, blocked, escalated, unknown, "
        "result, envelope, handled, wake-built and ignore.");
  }
  std::string folded = lower_case(suffix);
  settings_ += fmt::format("{}={}/", folded, word);
  std::erase_if(suffixes_, [&](const Suffix& known) { return known.folded == folded; });
  suffixes_.push_back({std::string(suffix), std::move(folded), named->second});
}

Meaning Suffixes::meaning_of(std::string_view name) const {
  const std::string folded = lower_case(name);
  if (is_never_obeyed(folded)) return {FileRole::kIgnored};
  Meaning best{.task_size = name.size()};
  for (const Suffix& suffix : suffixes_) {
    // Each further watcher that handled an ending added a number.
    const bool may_be_numbered =
        suffix.meaning.role == FileRole::kHandled && !folded.ends_with(suffix.folded);
    const std::string_view text = may_be_numbered ? without_number(folded) : folded;
    if (!text.ends_with(suffix.folded) || text.size() - suffix.folded.size() >= best.task_size) continue;
    best = {suffix.meaning.role, suffix.meaning.state, text.size() - suffix.folded.size()};
  }
  return best;
}

std::string Suffixes::marker_for(TaskState state) const {
  return last_for({FileRole::kMarker, state});
}

std::vector<std::string> Suffixes::handled() const {
  std::vector<std::string> found;
  for (const Suffix& suffix : suffixes_) {
    if (suffix.meaning.role == FileRole::kHandled) found.push_back(suffix.text);
  }
  return found;
}

std::string Suffixes::last_for(Meaning meaning) const {
  const auto found = std::find_if(suffixes_.rbegin(), suffixes_.rend(), [&](const Suffix& suffix) {
    return suffix.meaning.role == meaning.role && suffix.meaning.state == meaning.state;
  });
  return found == suffixes_.rend() ? std::string() : found->text;
}

}  // namespace donelog
