#include "engine/store/builder.h"

#include "engine/store/stored_state.h"

namespace donelog::store {
namespace {

constexpr std::size_t kCommitBytes = 1024 * 1024;

}  // namespace

void scan_state(const Database& database, bool with_projections, const EntrySink& visit) {
  database.scan(Family::kState, stored_key(""), with_projections ? end_of("") : stored_key(kProjectionKeys),
                visit);
  if (!with_projections) database.scan(Family::kState, end_of(kProjectionKeys), end_of(""), visit);
}

Builder::Builder(const std::string& directory, const std::string& id, const StoreOptions& options)
    : held_(hold(directory, /*read_only=*/false)) {
  const StoreOptions settled = with_env(options);
  HeadFile(directory, *settled.env).create({.store_id = id, .root = Frontier().root()});
  contents_.emplace(directory, settled, std::nullopt);
  if (contents_->why_read_only) throw Error(*contents_->why_read_only);
  writer_.emplace(writes_.emplace(contents_->database), contents_->frontier);
}

Hash Builder::add(std::string_view line) {
  const Hash leaf = check_.add(line);
  contents_->index_record(Record(line));
  writer_->add(line, leaf);
  uncommitted_bytes_ += line.size();
  if (uncommitted_bytes_ >= kCommitBytes && check_.tree().size() == check_.size()) commit(Durability::kLazy);
  return leaf;
}

void Builder::add_state(const Database& from, bool with_projections) {
  scan_state(from, with_projections, [&](std::string_view key, std::string_view value) {
    writes_->put(Family::kState, key, value);
    uncommitted_bytes_ += key.size() + value.size();
    if (uncommitted_bytes_ >= kCommitBytes) commit(Durability::kLazy);
    return true;
  });
}

Position Builder::finish() {
  put_end_marker(*writes_);
  commit(Durability::kSynced);
  contents_->acknowledge();
  contents_->head_file.sync();
  return contents_->head;
}

void Builder::commit(Durability durability) {
  writer_->close_chunk();
  writes_->commit(durability);
  contents_->head = Position{contents_->frontier.size()};
  contents_->tend_index();
  writer_.emplace(writes_.emplace(contents_->database), contents_->frontier);
  uncommitted_bytes_ = 0;
}

}  // namespace donelog::store
