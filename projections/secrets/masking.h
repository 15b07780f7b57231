#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "engine/json/codec.h"
#include "projections/secrets/secrets.h"

namespace donelog {

// Masks every string and piece of JSON in a request or an answer about tasks, at any depth. Members that name
// a task are left, since a masked name is another task's: refuse a new task with `Secrets::refuse_in`.
template <class T>
void mask_task_text(T& value, const Secrets& secrets) {
  if (secrets.empty()) return;
  if constexpr (std::is_same_v<T, std::string>) {
    value = secrets.mask(value);
  } else if constexpr (std::is_same_v<T, json::Raw>) {
    value.text = secrets.mask_json(value.text);
  } else if constexpr (json::detail::Described<T>) {
    boost::mp11::mp_for_each<json::detail::MembersOf<T>>([&](auto member) {
      const std::string_view name = member.name;
      auto& inner = value.*member.pointer;
      if (name == "task" || name == "next" || name == "capped" || name == "executor") return;
      if (name == "tasks" && std::is_same_v<decltype(inner), std::vector<std::string>&>) return;
      mask_task_text(inner, secrets);
    });
  } else if constexpr (json::detail::Vector<T>) {
    for (auto& element : value) mask_task_text(element, secrets);
  } else if constexpr (json::detail::Optional<T>) {
    if (value) mask_task_text(*value, secrets);
  }
}

}  // namespace donelog
