#pragma once

// Structs to JSON and back. BOOST_DESCRIBE_STRUCT lists a struct's members, which keep their names. A member
// is a bool, a number, a string, an enum, a Time, a Duration, Raw, a described struct, or an optional or a
// vector of those.

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>

#include "engine/base/enums.h"
#include "engine/base/time.h"
#include "engine/json/json.h"

namespace donelog::json {

// What to write for a member that is an empty optional, string, vector or Raw.
enum class Empty { kKeep, kOmit };
// What to do on reading a member that the struct lacks.
enum class Unknown { kIgnore, kRefuse };

namespace detail {

template <class T>
concept Described = boost::describe::has_describe_members<T>::value;
template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <class T>
concept Vector = std::is_same_v<T, std::vector<typename T::value_type>>;
template <class T>
using MembersOf = boost::describe::describe_members<T, boost::describe::mod_public>;

[[noreturn]] void refuse_value(std::string_view name, std::string_view wanted);
[[noreturn]] void refuse_choice(std::string_view name, std::span<const std::string_view> choices);
[[noreturn]] void refuse_member(std::string_view name);

void write_scalar(std::string& out, bool value);
void write_scalar(std::string& out, std::uint64_t value);
void write_scalar(std::string& out, std::int64_t value);
void write_scalar(std::string& out, double value);
void write_scalar(std::string& out, const std::string& value);
void write_scalar(std::string& out, Time value);
void write_scalar(std::string& out, Duration value);
void write_scalar(std::string& out, const Raw& value);
void write_name(std::string& out, std::string_view name);

void read_scalar(View in, std::string_view name, bool& value);
void read_scalar(View in, std::string_view name, double& value);
void read_scalar(View in, std::string_view name, std::string& value);
void read_scalar(View in, std::string_view name, Time& value);
void read_scalar(View in, std::string_view name, Duration& value);
std::uint64_t read_unsigned(View in, std::string_view name, std::uint64_t most);
std::int64_t read_signed(View in, std::string_view name, std::int64_t most);

template <class T>
bool is_empty(const T& value) {
  if constexpr (Optional<T>) {
    return !value;
  } else if constexpr (std::is_same_v<T, Raw>) {
    return value.text.empty();
  } else if constexpr (Vector<T> || std::is_base_of_v<std::string, T>) {
    return value.empty();
  } else {
    return false;
  }
}

template <class T>
void write(std::string& out, const T& value, Empty empty) {
  if constexpr (Described<T>) {
    out += '{';
    boost::mp11::mp_for_each<MembersOf<T>>([&](auto member) {
      if (empty == Empty::kOmit && is_empty(value.*member.pointer)) return;
      write_name(out, member.name);
      write(out, value.*member.pointer, empty);
    });
    out += '}';
  } else if constexpr (Vector<T>) {
    out += '[';
    for (const auto& element : value) {
      if (&element != value.data()) out += ',';
      write(out, element, empty);
    }
    out += ']';
  } else if constexpr (Optional<T>) {
    value ? write(out, *value, empty) : write_scalar(out, Raw{});
  } else if constexpr (NamedEnum<T>) {
    append_string(out, name_of(value));
  } else if constexpr (std::is_enum_v<T>) {
    write(out, number(value), empty);
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    write_scalar(out, std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{value});
  } else {
    write_scalar(out, value);
  }
}

template <class T>
void read(View in, std::string_view name, T& value, Unknown unknown) {
  if constexpr (std::is_same_v<T, Raw>) {
    value.text = in ? in.text() : std::string_view();
  } else if constexpr (Described<T>) {
    if (in.kind() != Kind::kObject) refuse_value(name, "an object");
    for (Items item(in); item.next();) {
      bool known = false;
      boost::mp11::mp_for_each<MembersOf<T>>([&](auto member) {
        if (known || item.name() != member.name) return;
        known = true;
        if (item.value()) read(item.value(), member.name, value.*member.pointer, unknown);
      });
      if (!known && unknown == Unknown::kRefuse) refuse_member(item.name());
    }
  } else if constexpr (Vector<T>) {
    if (in.kind() != Kind::kArray) refuse_value(name, "an array");
    value.clear();
    for (Items item(in); item.next();) read(item.value(), name, value.emplace_back(), unknown);
  } else if constexpr (Optional<T>) {
    if (in) read(in, name, value.emplace(), unknown);
  } else if constexpr (NamedEnum<T>) {
    const auto named = from_name<T>(in.string());
    if (!named) refuse_choice(name, names_of(value));
    value = *named;
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(read_unsigned(in, name, std::numeric_limits<std::underlying_type_t<T>>::max()));
  } else if constexpr (std::is_unsigned_v<T> && !std::is_same_v<T, bool>) {
    value = static_cast<T>(read_unsigned(in, name, std::numeric_limits<T>::max()));
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    value = static_cast<T>(read_signed(in, name, std::numeric_limits<T>::max()));
  } else {
    read_scalar(in, name, value);
  }
}

}  // namespace detail

// One line of compact JSON. An empty optional or Raw is null, unless it is omitted.
template <class T>
std::string encode(const T& value, Empty empty = Empty::kKeep) {
  std::string out;
  detail::write(out, value, empty);
  return out;
}

// Writes an object whose members are known only at run time, in the order in which they are added.
class Object {
 public:
  // `value` is text, a View, or anything that `encode` takes.
  template <class T>
  Object& add(std::string_view name, const T& value) {
    if (text_.size() > 1) text_ += ',';
    append_string(text_, name);
    text_ += ':';
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      append_string(text_, value);
    } else if constexpr (std::is_same_v<T, View>) {
      text_ += value.text();
    } else {
      detail::write(text_, value, Empty::kKeep);
    }
    return *this;
  }
  // Adds each member of another object.
  Object& add_all(View object) {
    for (Items member(object); member.next();) add(member.name(), member.value());
    return *this;
  }

  void reserve(std::size_t bytes) { text_.reserve(bytes); }
  // Ends the object. No call may follow.
  std::string text() { return std::move(text_ += '}'); }

 private:
  std::string text_ = "{";
};

// Members that are absent or null keep their defaults. Throws kInvalid, naming a member of the wrong type.
template <class T>
T decode(View in, Unknown unknown = Unknown::kIgnore) {
  T value{};
  detail::read(in, "the JSON", value, unknown);
  return value;
}

}  // namespace donelog::json
