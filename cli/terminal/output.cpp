#include "cli/terminal/output.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "cli/terminal/environment.h"
#include "engine/base/enums.h"
#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/conflict.h"
#include "engine/json/json.h"
#include "projections/secrets/keys.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kBufferBytes = 16 * 1024;

void write_out(std::string_view bytes) {
  if (write_all(STDOUT_FILENO, bytes)) return;
  if (errno == EPIPE) throw OutputClosed();
  throw system_error("cannot write to stdout", Code::kUnavailable,
                     "The output is incomplete. Whatever the command recorded stays recorded.");
}

}  // namespace

void Output::feed_prompt() {
  is_prompt_ = true;
  json_ = false;
}

void Output::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() < kBufferBytes) {
    buffer_ += bytes;
    return;
  }
  flush();
  write_out(bytes);
}

void Output::line(std::string_view text) {
  write(text);
  write("\n");
}

void Output::flush() {
  write_out(std::exchange(buffer_, {}));
}

std::string Output::paint(Colour colour, std::string_view text) {
  if (colour == Colour::kPlain) return std::string(text);
  if (palette_ == Palette::kUndecided) {
    const bool wanted = environment("NO_COLOR").empty() && environment("TERM") != "dumb";
    palette_ = wanted && isatty(STDOUT_FILENO) == 1 ? Palette::kAnsi : Palette::kNone;
  }
  if (palette_ == Palette::kNone) return std::string(text);
  constexpr std::array kCodes{0, 1, 2, 31, 32, 33};
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(colour)), text);
}

Secrets Output::secrets() const {
  Secrets secrets = store_.empty() ? Secrets() : read_keys(store_).secrets;
  secrets.add(others_);
  return secrets;
}

void Output::note(std::string_view message) {
  if (json_ || is_prompt_) return;
  flush();
  tell(printable(message) + "\n");
}

void Output::warn(const Error& error) {
  flush();
  if (!std::exchange(has_warned_, true) || !is_prompt_) tell("warning", error);
}

void Output::error(const Error& error) {
  // The error at hand matters more than a second one from stdout.
  std::ignore = write_all(STDOUT_FILENO, std::exchange(buffer_, {}));
  tell("error", error);
}

void Output::tell(std::string_view text) const {
  // There is nowhere left to report a failure.
  std::ignore = write_all(STDERR_FILENO, secrets().mask(text));
}

void Output::tell(std::string_view level, const Error& error) const {
  if (is_prompt_) {
    const std::string line =
        printable(secrets().mask(fmt::format("donelog: warning: {}. {}", error.what(), error.hint())));
    // A character that is cut in two grows by two bytes at most.
    std::ignore = write_all(STDOUT_FILENO, repair_utf8(trim(line).substr(0, kPromptWarningBytes - 3)) + "\n");
    return;
  }
  if (json_) {
    json::Object line;
    line.add(level, error.code()).add("message", error.what()).add("hint", error.hint());
    if (error.conflict()) json::add_conflict(line, *error.conflict());
    tell(line.text() + '\n');
    return;
  }
  std::string text = fmt::format("donelog: {}: {}\n", level, printable(error.what()));
  if (!error.hint().empty()) text += fmt::format("hint: {}\n", printable(error.hint()));
  tell(text);
}

}  // namespace donelog::cli
