#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "engine/json/codec.h"
#include "projections/secrets/secrets.h"

namespace donelog {

// Masks every string and piece of JSON in a request or a reply, at any depth, but for those that are
// `Unmasked`.
template <class T>
void mask_text(T& value, const Secrets& secrets) {
  if (secrets.empty()) return;
  if constexpr (std::is_same_v<T, std::string>) {
    value = secrets.mask(value);
  } else if constexpr (std::is_same_v<T, json::Raw>) {
    value.text = secrets.mask_json(value.text);
  } else if constexpr (json::detail::Described<T>) {
    boost::mp11::mp_for_each<json::detail::MembersOf<T>>(
        [&](auto member) { mask_text(value.*member.pointer, secrets); });
  } else if constexpr (json::detail::Vector<T>) {
    for (auto& element : value) mask_text(element, secrets);
  } else if constexpr (json::detail::Optional<T>) {
    if (value) mask_text(*value, secrets);
  }
}

}  // namespace donelog
