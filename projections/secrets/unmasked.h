#pragma once

#include <string>
#include <utility>

namespace donelog {

// Text that names something, and so must come through `mask_text` unchanged. Where it is new, refuse a key in
// it with `Secrets::refuse_in`.
struct Unmasked : std::string {
  using std::string::string;
  Unmasked(std::string text) : std::string(std::move(text)) {}  // NOLINT(google-explicit-constructor)
};

}  // namespace donelog
