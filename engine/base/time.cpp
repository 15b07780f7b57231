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

// Takes the parts of a date off the front of a text. Once a part is missing, `ok` stays false.
struct Scanner {
  std::string_view rest;
  bool ok = true;

  std::string_view digits() {
    std::size_t size = 0;
    while (size < rest.size() && rest[size] >= '0' && rest[size] <= '9') ++size;
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }
  int number(std::size_t fewest, std::size_t most) {
    int value = 0;
    std::size_t size = 0;
    for (; size < most && size < rest.size() && rest[size] >= '0' && rest[size] <= '9'; ++size) {
      value = value * 10 + (rest[size] - '0');
    }
    rest.remove_prefix(size);
    ok = ok && size >= fewest;
    return value;
  }
  bool skip(std::string_view any_of) {
    if (rest.empty() || any_of.find(rest[0]) == std::string_view::npos) return false;
    rest.remove_prefix(1);
    return true;
  }
  void expect(std::string_view any_of) { ok = skip(any_of) && ok; }
};

struct Civil {
  int year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0;
  Duration fraction{};
};

Duration scan_fraction(Scanner& in) {
  const std::string_view digits = in.digits();
  in.ok = in.ok && !digits.empty();
  Duration::rep micros = 0;
  for (std::size_t i = 0; i < 6; ++i) micros = micros * 10 + (i < digits.size() ? digits[i] - '0' : 0);
  return Duration(micros);
}

// The offset from UTC, if the text goes on with one.
std::optional<Duration> scan_offset(Scanner& in, bool strict) {
  if (in.skip("Zz")) return Duration{};
  const bool behind = in.rest.starts_with('-');
  if (!in.skip("+-")) return std::nullopt;
  const int hours = in.number(2, 2);
  const bool colon = in.skip(":");
  const int minutes = colon || !in.rest.empty() ? in.number(2, 2) : 0;
  in.ok = in.ok && hours < 24 && minutes < 60 && (colon || !strict);
  return (chrono::hours(hours) + chrono::minutes(minutes)) * (behind ? -1 : 1);
}

// With no offset, the time is local.
std::optional<Time> to_time(const Civil& civil, std::optional<Duration> offset) {
  const auto date = chrono::year(civil.year) / civil.month / civil.day;
  if (!date.ok() || civil.hour > 23 || civil.minute > 59 || civil.second > 60) return std::nullopt;
  if (offset) {
    return chrono::sys_days(date) + chrono::seconds(civil.hour * 3600 + civil.minute * 60 + civil.second) +
           civil.fraction - *offset;
  }
  std::tm local{.tm_sec = civil.second,
                .tm_min = civil.minute,
                .tm_hour = civil.hour,
                .tm_mday = civil.day,
                .tm_mon = civil.month - 1,
                .tm_year = civil.year - 1900,
                .tm_isdst = -1};
  return Time(chrono::seconds(std::mktime(&local))) + civil.fraction;
}

std::optional<Duration> scan_duration(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  if (lower == "0") return Duration{};
  Scanner in{lower};
  Duration total{};
  do {
    const auto count = parse_number(in.digits());
    const std::string_view name = in.rest.substr(0, in.rest.find_first_of("0123456789"));
    in.rest.remove_prefix(name.size());
    const auto* unit = std::ranges::find(kUnits, trim(name), &Unit::name);
    if (!count || unit == kUnits.end()) return std::nullopt;
    if (*count > static_cast<std::uint64_t>((kLongest - total) / unit->size)) return std::nullopt;
    total += unit->size * static_cast<Duration::rep>(*count);
  } while (!in.rest.empty());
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

// Every record and every saved task needs this, and fmt takes several times as long.
void await_file_clock() {
  const Time now = SystemClock().now();
  for (int tries = 0; tries < 20; ++tries, std::this_thread::sleep_for(1ms)) {
    timespec coarse{};
    clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    if (Time(std::chrono::seconds(coarse.tv_sec) + Duration(coarse.tv_nsec / 1000)) >= now) return;
  }
}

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

std::optional<Time> parse_rfc3339(std::string_view text) {
  Scanner in{text};
  const auto field = [&](std::size_t width, std::string_view then) {
    const int value = in.number(width, width);
    in.expect(then);
    return value;
  };
  Civil civil{field(4, "-"), field(2, "-"), field(2, "Tt"), field(2, ":"), field(2, ":"), in.number(2, 2)};
  if (in.skip(".")) civil.fraction = scan_fraction(in);
  const auto offset = scan_offset(in, /*strict=*/true);
  if (!in.ok || !offset || !in.rest.empty()) return std::nullopt;
  return to_time(civil, offset);
}

std::optional<Time> parse_date_time(std::string_view text, Zone assumed) {
  Scanner in{trim(text)};
  Civil civil{.year = in.number(4, 4)};
  // Without separators (20260703T140500), every part needs both its digits.
  const bool spaced = in.skip("-/.");
  const std::size_t fewest = spaced ? 1 : 2;
  civil.month = in.number(fewest, 2);
  if (spaced) in.expect("-/.");
  civil.day = in.number(fewest, 2);
  if (in.skip("Tt ")) {
    in.rest = trim(in.rest);
    civil.hour = in.number(fewest, 2);
    if (spaced) in.expect(":");
    civil.minute = in.number(2, 2);
    if (!spaced || in.skip(":")) civil.second = in.number(2, 2);
    if (in.skip(".,")) civil.fraction = scan_fraction(in);
  }
  in.rest = trim(in.rest);
  auto offset = scan_offset(in, /*strict=*/false);
  const std::string zone = lower_case(trim(in.rest));
  const bool says_utc = zone == "utc" || zone == "gmt";
  if (!in.ok || (!zone.empty() && !says_utc)) return std::nullopt;
  if (!offset && (says_utc || assumed == Zone::kUtc)) offset = Duration{};
  return to_time(civil, offset);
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
