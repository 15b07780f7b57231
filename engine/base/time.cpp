#include "engine/base/time.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <thread>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog {
namespace {

namespace chrono = std::chrono;

struct Unit {
  std::string_view name;
  Duration size;
};
constexpr std::array<Unit, 5> kUnits{{{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};
constexpr Duration kLongest = 24h * 365 * 100;  // Far from overflow when added to a time.

constexpr const char* kDigits = "0123456789";

// Whether `text` starts like `shape`, in which each 0 stands for a digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::equal(shape.begin(), shape.end(), text.begin(), [](char wanted, char c) {
           return wanted == '0' ? c >= '0' && c <= '9' : wanted == c || (wanted == 'T' && c == 't');
         });
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  return digits;
}

// The digits after a decimal point, to the microsecond.
Duration take_fraction(std::string_view& text) {
  if (!has_shape(text, ".0")) return {};
  text.remove_prefix(1);
  const std::string_view digits = take_digits(text);
  Duration::rep micros = 0;
  for (std::size_t i = 0; i < 6; ++i) micros = micros * 10 + (i < digits.size() ? digits[i] - '0' : 0);
  return Duration(micros);
}

// Reads the first of `formats` that fits. A NUL must follow `text`.
bool take_fields(std::string_view& text, std::initializer_list<const char*> formats, std::tm& fields) {
  return std::ranges::any_of(formats, [&](const char* format) {
    const char* end =
        strptime(text.data(), format, &fields);  // NOLINT(bugprone-suspicious-stringview-data-usage)
    if (end != nullptr) text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return end != nullptr;
  });
}

// With no offset from UTC, the time is local.
std::optional<Time> to_time(std::tm fields, Duration fraction, std::optional<Duration> offset) {
  const auto date = chrono::year(fields.tm_year + 1900) / (fields.tm_mon + 1) / fields.tm_mday;
  if (!date.ok() || fields.tm_hour > 23 || fields.tm_min > 59 || fields.tm_sec > 60) return std::nullopt;
  fields.tm_isdst = -1;
  if (!offset) return Time(chrono::seconds(std::mktime(&fields))) + fraction;
  if (chrono::abs(*offset) >= 24h) return std::nullopt;
  return chrono::sys_days(date) + fields.tm_hour * 1h + fields.tm_min * 1min + fields.tm_sec * 1s + fraction -
         *offset;
}

std::optional<Duration> scan_duration(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  if (lower == "0") return Duration{};
  std::string_view rest = lower;
  Duration total{};
  do {
    const auto count = parse_number(take_digits(rest));
    const std::string_view name = rest.substr(0, rest.find_first_of(kDigits));
    rest.remove_prefix(name.size());
    const auto* unit = std::ranges::find(kUnits, trim(name), &Unit::name);
    if (!count || unit == kUnits.end()) return std::nullopt;
    if (*count > static_cast<std::uint64_t>((kLongest - total) / unit->size)) return std::nullopt;
    total += unit->size * static_cast<Duration::rep>(*count);
  } while (!rest.empty());
  return total;
}

long offset_at(std::time_t seconds) {
  std::tm local{};
  localtime_r(&seconds, &local);
  return local.tm_gmtoff;
}

// Whether the local time occurs twice, as it does where summer time ends.
bool is_ambiguous(std::time_t seconds, long offset) {
  constexpr std::time_t kDay = 86'400;
  return std::ranges::any_of(std::array{seconds - kDay, seconds + kDay}, [&](std::time_t near) {
    const long other = offset_at(near);
    return other != offset && offset_at(seconds + offset - other) == other;
  });
}

}  // namespace

Time SystemClock::now() const {
  return chrono::floor<Duration>(chrono::system_clock::now());
}

void await_file_clock() {
  const Time now = SystemClock().now();
  for (int tries = 0; tries < 20; ++tries, std::this_thread::sleep_for(1ms)) {
    timespec coarse{};
    clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    if (Time(std::chrono::seconds(coarse.tv_sec) + Duration(coarse.tv_nsec / 1000)) >= now) return;
  }
}

// Every record needs this, and fmt takes several times as long.
std::string format_time(Time time) {
  // An offset can carry a time just outside the years that RFC 3339 can write.
  constexpr Time kFirst = chrono::sys_days(chrono::year(0) / 1 / 1);
  constexpr Time kLast = chrono::sys_days(chrono::year(10000) / 1 / 1) - Duration(1);
  time = std::clamp(time, kFirst, kLast);
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  std::string text = "0000-00-00T00:00:00.000000Z";
  const auto put_before = [&text](std::size_t end, std::int64_t value) {
    for (; value > 0; value /= 10) text[--end] = static_cast<char>('0' + value % 10);
  };
  put_before(4, static_cast<int>(date.year()));
  put_before(7, static_cast<unsigned>(date.month()));
  put_before(10, static_cast<unsigned>(date.day()));
  put_before(13, clock.hours().count());
  put_before(16, clock.minutes().count());
  put_before(19, clock.seconds().count());
  put_before(26, clock.subseconds().count());
  return text;
}

