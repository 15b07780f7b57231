#include "cli/client/import/input.h"

#include <algorithm>
#include <new>
#include <string_view>
#include <utility>

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace donelog::cli {

// Decodes one gzip member or one zstd frame.
class Input::Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;
  // Takes from the start of `in` and of `out`. Returns whether the end is reached.
  virtual bool step(std::string_view& in, std::span<char>& out) = 0;
};

namespace {

using namespace std::string_view_literals;

constexpr std::size_t kReadBytes = 128 * 1024;
constexpr std::size_t kMagicBytes = 4;
constexpr std::size_t kTellingBytes = 512;

[[noreturn]] void refuse_damaged(std::string_view cause) {
  throw Error(Code::kInvalid, fmt::format("the compressed file is damaged: {}", cause), "Get another copy.");
}

class Gzip final : public Input::Decoder {
 public:
  Gzip() {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();  // 16 asks for gzip's header.
  }
  ~Gzip() override { inflateEnd(&stream_); }

  bool step(std::string_view& in, std::span<char>& out) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&stream_, Z_SYNC_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      refuse_damaged(stream_.msg != nullptr ? stream_.msg : zError(status));
    }
    in.remove_prefix(in.size() - stream_.avail_in);
    out = out.last(stream_.avail_out);
    return status == Z_STREAM_END;
  }

 private:
  z_stream stream_{};
};

class Zstd final : public Input::Decoder {
 public:
  Zstd() {
    if (!context_) throw std::bad_alloc();
    // For `zstd --long`.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

  bool step(std::string_view& in, std::span<char>& out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_isError(status) != 0) refuse_damaged(ZSTD_getErrorName(status));
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    return status == 0;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), &ZSTD_freeDCtx};
};

std::unique_ptr<Input::Decoder> decoder_for(std::string_view start) {
  if (start.starts_with("\x1F\x8B")) return std::make_unique<Gzip>();
  const bool is_skippable =
      start.size() >= kMagicBytes && (start[0] & 0xF0) == 0x50 && start.substr(1).starts_with("\x2A\x4D\x18");
  if (is_skippable || start.starts_with("\x28\xB5\x2F\xFD")) return std::make_unique<Zstd>();
  return nullptr;
}

// An archive or a database can hold lines of JSON, which must not pass for its rows. A crash or a log's
// rotation can leave zeros in a text file too, but those come before a row or inside one.
void refuse_binary(std::string_view start) {
  const bool is_wide = start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") ||
                       start.starts_with("\0\0\xFE\xFF"sv) ||
                       (start.size() >= 4 && (start[0] == 0) != (start[1] == 0) &&
                        (start[0] == 0) == (start[2] == 0) && (start[1] == 0) == (start[3] == 0));
  if (is_wide) {
    const char* name = start.substr(0, 4).find("\0\0"sv) == std::string_view::npos ? "UTF-16" : "UTF-32";
    throw Error(Code::kInvalid, fmt::format("the file is in {}", name),
                fmt::format("Convert it: iconv -f {} -t UTF-8.", name));
  }
  start.remove_prefix(std::min(start.find_first_not_of('\0'), start.size()));
  const std::string_view line = trim(without_bom(start.substr(0, std::min(start.find('\n'), kTellingBytes))));
  if (line.starts_with("{\"") || line.find('\0') == std::string_view::npos) return;
  throw Error(
      Code::kInvalid, "the file is not text, so nothing was imported",
      "Give JSON that is plain, gzip or zstd. Unpack anything else, as in: xz -dc FILE | donelog import -");
}

}  // namespace

Input::Input(Source bytes) : bytes_(std::move(bytes)) {}

Input::~Input() = default;

std::size_t Input::read(std::span<char> buffer) {
  if (kind_ == Kind::kUnknown) kind_ = start_decoder() ? Kind::kCompressed : Kind::kPlain;
  std::size_t size = 0;
  if (kind_ == Kind::kCompressed) {
    size = decode(buffer);
  } else if (at_ < unread_.size()) {
    at_ += size = unread_.copy(buffer.data(), buffer.size(), at_);
  } else if (!unread_.empty()) {
    size = bytes_(buffer);
  }
  if (!std::exchange(has_given_text_, true)) refuse_binary({buffer.data(), size});
  if (size > 0 || !is_cut_short_) return size;
  throw Error(Code::kInvalid, "the compressed file is cut short",
              "The rows before the cut were read. Import the whole file to add the others.");
}

void Input::check() {
  if (!start_decoder()) return;
  std::string text(kReadBytes, '\0');
  while (decode(text) > 0) {
  }
}

// Returns false at the end.
bool Input::fill() {
  unread_.erase(0, std::exchange(at_, 0));
  const std::size_t kept = unread_.size();
  unread_.resize(kept + kReadBytes);
  unread_.resize(kept + bytes_(std::span(unread_).subspan(kept)));
  return unread_.size() > kept;
}

bool Input::start_decoder() {
  // A row from a slow pipe may be shorter than a magic number, none of which holds a line's end.
  while (unread_.size() - at_ < kMagicBytes && unread_.find('\n', at_) == std::string::npos && fill()) {
  }
  decoder_ = decoder_for(std::string_view(unread_).substr(at_));
  return decoder_ != nullptr;
}

std::size_t Input::decode(std::span<char> buffer) {
  for (std::span<char> room = buffer; !is_cut_short_;) {
    if (!decoder_) {
      // Tapes and block devices pad a file with zeros.
      while ((at_ = std::min(unread_.find_first_not_of('\0', at_), unread_.size())) == unread_.size()) {
        if (!fill()) return 0;
      }
      if (!start_decoder()) {
        if (unread_.size() - at_ >= kMagicBytes) refuse_damaged("other bytes follow its end");
        is_cut_short_ = true;
        break;
      }
    }
    std::string_view in = std::string_view(unread_).substr(at_);
    if (decoder_->step(in, room)) decoder_.reset();
    at_ = unread_.size() - in.size();
    if (room.size() < buffer.size()) return buffer.size() - room.size();
    is_cut_short_ = decoder_ && in.empty() && !fill();
  }
  return 0;
}

}  // namespace donelog::cli
