#pragma once

// Records and the structs of a route go through engine/json, which keeps their spelling. Any other JSON is
// made here.

#include <string>

#include <nlohmann/json.hpp>

namespace donelog::cli {

// A small JSON object for a person's script, with its members in the order in which they are given.
using Document = nlohmann::ordered_json;

// Compact. Bytes that are not UTF-8 become U+FFFD.
inline std::string line_of(const Document& document) {
  return document.dump(-1, ' ', /*ensure_ascii=*/false, Document::error_handler_t::replace);
}

}  // namespace donelog::cli
