#include <algorithm>
#include <cstdint>
#include <utility>

#include <boost/json/basic_parser_impl.hpp>
#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/json/cut_characters.h"
#include "engine/json/json.h"
#include "engine/json/tokens.h"

namespace donelog::json {
namespace {

// Accepts every token and keeps none. Unlike nlohmann/json, Boost's parser takes numbers of any size.
struct Checker {
  using Text = boost::json::string_view;
  using Failure = boost::json::error_code;

  // NOLINTBEGIN(readability-identifier-naming): the parser fixes these names.
  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;
  // NOLINTEND(readability-identifier-naming)

  static bool on_document_begin(Failure&) { return true; }
  static bool on_document_end(Failure&) { return true; }
  static bool on_object_begin(Failure&) { return true; }
  static bool on_object_end(std::size_t, Failure&) { return true; }
  static bool on_array_begin(Failure&) { return true; }
  static bool on_array_end(std::size_t, Failure&) { return true; }
  static bool on_key_part(Text, std::size_t, Failure&) { return true; }
  static bool on_key(Text, std::size_t, Failure&) { return true; }
  static bool on_string_part(Text, std::size_t, Failure&) { return true; }
  static bool on_string(Text, std::size_t, Failure&) { return true; }
  static bool on_number_part(Text, Failure&) { return true; }
  static bool on_int64(std::int64_t, Text, Failure&) { return true; }
  static bool on_uint64(std::uint64_t, Text, Failure&) { return true; }
  static bool on_double(double, Text, Failure&) { return true; }
  static bool on_bool(bool, Failure&) { return true; }
  static bool on_null(Failure&) { return true; }
  static bool on_comment_part(Text, Failure&) { return true; }
  static bool on_comment(Text, Failure&) { return true; }
};

std::string place_of(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const auto line = std::ranges::count(before, '\n') + 1;
  const std::size_t column = before.size() - (before.rfind('\n') + 1) + 1;
  return line == 1 ? fmt::format("column {}", column) : fmt::format("line {}, column {}", line, column);
}

// Returns whether the text has a cut character, which is the one fault that is let through.
bool check(std::string_view text, std::size_t envelope) {
  boost::json::parse_options options;
  options.max_depth = kMaxDepth + envelope;
  boost::json::basic_parser<Checker> parser(options);
  boost::json::error_code failure;
  const std::size_t read = parser.write_some(/*more=*/false, text.data(), text.size(), failure);
  if (!failure && read == text.size()) return false;
  if (const auto mended = mend_cut_characters(text)) {
    check(*mended, envelope);
    return true;
  }

  if (failure == boost::json::error::too_deep) {
    throw Error(Code::kInvalid, fmt::format("the JSON is nested over the limit of {} deep", kMaxDepth),
                "Flatten it, or keep it in a file and record the file's path.");
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw Error(Code::kInvalid, "the JSON is in UTF-16", "Convert it: iconv -f UTF-16 -t UTF-8.");
  }
  std::string cause = failure ? failure.message() : "more text follows the value";
  if (trim(text).empty()) cause = "there is nothing";
  // The text is not echoed, since it may hold a secret.
  throw Error(Code::kInvalid, fmt::format("not valid JSON at {}: {}", place_of(text, read), cause),
              "JSON is one value in UTF-8, with names and text in double quotes: {\"tests\": 12}.");
}

}  // namespace

Unmended compact_unmended(std::string_view text, std::size_t envelope) {
  text = without_bom(text);
  const bool has_cut_character = check(text, envelope);
  std::string out;
  out.reserve(text.size());
  std::size_t kept_from = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      i = end_of_string(text, i) - 1;
    } else if (text[i] <= ' ') {
      out += text.substr(kept_from, i - kept_from);
      kept_from = i + 1;
    }
  }
  out += text.substr(kept_from);
  return {std::move(out), has_cut_character};
}

std::string compact(std::string_view text, std::size_t envelope) {
  auto [out, has_cut_character] = compact_unmended(text, envelope);
  return has_cut_character ? mend_cut_characters(out).value_or(out) : std::move(out);
}

}  // namespace donelog::json
