#include "projections/markers/content.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog {
namespace {

// With these, a report stays far below an event's limit, however its text must be escaped.
constexpr std::size_t kMaxDataBytes = 128 * 1024;
constexpr std::size_t kMaxReasonCharacters = 32 * 1024;
constexpr std::size_t kMaxReportCharacters = 4096;
// Requests and events wrap the data in a few levels of their own.
constexpr std::size_t kWrappingLevels = 8;

std::string compact_or_empty(std::string_view text) {
  try {
    return json::compact(text);
  } catch (const Error&) {
    return {};
  }
}

bool nests_too_deep(const std::string& object) {
  const auto opens = std::ranges::count_if(object, [](char c) { return c == '{' || c == '['; });
  if (static_cast<std::size_t>(opens) + kWrappingLevels <= json::kMaxDepth) return false;
  return compact_or_empty(std::string(kWrappingLevels, '[') + object + std::string(kWrappingLevels, ']'))
      .empty();
}

// The file's object, or else its text. What is too large is left out whole, so that no secret is cut in two.
json::Raw data_of(const FileSnapshot& contents, const std::string& object) {
  const std::string_view text = trim(without_bom(contents.bytes));
  if (text.empty()) return {};
  if (!contents.is_cut && (object.empty() ? text.size() : object.size()) <= kMaxDataBytes) {
    std::string data =
        object.empty() || nests_too_deep(object) ? json::Object().add("text", text).text() : object;
    if (data.size() <= kMaxDataBytes) return {std::move(data)};
  }
  return {json::Object().add("omitted", "the file is too large to keep").text()};
}

TaskState state_named(json::View value) {
  try {
    return parse_ending(word_of(value));
  } catch (const Error&) {
    return TaskState::kUnknown;
  }
}

std::string text_of(json::View value, std::size_t characters) {
  const bool is_string = value.kind() == json::Kind::kString;
  return value ? shorten(is_string ? value.string() : std::string(value.text()), characters) : std::string();
}

void take_members(json::View object, FileReport& report) {
  report.team = team_in(object);
  report.reason = text_of(member(object, "reason"), kMaxReasonCharacters);
  report.report = text_of(member(object, "report_path"), kMaxReportCharacters);
  const std::string required = lower_case(word_of(member(object, "pickup_required")));
  report.wake = required != "false" && required != "no" && required != "0";
  report.callback_context =
      from_name<CallbackContext>(lower_case(word_of(member(object, "callback_context"))))
          .value_or(CallbackContext::kUnresolved);
}

// The state of a marker whose name says done. Its content can only make that worse.
TaskState state_of_done_marker(json::View object) {
  if (const json::View state = member(object, "terminal_state")) return state_named(state);
  for (const std::string_view name : {"state", "status"}) {
    const json::View value = member(object, name);
    if (const TaskState state = value ? state_named(value) : TaskState::kUnknown;
        state != TaskState::kUnknown) {
      return state;
    }
  }
  return TaskState::kDone;
}

bool mentions_failure(std::string_view bytes) {
  const std::string text = lower_case(bytes);
  return std::ranges::any_of(std::array{"fail", "block", "escalat"},
                             [&](const char* word) { return text.find(word) != std::string::npos; });
}

TaskState state_of_result(json::View object, FileRole role) {
  if (const json::View state = member(object, "terminal_state")) return state_named(state);
  const json::View signal = member(object, "completion_signal");
  const bool is_complete = !signal || lower_case(word_of(signal)) == "result_json_written";
  return role == FileRole::kResult && is_complete ? TaskState::kDone : TaskState::kUnknown;
}

Reading untrusted(FileReport report, std::string_view fault, bool may_be_unfinished) {
  report.kind = FileKind::kUntrusted;
  report.state = TaskState::kUnknown;
  report.reason = fault;
  return {std::move(report), may_be_unfinished};
}

Reading read_result(FileReport report, FileRole role, const FileSnapshot& contents, json::View object) {
  if (contents.is_cut) {
    return untrusted(std::move(report), fmt::format("it is larger than {} MiB", kMaxFileBytes >> 20U), false);
  }
  if (!object) {
    return untrusted(std::move(report), contents.bytes.empty() ? "it is empty" : "it is not a JSON object",
                     true);
  }
  const json::View task = member(object, "task_id");
  if (lower_case(word_of(task)) != lower_case(report.task)) {
    return untrusted(std::move(report), task ? "its task_id is not the one in its name" : "it has no task_id",
                     false);
  }
  take_members(object, report);
  report.state = state_of_result(object, role);
  if (member(object, "collector_envelope") && report.kind == FileKind::kEnding)
    report.proof = Proof::kPending;
  return {std::move(report)};
}

Reading read_marker(FileReport report, const FileSnapshot& contents, json::View object) {
  if (object) take_members(object, report);
  const bool is_broken = !object && trim(without_bom(contents.bytes)).starts_with('{');
  const bool is_ending = report.kind == FileKind::kEnding || report.kind == FileKind::kProcessed;
  if (report.state == TaskState::kDone && object) report.state = state_of_done_marker(object);
  if (report.state == TaskState::kDone && is_broken &&
      (contents.is_cut || mentions_failure(contents.bytes))) {
    report.state = TaskState::kUnknown;
  }
  return {std::move(report), is_broken && is_ending};
}

FileKind kind_of(const Entry& entry) {
  if (entry.meaning.role == FileRole::kHandled) return FileKind::kHandled;
  if (entry.meaning.role == FileRole::kWakeBuilt) return FileKind::kWakeBuilt;
  return entry.is_processed() ? FileKind::kProcessed : FileKind::kEnding;
}

bool is_mirrored(json::View object) {
  return object && object["written_by"].string() == kMirrorWriter && object["ending_position"];
}

// Only what the old system did with the file is news, and that concerns the one ending that it names.
Reading read_mirrored(FileReport report, json::View object) {
  if (report.kind == FileKind::kEnding) return {};
  if (report.kind == FileKind::kProcessed) report.kind = FileKind::kWakeBuilt;
  report.time = parse_date_time(object["ts"].string(), Zone::kUtc).value_or(report.time);
  report.renamed.reset();
  report.state = state_named(object["terminal_state"]);
  report.data = {};
  return {std::move(report)};
}

}  // namespace

