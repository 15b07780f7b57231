#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace donelog::cli {

// Fills the start of a buffer, and returns how much of it. 0 means the end.
using Source = std::function<std::size_t(std::span<char>)>;

// The text of a file that is plain, or any number of gzip and zstd files joined.
class Input {
 public:
  explicit Input(Source bytes);
  ~Input();

  // As a Source. Throws kInvalid if the file is not text in UTF-8, is damaged or is cut short.
  std::size_t read(std::span<char> buffer);

  // Reads a compressed file to its end, where its checksum is. Throws kInvalid if it is damaged. One that is
  // only cut short passes, since the text before the cut is sound.
  void check();

  class Decoder;

 private:
  bool fill();
  bool start_decoder();
  std::size_t decode(std::span<char> buffer);

  Source bytes_;
  std::string unread_;
  std::size_t at_ = 0;
  std::unique_ptr<Decoder> decoder_;  // Null between the parts of a compressed file.
  enum class Kind { kUnknown, kPlain, kCompressed } kind_ = Kind::kUnknown;
  bool is_cut_short_ = false;
  bool has_given_text_ = false;
};

}  // namespace donelog::cli
