#include <algorithm>

#include <nlohmann/json.hpp>

#include "engine/json/cut_characters.h"
#include "engine/json/json.h"

namespace donelog::json {

void append_string(std::string& out, std::string_view text) {
  const auto is_plain = [](unsigned char c) { return c >= ' ' && c < 0x80 && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

std::string quote(std::string_view text) {
  std::string quoted;
  append_string(quoted, text);
  return quoted;
}

std::string View::string() const {
  if (kind() != Kind::kString || text_.size() < 2) return {};
  if (text_.find('\\') == std::string_view::npos) return std::string(text_.substr(1, text_.size() - 2));
  const auto decoded = nlohmann::json::parse(text_, nullptr, /*allow_exceptions=*/false);
  if (decoded.is_string()) return decoded.get<std::string>();
  const auto mended = mend_cut_characters(text_);
  return mended ? View(*mended).string() : std::string();
}

}  // namespace donelog::json
