#include "engine/store/archive_file.h"

#include <algorithm>
#include <memory>

#include <zstd.h>

#include "engine/base/error.h"
#include "engine/proof/export_lines.h"

namespace donelog::store {
namespace {

constexpr std::size_t kFrameBytes = 128 * 1024;

std::size_t checked(std::size_t result, Code code = Code::kDamaged) {
  if (ZSTD_isError(result) != 0) throw Error(code, ZSTD_getErrorName(result));
  return result;
}

}  // namespace

std::string ArchiveFile::compress(std::string_view lines) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string bytes;
  while (!lines.empty()) {
    const std::string_view frame =
        lines.substr(0, std::min(lines.find('\n', kFrameBytes), lines.size() - 1) + 1);
    lines.remove_prefix(frame.size());
    const std::size_t start = bytes.size();
    bytes.resize(start + ZSTD_compressBound(frame.size()));
    bytes.resize(start + checked(ZSTD_compress2(context.get(), &bytes[start], bytes.size() - start,
                                                frame.data(), frame.size()),
                                 Code::kUnavailable));
  }
  return bytes;
}

ArchiveFile::ArchiveFile(std::string bytes) : bytes_(std::move(bytes)), starts_{0} {
  if (bytes_.empty()) throw Error(Code::kDamaged, "it is empty");
  // `pzstd` starts with a frame to skip, and cuts the others in the middle of lines. So they are read as one.
  if (bytes_.starts_with("\x50\x2A\x4D\x18")) starts_.push_back(bytes_.size());
  for (std::size_t at = starts_.back(); at < bytes_.size();)
    starts_.push_back(at += checked(ZSTD_findFrameCompressedSize(&bytes_[at], bytes_.size() - at)));
}

void ArchiveFile::unpack(std::size_t frame) {
  if (frame == frame_) return;
  frame_ = SIZE_MAX;
  lines_.clear();
  ExportLines lines(
      [&](std::string_view line) { lines_.emplace_hint(lines_.end(), Record(line).position(), line); });
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer in{&bytes_[starts_[frame]], starts_[frame + 1] - starts_[frame], 0};
  std::string block(2 * kFrameBytes, '\0');
  for (std::size_t total = 0, left = 1; left > 0 || in.pos < in.size;) {
    ZSTD_outBuffer out{block.data(), block.size(), 0};
    left = checked(ZSTD_decompressStream(context.get(), &out, &in));
    if (left > 0 && in.pos == in.size && out.pos < out.size) throw Error(Code::kDamaged, "it is cut short");
    total += out.pos;
    if (total > kMostArchiveFileBytes) throw Error(Code::kDamaged, "a frame is over the limit of 128 MiB");
    lines.add({block.data(), out.pos});
  }
  lines.finish();
  if (lines_.empty()) throw Error(Code::kDamaged, "a frame holds no record");
  frame_ = frame;
}

void ArchiveFile::seek(Position position) {
  std::size_t low = 0;
  std::size_t high = starts_.size() - 2;
  // The frame at hand comes first, and then its neighbour.
  for (std::size_t next = frame_ <= high ? frame_ : high / 2, tries = 0;; ++tries) {
    unpack(next);
    const bool is_later = position > lines_.rbegin()->first;
    if (is_later ? next == high : next == low || position >= lines_.begin()->first) return;
    is_later ? low = next + 1 : high = next - 1;
    next = tries > 0 ? (low + high) / 2 : is_later ? low : high;
  }
}

std::optional<std::string_view> ArchiveFile::find(Position position) {
  seek(position);
  const auto line = lines_.find(position);
  return line == lines_.end() ? std::nullopt : std::optional<std::string_view>(line->second);
}

void ArchiveFile::each_line(const std::function<void(std::string_view)>& visit) {
  for (std::size_t frame = 0; frame + 1 < starts_.size(); ++frame) {
    unpack(frame);
    for (const auto& [position, line] : lines_) visit(line);
  }
}

std::string ArchiveFile::with_lines(const std::map<Position, std::string>& lines) {
  std::string bytes;
  std::size_t copied = 0;
  for (auto next = lines.begin(); next != lines.end();) {
    if (!find(next->first) || starts_[frame_] < copied)
      throw Error(Code::kDamaged, "its records are out of order");
    std::string frame;
    for (const auto& [position, line] : lines_)
      frame.append(next != lines.end() && next->first == position ? (next++)->second : line).append(1, '\n');
    bytes.append(bytes_, copied, starts_[frame_] - copied).append(compress(frame));
    copied = starts_[frame_ + 1];
  }
  return bytes.append(bytes_, copied);
}

}  // namespace donelog::store
