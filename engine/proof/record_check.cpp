#include "engine/proof/record_check.h"

#include <optional>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/json/codec.h"
#include "engine/log/own_source.h"

namespace donelog {
namespace {

Error fault(std::uint64_t position, std::string_view what) {
  return {Code::kDamaged, fmt::format("record {} {}", position, what),
          "Compare it with a backup or an earlier export."};
}

}  // namespace

Hash RecordCheck::add(std::string_view line, const Frontier::SubtreeSink& completed) {
  const std::uint64_t expected = size_ + 1;
  std::optional<Record> record;
  Time recorded;
  Redaction vouchers;  // An archival event's data has the same `remnants`.
  try {
    recorded = record.emplace(line).recorded();
    if (!record->is_stub() && !record->is_remnant() && record->stream().starts_with(kOwnSourcePrefix) &&
        (is_redaction(*record) || is_store_note(*record, kArchivalType)))
      vouchers = json::decode<Redaction>(record->event()["data"]);
  } catch (const Error&) {
    throw fault(expected, "cannot be read");
  }
  if (number(record->position()) != expected) {
    throw fault(expected, fmt::format("is missing or out of order: record {} is in its place",
                                      number(record->position())));
  }
  if (recorded < recorded_) throw fault(expected, "was recorded earlier than the one before it");
  if (!fits_after(*record, size_ - tree_.size()))
    throw fault(expected, "breaks a subtree of archived records");
  recorded_ = recorded;

  const Hash leaf = leaf_of(*record);
  add_to_tree(tree_, line, leaf, completed);
  ++size_;
  if (record->is_stub()) add_stub(*record);
  if (record->is_remnant()) {
    block_.add(*record);
    unvouched_blocks_[start_of_block(record->position())] = block_;
  }
  for (const Voucher& voucher : vouchers.stubs) {
    const auto stub = unvouched_stubs_.find(voucher.position);
    if (stub != unvouched_stubs_.end() && (stub->second == voucher.sha256 || voucher.sha256.empty()))
      unvouched_stubs_.erase(stub);
  }
  for (const Voucher& voucher : vouchers.remnants) {
    const auto block = unvouched_blocks_.find(voucher.position);
    if (block != unvouched_blocks_.end() && block->second.voucher().sha256 == voucher.sha256)
      unvouched_blocks_.erase(block);
  }
  return leaf;
}

void RecordCheck::add_stub(const Record& stub) {
  ++stubs_;
  unvouched_stubs_.emplace(stub.position(), voucher_for(stub).sha256);
}

void RecordCheck::finish() const {
  if (!unvouched_stubs_.empty())
    throw fault(number(unvouched_stubs_.begin()->first), "is a stub that no redaction event vouches for");
  if (!unvouched_blocks_.empty())
    throw fault(number(unvouched_blocks_.begin()->first),
                "starts a block with remnants that no event vouches for");
}

Redaction RecordCheck::unvouched() const {
  Redaction vouchers;
  for (const auto& [position, digest] : unvouched_stubs_) vouchers.stubs.push_back({position, digest});
  for (const auto& [start, block] : unvouched_blocks_) vouchers.remnants.push_back(block.voucher());
  return vouchers;
}

std::uint64_t RecordCheck::unvouched_records() const {
  std::uint64_t records = unvouched_stubs_.size();
  for (const auto& [start, block] : unvouched_blocks_) records += block.count();
  return records;
}

}  // namespace donelog
