#include "cli/client/import/wrapper.h"

#include <algorithm>
#include <utility>

#include "engine/base/text.h"
#include "engine/json/json.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kMaxNameBytes = 4096;

}  // namespace

std::string Wrapper::Level::step() const {
  return is_array ? std::to_string(index) : json::View(name).string();
}

void Wrapper::take(char c) {
  if (is_in_string_) {
    if (is_in_name_ && levels_.back().name.size() < kMaxNameBytes) levels_.back().name += c;
    is_in_string_ = c != '\n' && (c != '"' || is_escaped_);
    is_escaped_ = c == '\\' && !is_escaped_;
    return;
  }
  if (c == ' ' || c == '\t' || c == '\n' || c == '\r') return;
  const bool is_kept = is_open() && deeper_ == 0;
  const bool wanted_value = std::exchange(wants_value_, c == ':' || c == '[');
  if (c == '"') {
    is_in_string_ = true;
    is_in_name_ = is_kept && !wanted_value;
    if (is_in_name_) levels_.back().name = c;
  } else if (c == '{' || c == '[') {
    levels_.size() < json::kMaxDepth ? levels_.push_back({.is_array = c == '['}) : void(++deeper_);
  } else if ((c == '}' || c == ']') && is_open()) {
    is_kept ? levels_.pop_back() : void(--deeper_);
  } else if (c == ',' && is_kept) {
    ++levels_.back().index;
    wants_value_ = levels_.back().is_array;
  }
}

bool Wrapper::is_at(std::span<const std::string> steps) const {
  return is_before_value() && std::ranges::equal(levels_, steps, {}, &Level::step);
}

std::string Wrapper::place() const {
  if (levels_.size() == 1 && !levels_[0].step().starts_with('/')) return levels_[0].step();
  std::string pointer;
  for (const Level& level : levels_) {
    pointer += '/';
    for (const char c : level.step()) {
      if (c == '~' || c == '/') pointer += '~';
      pointer += c == '~' ? '0' : c;
      if (c == '/') pointer.back() = '1';
    }
  }
  return pointer;
}

std::optional<std::string> find_array_of_objects(std::string_view text) {
  text = trim(without_bom(text));
  if (!text.starts_with('{')) return std::nullopt;
  Wrapper wrapper;
  do {
    if (wrapper.is_before_value() && text[0] == '[' && trim(text.substr(1)).starts_with('{')) {
      return wrapper.place();
    }
    wrapper.take(text[0]);
    text.remove_prefix(1);
  } while (!text.empty() && wrapper.is_open());
  return std::nullopt;
}

}  // namespace donelog::cli
