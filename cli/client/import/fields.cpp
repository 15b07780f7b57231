#include "cli/client/import/fields.h"

#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/base/unicode.h"
#include "engine/log/event.h"

namespace donelog::cli {
namespace {

// From 1990 to 2100, in microseconds. It spans less than a factor of 1,000, so only one unit can fit.
constexpr long double kEarliest = 631'152'000e6L;
constexpr long double kLatest = 4'102'444'800e6L;
constexpr const char* kTimeHint = "Write it like 2026-07-03T14:05:00Z. A time with no zone is UTC.";

std::string unescaped(std::string_view step) {
  std::string name;
  for (std::size_t i = 0; i < step.size(); ++i) {
    if (step[i] != '~') {
      name += step[i];
    } else if (step.substr(i, 2) == "~0" || step.substr(i, 2) == "~1") {
      name += step[++i] == '0' ? '~' : '/';
    } else {
      throw Error(Code::kInvalid, "in a JSON Pointer, ~ is followed by 0 or 1",
                  "Write ~ as ~0, and / as ~1.");
    }
  }
  return name;
}

json::View element_of(json::View array, std::string_view index) {
  auto left = parse_number(index);
  for (json::Items item(array); left && item.next(); --*left) {
    if (*left == 0) return item.value();
  }
  return {};
}

// Nothing unless `text` is a number.
std::optional<Time> epoch_time(std::string_view text) {
  long double count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (failure != std::errc{} || end != text.data() + text.size() || !std::isfinite(count))
    return std::nullopt;
  for (const long double unit : {1e6L, 1e3L, 1.0L, 1e-3L}) {
    if (count * unit >= kEarliest && count * unit < kLatest)
      return Time(Duration(std::llround(count * unit)));
  }
  throw Error(
      Code::kInvalid,
      fmt::format("the time {} is ambiguous: it could be seconds, milliseconds or a date", in_quotes(text)),
      std::string("A number is read only if it falls from 1990 to 2099. ") + kTimeHint);
}

// With as few groups of fraction digits as it needs, which is how a clean file would have it.
std::string shortest(Time time) {
  std::string text = format_time(time);
  while (text.ends_with("000Z")) text.erase(text.size() - 4, 3);
  if (text.ends_with(".Z")) text.erase(text.size() - 2, 1);
  return text;
}

}  // namespace

Pointer::Pointer(std::string text) : text_(std::move(text)) {
  check_name("field's name", text_);
  if (!text_.starts_with('/')) {
    steps_ = {text_};
    return;
  }
  for (const auto step : split(std::string_view(text_).substr(1), '/')) steps_.push_back(unescaped(step));
}

json::View Pointer::find(json::View row) const {
  for (const std::string& step : steps_) {
    row = row.kind() == json::Kind::kArray ? element_of(row, step) : row[step];
  }
  return row;
}

std::string name_in(json::View value, std::string_view what) {
  if (value.kind() == json::Kind::kString) return value.string();
  if (value.kind() != json::Kind::kNumber) {
    throw Error(Code::kInvalid, fmt::format("the {} is neither text nor a number", what));
  }
  // Tools that keep every number as a float write 42 as 42.0.
  const std::string_view digits = value.text();
  return std::string(digits.substr(0, digits.size() - (digits.ends_with(".0") ? 2 : 0)));
}

std::string time_in(json::View value) {
  std::string text = name_in(value, "time");
  if (parse_rfc3339(text)) return text;
  auto time = value.kind() == json::Kind::kString ? parse_date_time(text, Zone::kUtc) : std::nullopt;
  if (!time) time = epoch_time(trim(text));
  if (time) return shortest(*time);
  const std::size_t digits = text.find_first_not_of("0123456789");
  const bool starts_short = (digits == 1 || digits == 2) && text.find_first_of("/.-") == digits;
  throw Error(Code::kInvalid,
              fmt::format("the time {} {}", in_quotes(text),
                          starts_short ? "is ambiguous: its day or its month could come first"
                                       : "is not a date with the year first, and an offset or no zone"),
              kTimeHint);
}

}  // namespace donelog::cli
