#include "projections/secrets/secrets.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/json/json.h"
#include "engine/log/event.h"
#include "engine/proof/base64.h"
#include "projections/secrets/tokens.h"

namespace donelog {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

using Span = std::pair<std::size_t, std::size_t>;  // From, and up to.

// Unlike string_view::find, memmem takes linear time on any text.
std::size_t find(std::string_view text, std::string_view key, std::size_t from) {
  const void* found = memmem(text.data() + from, text.size() - from, key.data(), key.size());
  return found == nullptr ? kNowhere
                          : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

struct Sought {
  const std::vector<std::string>& plain;
  const std::vector<KeyHash>& hashed;
  bool tokens;
};

// A secret that was cut short counts too.
void add_token_spans(std::string_view text, std::vector<Span>& spans) {
  constexpr std::size_t kTellingDigits = 8;
  for (std::size_t at = text.find(kTokenPrefix); at != kNowhere; at = text.find(kTokenPrefix, at + 1)) {
    const std::size_t digits = at + kTokenPrefix.size();
    const std::size_t end = std::min(text.find_first_not_of("0123456789abcdef", digits), text.size());
    if (end - digits >= kTellingDigits) spans.emplace_back(at, end);
  }
}

std::vector<Span> spans_of(const Sought& keys, std::string_view text) {
  std::vector<Span> spans;
  if (keys.tokens) add_token_spans(text, spans);
  for (const KeyHash& key : keys.hashed) {
    for (const std::size_t at : key.find_in(text)) spans.emplace_back(at, at + key.size());
  }
  for (const std::string& key : keys.plain) {
    if (text.size() < key.size()) continue;
    for (std::size_t at = find(text, key, 0); at != kNowhere; at = find(text, key, at + 1)) {
      spans.emplace_back(at, at + key.size());
    }
  }
  return spans;
}

// Where `shorten` has cut `text` within a key, and left enough of it to tell.
void add_cut_spans(const std::vector<std::string>& keys, std::string_view text, std::vector<Span>& spans) {
  constexpr std::string_view kCut = "…";
  constexpr std::size_t kTellingBytes = 4;
  for (std::size_t cut = text.find(kCut); cut != kNowhere; cut = text.find(kCut, cut + 1)) {
    for (const std::string_view key : keys) {
      std::size_t left = std::min(cut, key.size());
      while (left >= kTellingBytes && !text.substr(0, cut).ends_with(key.substr(0, left))) --left;
      if (left >= kTellingBytes) spans.emplace_back(cut - left, cut);
    }
  }
}

// Reads the JSON escape that starts `text`, and returns its length. Returns 0 if none does.
std::size_t read_escape(std::string_view text, std::string& meaning) {
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  if (text.size() < 2 || text[0] != '\\') return 0;
  if (const std::size_t letter = kLetters.find(text[1]); letter != kNowhere) {
    meaning = kMeanings[letter];
    return 2;
  }
  const auto unit =
      text[1] == 'u' && text.size() >= 6 ? from_hex(lower_case(text.substr(2, 4))) : std::nullopt;
  if (!unit) return 0;
  const auto high = static_cast<unsigned char>(unit->front());
  if (high == 0 && static_cast<unsigned char>(unit->back()) < 0x80) {
    meaning = unit->back();
    return 6;
  }
  // A surrogate pair is one character, and half of one must not swallow the text after it.
  const std::string next = lower_case(text.substr(6, 4));
  const bool is_pair = (high & 0xFCU) == 0xD8 && next >= "\\udc" && next <= "\\udf";
  const std::size_t length = is_pair ? 12 : 6;
  const std::string quoted = '"' + std::string(text.substr(0, length)) + '"';
  meaning = json::View(quoted).string();
  return meaning.empty() ? 0 : std::min(length, text.size());
}

// Text with its escapes read, and for each byte and the end, its place in the original.
struct Unescaped {
  std::string text;
  std::vector<std::size_t> places;
};

Unescaped unescape(std::string_view text) {
  Unescaped plain;
  std::string meaning;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = read_escape(text.substr(at), meaning);
    plain.text += length == 0 ? text.substr(at, 1) : std::string_view(meaning);
    plain.places.resize(plain.text.size(), at);
    at += std::max<std::size_t>(length, 1);
  }
  plain.places.push_back(text.size());
  return plain;
}

// Where `text` holds a key under at most `layers` of escapes, in no order.
std::vector<Span> spans_under(const Sought& keys, std::string_view text, int layers) {
  std::vector<Span> spans = spans_of(keys, text);
  if (layers == 0 || text.find('\\') == kNowhere) return spans;
  const Unescaped plain = unescape(text);
  for (const auto& [from, to] : spans_under(keys, plain.text, layers - 1)) {
    spans.emplace_back(plain.places[from], plain.places[to]);
  }
  return spans;
}

// JSON, and JSON that was pasted into one of its strings.
constexpr int kLayers = 2;

// The length of the string, number or single other byte that starts compact JSON.
std::size_t token_length(std::string_view text) {
  if (text[0] != '"')
    return std::clamp<std::size_t>(text.find_first_not_of("+-.0123456789eE"), 1, text.size());
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2U : 1U;
  return std::min(at + 1, text.size());
}

// The bytes, and a zero for each = of padding. An event's base64 may have spare bits set, which
// `from_base64` refuses in padded text.
std::string decode_loosely(std::string text) {
  std::ranges::replace(text, '=', 'A');
  return from_base64(text).value_or("");
}

}  // namespace

