#include "engine/log/attributes.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/cut_characters.h"
#include "engine/log/event.h"
#include "engine/log/tags.h"

namespace donelog {
namespace {

[[noreturn]] void refuse(std::string_view name, std::string_view fault, const char* hint) {
  throw Error(Code::kInvalid, fmt::format("the event's attribute {} {}", in_quotes(name), fault), hint);
}

// U+FDD0 to U+FDEF, and the last two code points of each plane.
bool has_noncharacter(std::string_view utf8) {
  const auto byte = [&](std::size_t i) { return i < utf8.size() ? static_cast<unsigned char>(utf8[i]) : 0; };
  const auto ends_plane = [&](std::size_t i) { return byte(i) == 0xBF && byte(i + 1) >= 0xBE; };
  for (std::size_t i = 0; i < utf8.size(); ++i) {
    const bool is_in_block = byte(i + 1) == 0xB7 && byte(i + 2) >= 0x90 && byte(i + 2) <= 0xAF;
    if (byte(i) == 0xEF && (is_in_block || ends_plane(i + 1))) return true;
    if (byte(i) >= 0xF0 && (byte(i + 1) & 0x0F) == 0x0F && ends_plane(i + 2)) return true;
  }
  return false;
}

void check_string(std::string_view name, json::View value) {
  if (std::ranges::all_of(value.text(), [](char c) { return c >= ' ' && c <= '~' && c != '\\'; })) return;
  constexpr const char* kHint =
      "An attribute is one line of whole characters. Put other text inside \"data\".";
  if (!is_utf8(value.text()) || json::mend_cut_characters(value.text())) {
    refuse(name, "is cut inside a character", kHint);
  }
  const std::string text = value.string();
  if (has_control(text)) refuse(name, "holds a control character", kHint);
  if (has_noncharacter(text)) refuse(name, "holds a Unicode noncharacter", kHint);
}

bool is_int32(std::string_view text) {
  std::int32_t value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  return failure == std::errc{} && end == text.data() + text.size();
}

// Removes a token of RFC 2045 from the start of `text`. Returns whether there was one.
bool take_token(std::string_view& text) {
  const auto* const end = std::ranges::find_if(text, [](char c) {
    return c <= ' ' || c > '~' || std::string_view("()<>@,;:\\\"/[]?=").find(c) != std::string_view::npos;
  });
  const auto size = static_cast<std::size_t>(end - text.begin());
  text.remove_prefix(size);
  return size > 0;
}

bool take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

bool take_quoted(std::string_view& text) {
  if (!take(text, '"')) return false;
  while (text.size() > 1 && text[0] != '"') text.remove_prefix(text[0] == '\\' ? 2 : 1);
  return take(text, '"');
}

bool is_media_type(std::string_view text) {
  if (!take_token(text) || !take(text, '/') || !take_token(text)) return false;
  for (text = trim(text); take(text, ';'); text = trim(text)) {
    text = trim(text);
    if (take_token(text) && !(take(text, '=') && (take_token(text) || take_quoted(text)))) return false;
  }
  return text.empty();
}

void check_content_type(const std::string& type, json::View data) {
  if (!is_media_type(type))
    refuse("datacontenttype", "is not a media type", "Write it like application/json.");
  const std::string bare = lower_case(trim(std::string_view(type).substr(0, type.find(';'))));
  if (!data || data.kind() == json::Kind::kString || bare.ends_with("/json") || bare.ends_with("+json"))
    return;
  refuse("datacontenttype", "does not say JSON, so the data must be a string",
         "Leave it out, or make it application/json.");
}

}  // namespace

void check_new_attributes(json::View event) {
  json::View data;
  json::View content_type;
  for (json::Items member(event); member.next();) {
    const std::string_view name = member.name();
    const json::View value = member.value();
    if (name == "data") data = value;
    if (name == "data" || name == "data_base64") continue;
    check_attribute_name(name);
    if (name == "datacontenttype") content_type = value;
    if (value.kind() == json::Kind::kString) {
      check_string(name, value);
      if (name == "tags") check_new_tags(value.string());
    } else if (value && value.kind() != json::Kind::kBoolean && !is_int32(value.text())) {
      refuse(name, "is not a string, a boolean or a 32-bit integer",
             "Write it as a string, or put it inside \"data\".");
    }
  }
  if (content_type.kind() == json::Kind::kString) check_content_type(content_type.string(), data);
}

void check_attribute_name(std::string_view name) {
  const auto is_allowed = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); };
  if (!name.empty() && name.size() <= kMaxNameBytes && std::ranges::all_of(name, is_allowed)) return;
  throw Error(Code::kInvalid, fmt::format("{} cannot name a CloudEvents attribute", in_quotes(name)),
              "Attribute names hold only a to z and 0 to 9. Put other fields inside \"data\".");
}

}  // namespace donelog