Reading interpret(const Entry& entry, const FileSnapshot& contents) {
  const std::string text = contents.is_cut ? std::string() : object_in(contents.bytes);
  const json::View object(text);
  FileReport report{.task = std::string(entry.task()),
                    .name = entry.name,
                    .sha256 = contents.sha256,
                    .time = contents.modified,
                    .renamed = contents.changed,
                    .kind = kind_of(entry),
                    .state = entry.meaning.state,
                    .data = data_of(contents, text)};
  if (!contents.fault.empty()) return untrusted(std::move(report), contents.fault, true);
  if (is_mirrored(object)) return read_mirrored(std::move(report), object);

  const FileRole role = entry.meaning.role;
  Reading reading = role == FileRole::kResult || role == FileRole::kEnvelope
                        ? read_result(std::move(report), role, contents, object)
                        : read_marker(std::move(report), contents, object);
  if (reading.report->state == TaskState::kUnknown && reading.report->reason.empty()) {
    reading.report->reason = fmt::format("{} does not say how the task ended", entry.name);
  }
  return reading;
}

bool was_mirrored(const FileSnapshot& contents) {
  return is_mirrored(json::View(object_in(contents.bytes)));
}

std::string team_in(json::View object) {
  if (object.kind() != json::Kind::kObject) return {};
  for (const std::string_view name : {"team", "team_id"}) {
    const json::View value = member(object, name);
    if (value.kind() != json::Kind::kString && value.kind() != json::Kind::kNumber) continue;
    std::string team = word_of(value);
    if (!team.empty() && team.size() <= kMaxNameBytes && !has_control(team)) return team;
  }
  return {};
}

std::string object_in(std::string_view text) {
  text = trim(without_bom(text));
  if (!text.starts_with('{')) return {};
  // A shell script that cuts a reason to a length can cut it in mid-character.
  return is_utf8(text) ? compact_or_empty(text) : compact_or_empty(repair_utf8(text));
}

json::View member(json::View object, std::string_view name) {
  json::View found;
  for (json::Items item(object); item.next();) {
    if (item.name() == name) return item.value();
    const std::string_view other = trim(item.name());
    if (other.size() == name.size() && lower_case(other) == name) found = item.value();
  }
  return found;
}

std::string word_of(json::View value) {
  return std::string(value.kind() == json::Kind::kString ? trim(value.string()) : value.text());
}

}  // namespace donelog
