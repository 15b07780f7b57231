#include "projections/tasks/views/dedupe.h"

#include "engine/base/text.h"
#include "engine/proof/hash.h"
#include "projections/tasks/model/task.h"

namespace donelog {
namespace {

std::string key_of(std::string_view task, std::string_view sha256) {
  return std::string("content/").append(task).append(1, '/').append(sha256);
}

constexpr std::string_view kLedger = "ledger";

// Under its task, so that a folder that is read in order of name reads the table in order.
std::string prefix_of(const std::string& task, const std::string& reading) {
  return "file/" + task + '/' + reading + '/';
}

void erase_all(State& state, const std::string& prefix) {
  std::vector<std::string> keys;
  state.scan(prefix, {}, [&](std::string_view key, std::string_view /*value*/) {
    keys.emplace_back(key);
    return true;
  });
  for (const std::string& key : keys) state.erase(key);
}

// A digest may have come from several records, so the task's others go with it.
void apply_note(const TaskNote& note, State& state) {
  if (note.is_archival()) return;
  erase_all(state, key_of(note.task, ""));
  if (note.reading.empty()) return;
  erase_all(state, prefix_of(note.task, note.reading));
  state.put(prefix_of(note.task, note.reading).append(kErasedDigest), {});
}

}  // namespace

std::string name_of_reading(const FileRead& file) {
  if (file.kind == FileKind::kLedgerRow) return std::string(kLedger);
  return short_digest(to_hex(bytes_of(sha256({format_time(file.modified), file.name}))));
}

std::string key_of_file(const std::string& task, const FileRead& file) {
  return prefix_of(task, name_of_reading(file)) + short_digest(file.sha256);
}

void DedupeProjection::apply(const Record& record, State& state) {
  const auto fact = to_fact(record);
  if (!fact) {
    for (const TaskNote& note : notes_in(record)) apply_note(note, state);
    return;
  }
  const auto* result = std::get_if<ResultWritten>(&fact->change);
  const auto* file = std::get_if<FileRead>(&fact->change);
  if (file != nullptr) state.put(key_of_file(fact->task, *file), {});
  if (result == nullptr && (file == nullptr || file->kind != FileKind::kLedgerRow)) return;
  const std::string& sha256 = result != nullptr ? result->sha256 : file->sha256;
  if (sha256 != kErasedDigest && (record.version() == Version{1} || !find_content(state, fact->task, sha256)))
    state.put(key_of(fact->task, sha256), std::to_string(number(record.position())));
}

bool has_read(const State& dedupe, std::string_view key) {
  return dedupe.get(key).has_value();
}

std::optional<Position> find_content(const State& dedupe, std::string_view task, std::string_view sha256) {
  const auto position = parse_number(dedupe.get(key_of(task, sha256)).value_or(""));
  return position ? std::optional(Position{*position}) : std::nullopt;
}

}  // namespace donelog