void Secrets::add(std::string_view key) {
  if (key.size() >= kMinKeyBytes && std::ranges::find(keys_, key) == keys_.end()) keys_.emplace_back(key);
}

void Secrets::add(const Secrets& others) {
  has_tokens_ = has_tokens_ || others.has_tokens_;
  for (const std::string& key : others.keys_) add(key);
  for (const KeyHash& hash : others.hashed_) add(hash);
}

void Secrets::add(const KeyHash& hash) {
  const auto is_it = [&](const std::string& key) { return KeyHash(key) == hash; };
  if (std::ranges::count(hashed_, hash) == 0 && std::ranges::none_of(keys_, is_it)) hashed_.push_back(hash);
}

std::string Secrets::hashes() const {
  std::set<std::string> lines;
  for (const std::string& key : keys_) lines.insert(KeyHash(key).encode());
  for (const KeyHash& hash : hashed_) lines.insert(hash.encode());
  std::string text;
  for (const std::string& line : lines) text.append(line).append(1, '\n');
  return text;
}

void Secrets::add_hashes(std::string_view lines) {
  for (const std::string_view line : split(lines, '\n')) {
    if (const auto hash = KeyHash::decode(line)) add(*hash);
  }
}

bool Secrets::found_in(std::string_view text) const {
  return !empty() && !spans_under({keys_, hashed_, has_tokens_}, text, kLayers).empty();
}

std::string Secrets::mask(std::string_view text) const {
  if (empty()) return std::string(text);
  std::vector<Span> spans = spans_under({keys_, hashed_, has_tokens_}, text, kLayers);
  add_cut_spans(keys_, text, spans);
  std::ranges::sort(spans);
  std::string masked;
  std::size_t done = 0;
  for (const auto& [from, to] : spans) {
    if (from >= done) masked.append(text.substr(done, from - done)).append(kMask);
    done = std::max(done, to);
  }
  return masked.append(text.substr(done));
}

std::string Secrets::mask_json(std::string_view compact) const {
  if (!found_in(compact)) return std::string(compact);
  std::string masked;
  while (!compact.empty()) {
    const std::string_view token = compact.substr(0, token_length(compact));
    compact.remove_prefix(token.size());
    if (found_in(token)) {
      json::append_string(masked, mask(token[0] == '"' ? json::View(token).string() : std::string(token)));
    } else {
      masked += token;
    }
  }
  return masked;
}

void Secrets::refuse_in(std::string_view text, std::string_view what) const {
  if (!found_in(text)) return;
  if (has_tokens_ && !spans_under({{}, {}, true}, text, kLayers).empty())
    throw Error(Code::kInvalid, std::string(what) + " holds a token",
                "Take it out. The log is kept for ever.");
  throw Error(Code::kInvalid, std::string(what) + " holds a sealed key",
              "Take the key out. The log is kept for ever, and [key] in donelog.conf names the keys that it "
              "refuses.");
}

void Secrets::refuse_in(const Event& event) const {
  if (empty()) return;
  refuse_in(event.text(), "the event");
  refuse_in(decode_loosely(json::View(event.text())["data_base64"].string()), "the event");
}

}  // namespace donelog