std::string format_local_time(Time time) {
  const std::time_t seconds = chrono::floor<chrono::seconds>(time).time_since_epoch().count();
  std::tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 32> text{};
  // Without its offset, such a time could be read back as the other one.
  const char* format = is_ambiguous(seconds, local.tm_gmtoff) ? "%Y-%m-%d %H:%M:%S%z" : "%Y-%m-%d %H:%M:%S";
  return {text.data(), std::strftime(text.data(), text.size(), format, &local)};
}

// Each event and each fact passes through this, and its fields have fixed places, so it needs no strptime.
std::optional<Time> parse_rfc3339(std::string_view text) {
  constexpr std::string_view kShape = "0000-00-00T00:00:00";
  if (!has_shape(text, kShape)) return std::nullopt;
  const auto two = [&](std::size_t at) { return (text[at] - '0') * 10 + (text[at + 1] - '0'); };
  const std::tm fields{.tm_sec = two(17),
                       .tm_min = two(14),
                       .tm_hour = two(11),
                       .tm_mday = two(8),
                       .tm_mon = two(5) - 1,
                       .tm_year = two(0) * 100 + two(2) - 1900};
  text.remove_prefix(kShape.size());
  const Duration fraction = take_fraction(text);
  if (text == "Z" || text == "z") return to_time(fields, fraction, 0s);
  if (text.size() != 6 || !(has_shape(text, "+00:00") || has_shape(text, "-00:00")) || two(4) > 59)
    return std::nullopt;
  return to_time(fields, fraction, (two(1) * 1h + two(4) * 1min) * (text[0] == '-' ? -1 : 1));
}

std::optional<Time> parse_date_time(std::string_view text, Zone assumed) {
  std::string typed = lower_case(trim(text));
  std::ranges::replace(typed, ',', '.');
  std::string_view rest = typed;
  std::tm fields{};
  // strptime takes a year of any length, and so would read 03/04/05.
  const bool is_compact = has_shape(rest, "00000000");
  // It takes fields of one digit too, and so would find a date in a Unix time.
  if (has_shape(rest, "000000000") && !has_shape(rest, "00000000000000")) return std::nullopt;
  if (!has_shape(rest, "0000") ||
      !(is_compact ? take_fields(rest, {"%Y%m%d"}, fields)
                   : take_fields(rest, {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"}, fields))) {
    return std::nullopt;
  }
  const bool has_time = is_compact
                            ? take_fields(rest, {"t%H%M%S", "%n%H%M%S"}, fields)
                            : take_fields(rest, {"t%H:%M:%S", "t%H:%M", "%n%H:%M:%S", "%n%H:%M"}, fields);
  if (!has_time) fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
  const Duration fraction = has_time ? take_fraction(rest) : Duration{};
  std::optional<Duration> offset;
  if (take_fields(rest, {" %z", " z"}, fields)) offset = fields.tm_gmtoff * 1s;
  if (take_fields(rest, {" utc", " gmt"}, fields) || assumed == Zone::kUtc) offset = offset.value_or(0s);
  return rest.empty() ? to_time(fields, fraction, offset) : std::nullopt;
}

Time parse_time(std::string_view text, Time now) {
  if (lower_case(trim(text)) == "now") return now;
  if (const auto ago = scan_duration(text)) return now - *ago;
  if (const auto time = parse_date_time(text, Zone::kLocal)) return *time;
  const std::string today = format_local_time(now).substr(0, 11);
  if (const auto time = parse_date_time(today + std::string(text), Zone::kLocal);
      time && !trim(text).empty()) {
    return *time;
  }
  throw Error(Code::kInvalid, fmt::format("{} is not a time", in_quotes(text)),
              "Put the year first, as in 2026-07-03T14:05:00+09:00 or '2026-07-03 14:05'. "
              "14:05 means today, and 2h two hours ago.");
}

Duration parse_duration(std::string_view text) {
  if (const auto duration = scan_duration(text)) return *duration;
  throw Error(Code::kInvalid, fmt::format("{} is not a duration", in_quotes(text)),
              "Give a whole number and a unit, up to 100 years: 500ms, 30s, 10m, 2h or 1d.");
}

std::string format_duration(Duration duration) {
  if (duration < 1ms) return "0s";
  const auto* unit = std::find_if(kUnits.begin(), kUnits.end() - 1,
                                  [&](const Unit& u) { return duration % u.size == Duration{}; });
  return fmt::format("{}{}", duration / unit->size, unit->name);
}

std::string format_roughly(Duration duration) {
  const auto* unit =
      std::find_if(kUnits.begin(), kUnits.end() - 1, [&](const Unit& u) { return duration >= u.size; });
  return fmt::format("{}{}", std::max(duration, Duration{}) / unit->size, unit->name);
}

}  // namespace donelog
