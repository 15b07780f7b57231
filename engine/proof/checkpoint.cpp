#include "engine/proof/checkpoint.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/proof/base64.h"

namespace donelog {
namespace {

Error unreadable(std::string_view why) {
  return {Code::kDamaged, fmt::format("the checkpoint cannot be read: {}", why),
          Remedy::kGiveWholeCheckpoint};
}

Note note_of(std::string_view saved) {
  try {
    return parse_note(saved);
  } catch (const Error& error) {
    throw unreadable(error.what());
  }
}

void check_signatures(const Note& note, const VerifierKey& key) {
  bool is_signed = false;
  for (const Signature& signature : note.signatures) {
    if (!key.is_named_by(signature)) continue;
    if (!key.has_signed(note.text, signature)) {
      throw Error(Code::kDamaged, "the checkpoint's signature is bad",
                  "It has changed since it was signed. Try another copy.");
    }
    is_signed = true;
  }
  if (is_signed) return;
  const Signature& first = note.signatures.front();
  throw Error(Code::kDamaged,
              fmt::format("the checkpoint is signed by {}, not by {}",
                          in_quotes(first.name + '+' + to_hex(first.key_id)), in_quotes(key.label())),
              Remedy::kGiveMatchingKey);
}

}  // namespace

std::string sign_checkpoint(const Checkpoint& checkpoint, const SigningKey& key) {
  const std::string text =
      fmt::format("{}\n{}\n{}\n", checkpoint.origin, checkpoint.size, to_base64(bytes_of(checkpoint.root)));
  return format_note({text, {key.sign(text)}});
}

Checkpoint open_checkpoint(std::string_view saved, const VerifierKey& key) {
  const Note note = note_of(saved);
  check_signatures(note, key);

  // Any lines after the third are extensions, and the last newline leaves one empty piece.
  const std::vector<std::string_view> lines = split(note.text, '\n');
  if (lines.size() < 4 || std::ranges::count(lines, "") != 1)
    throw unreadable("its text is not an origin, a size and a root hash");
  const auto size = parse_number(lines[1]);
  if (!size || std::to_string(*size) != lines[1]) throw unreadable("its second line is not a size");
  const auto root = from_base64(lines[2]);
  Checkpoint checkpoint{std::string(lines[0]), *size};
  if (!root || root->size() != checkpoint.root.size()) throw unreadable("its third line is not a hash");
  std::ranges::copy(*root, checkpoint.root.begin());
  return checkpoint;
}

}  // namespace donelog
