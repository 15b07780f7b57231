#include "engine/store/carving.h"

#include <string>
#include <vector>

#include <boost/endian/conversion.hpp>
#define XXH_INLINE_ALL
#include <algorithm>
#include <bit>

#include <xxhash.h>
#include <zstd.h>

#include "engine/proof/remnant.h"
#include "engine/store/records.h"

namespace donelog::store {
namespace {

constexpr std::string_view kLineStart = R"({"position":)";

bool matches(std::string_view line, std::string_view fingerprint) {
  try {
    return bytes_of(leaf_of(Record(line))).starts_with(fingerprint);
  } catch (const Error&) {
    return false;
  }
}

// A chunk is its lines, a fingerprint for each, and their count.
void carve_chunks(std::string_view bytes, const LineVisitor& visit) {
  std::vector<std::string_view> lines;
  for (std::size_t start = 0; (start = bytes.find(kLineStart)) != std::string_view::npos; lines.clear()) {
    bytes.remove_prefix(start);
    while (bytes.starts_with(kLineStart)) {
      // No line has a control character, so one that is cut short takes nothing after it along.
      const auto size = static_cast<std::size_t>(
          std::ranges::find_if(bytes, [](unsigned char c) { return c < ' '; }) - bytes.begin());
      lines.push_back(bytes.substr(0, size));
      bytes.remove_prefix(std::min(size + 1, bytes.size()));
    }
    const std::size_t end = lines.size() * kFingerprintBytes;
    if (end >= bytes.size() || static_cast<unsigned char>(bytes[end]) != lines.size()) continue;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (matches(lines[i], bytes.substr(i * kFingerprintBytes, kFingerprintBytes))) visit(lines[i]);
    }
  }
}

// A compressed block of a table is its size as LEB128, a frame, a byte for its kind, and a checksum. Returns
// what the frame at `start` holds if that all agrees, and moves `start` past it.
std::string unpack_block(std::string_view table, std::size_t& start) {
  constexpr std::size_t kMostBlockBytes = 128 * 1024 * 1024;
  constexpr std::size_t kTrailerBytes = 5;
  constexpr std::uint32_t kKindFactor = 0x6B9083D9;
  const std::size_t at = start++;
  const std::string_view rest = table.substr(at);
  const std::size_t packed = ZSTD_findFrameCompressedSize(rest.data(), rest.size());
  const std::uint64_t size = ZSTD_getFrameContentSize(rest.data(), rest.size());
  if (ZSTD_isError(packed) != 0 || size > kMostBlockBytes || packed + kTrailerBytes > rest.size()) return {};
  const std::size_t size_bytes = (static_cast<std::size_t>(std::bit_width(size)) + 6) / 7;
  if (size_bytes > at) return {};
  const auto* trailer = reinterpret_cast<const unsigned char*>(&rest[packed]);
  const auto sum = static_cast<std::uint32_t>(XXH3_64bits(&table[at - size_bytes], size_bytes + packed));
  if ((sum ^ (*trailer * kKindFactor)) != boost::endian::load_little_u32(trailer + 1)) return {};
  std::string block(size, '\0');
  if (ZSTD_decompress(block.data(), block.size(), rest.data(), packed) != size) return {};
  start = at + packed;
  return block;
}

}  // namespace

void carve_table(std::string_view bytes, const LineVisitor& visit) {
  constexpr std::string_view kFrameStart = "\x28\xB5\x2F\xFD";
  // A block that compression would not shrink is stored as it is.
  std::size_t plain = 0;
  for (std::size_t at = 0; (at = bytes.find(kFrameStart, at)) != std::string_view::npos;) {
    const std::size_t start = at;
    const std::string block = unpack_block(bytes, at);
    if (block.empty()) continue;
    carve_chunks(bytes.substr(plain, start - plain), visit);
    carve_chunks(block, visit);
    plain = at;
  }
  carve_chunks(bytes.substr(plain), visit);
}

void carve_log(std::string_view bytes, const LineVisitor& visit) {
  // A write is cut only where a block of the log ends, and the next starts with a header.
  constexpr std::size_t kLogBlockBytes = 32 * 1024;
  constexpr std::size_t kHeaderBytes = 7;
  std::string joined;
  for (std::size_t at = 0; at + kHeaderBytes < bytes.size(); at += kLogBlockBytes)
    joined += bytes.substr(at + kHeaderBytes, kLogBlockBytes - kHeaderBytes);
  carve_chunks(joined, visit);
}

}  // namespace donelog::store
