#include "projections/tasks/views/dedupe.h"

#include "engine/base/text.h"
#include "engine/proof/hash.h"
#include "projections/tasks/model/task.h"

namespace donelog {
namespace {

std::string key_of(std::string_view task, std::string_view sha256) {
  return std::string("content/").append(task).append(1, '/').append(sha256);
}

}  // namespace

std::string key_of_file(const std::string& task, const FileRead& file) {
  if (file.kind == FileKind::kLedgerRow) return "ledger/" + task + '/' + file.sha256;
  // Under its task, so that a folder that is read in order of name reads the table in order.
  return "file/" + task + '/' +
         short_digest(to_hex(bytes_of(sha256({file.sha256, format_time(file.modified), file.name}))));
}

void DedupeProjection::apply(const Record& record, State& state) {
  const auto fact = to_fact(record);
  if (!fact) return;
  const auto* result = std::get_if<ResultWritten>(&fact->change);
  const auto* file = std::get_if<FileRead>(&fact->change);
  if (file != nullptr) state.put(key_of_file(fact->task, *file), {});
  if (result == nullptr && (file == nullptr || file->kind != FileKind::kLedgerRow)) return;
  const std::string& sha256 = result != nullptr ? result->sha256 : file->sha256;
  if (!find_content(state, fact->task, sha256))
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
