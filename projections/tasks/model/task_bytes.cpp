// A task is read and written for each of its facts, so it is kept as its members in order, with no names.
// Numbers and lengths are LEB128.

#include <type_traits>

#include "engine/base/error.h"
#include "engine/json/codec.h"
#include "projections/tasks/model/task.h"

namespace donelog {

namespace {

using json::detail::Described;
using json::detail::MembersOf;
using json::detail::Optional;
using json::detail::Vector;

void write_number(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

template <class T>
void write(std::string& out, const T& value) {
  if constexpr (Described<T>) {
    boost::mp11::mp_for_each<MembersOf<T>>([&](auto member) { write(out, value.*member.pointer); });
  } else if constexpr (std::is_same_v<T, std::string>) {
    write_number(out, value.size());
    out += value;
  } else if constexpr (Vector<T>) {
    write_number(out, value.size());
    for (const auto& element : value) write(out, element);
  } else if constexpr (Optional<T>) {
    write(out, value.has_value());
    if (value) write(out, *value);
  } else if constexpr (std::is_same_v<T, Time>) {
    write(out, value.time_since_epoch());
  } else if constexpr (std::is_same_v<T, Duration>) {
    write(out, value.count());
  } else {
    write_number(out, static_cast<std::uint64_t>(value));
  }
}

std::uint64_t read_number(std::string_view& in) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !in.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(in.front());
    in.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  throw unreadable_task();
}

// Reads a count of items. Each takes at least a byte, so a count past the bytes that are left is damage.
std::size_t read_count(std::string_view& in) {
  const std::uint64_t count = read_number(in);
  if (count > in.size()) throw unreadable_task();
  return count;
}

template <class T>
void read(std::string_view& in, T& value) {
  if constexpr (Described<T>) {
    boost::mp11::mp_for_each<MembersOf<T>>([&](auto member) { read(in, value.*member.pointer); });
  } else if constexpr (std::is_same_v<T, std::string>) {
    const std::size_t size = read_count(in);
    value = in.substr(0, size);
    in.remove_prefix(size);
  } else if constexpr (Vector<T>) {
    value.resize(read_count(in));
    for (auto& element : value) read(in, element);
  } else if constexpr (Optional<T>) {
    if (read_number(in) != 0) read(in, value.emplace());
  } else if constexpr (std::is_same_v<T, Time>) {
    value = Time(Duration(static_cast<Duration::rep>(read_number(in))));
  } else if constexpr (std::is_same_v<T, Duration>) {
    value = Duration(static_cast<Duration::rep>(read_number(in)));
  } else {
    value = static_cast<T>(read_number(in));
  }
}

template <class T>
std::string encode(const T& value) {
  std::string bytes;
  write(bytes, value);
  return bytes;
}

template <class T>
T decode(std::string_view text) {
  T value;
  read(text, value);
  if (!text.empty()) throw unreadable_task();
  return value;
}

}  // namespace

std::string encode_task(const Task& task) {
  return encode(task);
}

Task decode_task(std::string_view text) {
  return decode<Task>(text);
}

std::string encode_ending(const Ending& ending) {
  return encode(ending);
}

Ending decode_ending(std::string_view text) {
  return decode<Ending>(text);
}

std::string encode_kind(const EndingKind& kind) {
  return encode(kind);
}

Error unreadable_task() {
  return {Code::kDamaged, "a task in the tasks projection cannot be read", Remedy::kRebuild};
}

}  // namespace donelog
