#include "engine/store/sealed_keys.h"

#include <algorithm>
#include <utility>

#include "engine/store/bytes.h"

namespace donelog::store {
namespace {

std::string_view take_text(std::string_view& in) {
  const std::uint64_t size = take_varint(in);
  if (size > in.size()) throw damaged("an index entry is cut short");
  return std::exchange(in, in.substr(size)).substr(0, size);
}

}  // namespace

void SealedKeys::append(std::string& bytes, std::string_view key, std::string_view value) {
  for (const std::string_view text : {key, value}) {
    append_varint(bytes, text.size());
    bytes += text;
  }
}

SealedKeys::SealedKeys(std::string bytes) : bytes_(std::move(bytes)) {
  for (std::string_view rest = bytes_; !rest.empty();) entries_.push_back({take_text(rest), take_text(rest)});
}

std::optional<std::string> SealedKeys::find(std::string_view key) const {
  const auto found = std::ranges::lower_bound(entries_, key, {}, &Entry::key);
  return found != entries_.end() && found->key == key ? std::optional<std::string>(found->value)
                                                      : std::nullopt;
}

void SealedKeys::scan_over(const Database& database, std::string_view from, std::string_view end,
                           const std::function<bool(std::string_view, std::string_view)>& visit) const {
  auto next = std::ranges::lower_bound(entries_, from, {}, &Entry::key);
  bool goes_on = true;
  const auto visit_ours_before = [&](std::string_view key) {
    for (; goes_on && next != entries_.end() && next->key < key; ++next)
      goes_on = visit(next->key, next->value);
  };
  database.scan(Family::kIndex, from, end, [&](std::string_view key, std::string_view value) {
    visit_ours_before(key);
    if (goes_on && (next == entries_.end() || next->key != key)) goes_on = visit(key, value);
    return goes_on;
  });
  visit_ours_before(end);
}

}  // namespace donelog::store
