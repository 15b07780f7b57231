#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace donelog {

// Without the ASCII white space at either end.
std::string_view trim(std::string_view text);
// Without the byte order mark that some editors put at the start of a UTF-8 file.
std::string_view without_bom(std::string_view text);
std::string lower_case(std::string_view text);
// The pieces between separators, empty ones included. They point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> pieces, std::string_view separator);

// Decimal digits and nothing else: no sign, no space, no overflow.
std::optional<std::uint64_t> parse_number(std::string_view text);
void append_number(std::string& out, std::uint64_t value);
// "1 record", "2 records".
std::string counted(std::uint64_t count, std::string_view noun);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view text);
// From the kernel, and no more than 256.
std::string random_bytes(std::size_t count);
// `bytes` such bytes, as hex.
std::string random_hex(std::size_t bytes);

// One word for a POSIX shell, quoted only where it must be.
std::string shell_word(std::string_view text);

}  // namespace donelog
