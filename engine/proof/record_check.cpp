#include "engine/proof/record_check.h"

#include <optional>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/json/codec.h"

namespace donelog {
namespace {

Error fault(std::uint64_t position, std::string_view what) {
  return {Code::kDamaged, fmt::format("record {} {}", position, what),
          "Compare it with a backup or an earlier export."};
}

}  // namespace

Hash RecordCheck::add(std::string_view line, const Frontier::SubtreeSink& completed) {
  const std::uint64_t expected = tree_.size() + 1;
  std::optional<Record> record;
  Time recorded;
  Redaction redaction;
  try {
    recorded = record.emplace(line).recorded();
    if (!record->is_stub() && is_redaction(*record))
      redaction = json::decode<Redaction>(record->event()["data"]);
  } catch (const Error&) {
    throw fault(expected, "cannot be read");
  }
  if (number(record->position()) != expected) {
    throw fault(expected, fmt::format("is missing or out of order: record {} is in its place",
                                      number(record->position())));
  }
  if (recorded < recorded_) throw fault(expected, "was recorded earlier than the one before it");
  recorded_ = recorded;

  const Hash leaf = leaf_of(*record);
  if (record->is_stub()) {
    ++remotes_;
    unvouched_.emplace(record->position(), digest_of_stub(*record).sha256);
  }
  for (const StubDigest& voucher : redaction.stubs) {
    const auto stub = unvouched_.find(voucher.position);
    if (stub != unvouched_.end() && stub->second == voucher.sha256) unvouched_.erase(stub);
  }
  tree_.add(leaf, completed);
  return leaf;
}

void RecordCheck::finish() const {
  if (!unvouched_.empty())
    throw fault(number(unvouched_.begin()->first), "is a stub that no redaction event vouches for");
}

std::vector<StubDigest> RecordCheck::unvouched() const {
  std::vector<StubDigest> vouchers;
  vouchers.reserve(unvouched_.size());
  for (const auto& [position, digest] : unvouched_) vouchers.push_back({position, digest});
  return vouchers;
}

}  // namespace donelog
