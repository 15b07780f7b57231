#pragma once

#include <optional>
#include <string>

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/json/codec.h"

namespace donelog::json {

// A small file that one process writes, unsynced, for others to read. Nothing if it is missing or cannot be
// read, as when a power cut has left it empty.
template <class T>
std::optional<T> read_state_file(const std::string& path) {
  constexpr std::size_t kMaxBytes = 64 * 1024;
  try {
    const std::optional<std::string> text = read_file(path, kMaxBytes);
    return text ? std::optional(decode<T>(View(compact(*text)))) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace donelog::json
