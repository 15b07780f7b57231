#include "engine/subscription/projection.h"

#include <algorithm>

namespace donelog {
namespace {

// Visits the entries from `first` on that start with `prefix`: those of `changes`, over those that
// `scan_below` gives its sink.
template <class Scan>
void scan_over(const Changes& changes, const std::string& prefix, const std::string& first,
               const Scan& scan_below, const EntrySink& sink) {
  auto change = changes.lower_bound(first);
  bool going = true;
  const auto emit_changes_while = [&](auto is_next) {
    for (; going && change != changes.end() && is_next(change->first); ++change) {
      if (change->second) going = sink(change->first, *change->second);
    }
  };
  scan_below([&](std::string_view key, std::string_view value) {
    emit_changes_while([&](const std::string& changed) { return changed < key; });
    if (going && (change == changes.end() || change->first != key)) going = sink(key, value);
    return going;
  });
  emit_changes_while([&](const std::string& changed) { return changed.starts_with(prefix); });
}

}  // namespace

std::optional<std::string> State::get(std::string_view key) const {
  const std::string full = prefix_ + std::string(key);
  for (const Changes* changes : {&unsaved_, &saving_}) {
    if (const auto change = changes->find(full); change != changes->end()) return change->second;
  }
  return ignores_store_ ? std::nullopt : store_.get(full);
}

void State::scan(std::string_view prefix, std::string_view from, const EntrySink& sink) const {
  const std::string full_prefix = prefix_ + std::string(prefix);
  const std::string first = prefix_ + std::string(std::max(prefix, from));
  const auto stored = [&](const EntrySink& to) {
    if (!ignores_store_) scan_store(full_prefix, first, to);
  };
  const auto older = [&](const EntrySink& to) { scan_over(saving_, full_prefix, first, stored, to); };
  scan_over(unsaved_, full_prefix, first, older, [&](std::string_view key, std::string_view value) {
    return sink(key.substr(prefix_.size()), value);
  });
}

void State::scan_store(const std::string& prefix, const std::string& first, const EntrySink& sink) const {
  constexpr std::size_t kMostGaps = 1024;
  if (!gaps_) return store_.scan(prefix, first, sink);
  const auto gap = gaps_->find(first);
  const std::string from = gap != gaps_->end() ? std::max(first, gap->second) : first;
  std::optional<std::string> found;
  store_.scan(prefix, from, [&](std::string_view key, std::string_view value) {
    if (!found) found = key;
    return sink(key, value);
  });
  if (gaps_->size() >= kMostGaps) gaps_->clear();
  (*gaps_)[first] = found.value_or(prefix + '\xFF');
}

void State::narrow_gaps() {
  for (auto& [from, until] : gaps_.value()) {
    const auto change = saving_.lower_bound(from);
    if (change != saving_.end() && change->first < until) until = change->first;
  }
}

void State::put(std::string_view key, std::string value) {
  change(key, std::move(value));
}

void State::erase(std::string_view key) {
  change(key, std::nullopt);
}

void State::change(std::string_view key, std::optional<std::string> value) {
  unsaved_bytes_ += key.size() + (value ? value->size() : 0);
  const auto [entry, added] = unsaved_.try_emplace(prefix_ + std::string(key));
  auto& before = replaced_.emplace_back(entry, std::nullopt).second;
  if (!added) before.emplace(std::move(entry->second));
  entry->second = std::move(value);
}

void State::undo() {
  for (; !replaced_.empty(); replaced_.pop_back()) {
    auto& [entry, before] = replaced_.back();
    if (before) {
      entry->second = std::move(*before);
    } else {
      unsaved_.erase(entry);
    }
  }
}

}  // namespace donelog
