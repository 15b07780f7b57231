#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "engine/base/error.h"
#include "projections/secrets/secrets.h"

namespace donelog::cli {

enum class Colour { kPlain, kBold, kFaint, kRed, kGreen, kYellow };

// Whoever read stdout has gone, as `head` does. The program then ends quietly.
class OutputClosed : public std::exception {};

// Results go to stdout, through a small buffer, and messages to stderr. One thread uses it.
// A call that writes to stdout throws OutputClosed, or kUnavailable if the write fails for another reason.
// Results are written as given: pass a user's text through `printable` first.
class Output {
 public:
  // Whether results are one JSON object a line, and messages JSON too.
  bool json() const { return json_; }
  void set_json(bool json) { json_ = json && !is_prompt_; }
  // From now on stdout goes into an agent's prompt, and nobody reads stderr. So the first warning and any
  // error go to stdout, as a line of up to kPromptWarningBytes each. Nothing is JSON, which would be obeyed.
  void feed_prompt();
  static constexpr std::size_t kPromptWarningBytes = 700;

  void write(std::string_view bytes);
  void line(std::string_view text);
  // The dispatcher calls this when a command ends. One that runs on calls it after each result.
  void flush();

  // `text` in colour, if stdout is a terminal that takes it and NO_COLOR is not set.
  std::string paint(Colour colour, std::string_view text);

  // Messages are made printable, and follow whatever results came before them.
  // From this call on, the store's sealed keys are masked in them.
  void mask_keys_of(std::string store) { store_ = std::move(store); }
  void mask_too(std::string_view secret) { others_.add(secret); }
  void mask_tokens() { others_.add_tokens(); }
  // Those keys as they are now, for a result that holds text which the owner has not masked.
  Secrets secrets() const;
  // A remark for people, which --json leaves out.
  void note(std::string_view message);
  // A fault that does not stop the command.
  void warn(const Error& error);
  void error(const Error& error);

 private:
  void tell(std::string_view text) const;
  void tell(std::string_view level, const Error& error) const;

  bool json_ = false;
  bool is_prompt_ = false;
  bool has_warned_ = false;
  enum class Palette { kUndecided, kNone, kAnsi } palette_ = Palette::kUndecided;
  std::string buffer_;
  std::string store_;
  Secrets others_;
};

}  // namespace donelog::cli
