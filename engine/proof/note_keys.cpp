#include "engine/proof/note_keys.h"

#include <memory>

#include <openssl/evp.h>
#include <openssl/rand.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/proof/base64.h"
#include "engine/proof/hash.h"

namespace donelog {
namespace {

constexpr std::string_view kPrivateMark = "PRIVATE+KEY+";
constexpr char kEd25519 = 1;
constexpr std::size_t kKeyBytes = 32;
constexpr std::size_t kSignatureBytes = 64;

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

const unsigned char* input(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* output(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

void require(bool ok) {
  if (!ok) throw Error(Code::kUnavailable, "OpenSSL cannot compute Ed25519");
}

Key private_key(std::string_view seed) {
  return {EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, input(seed), seed.size()), EVP_PKEY_free};
}

std::string public_half(std::string_view seed) {
  const Key key = private_key(seed);
  std::string bytes(kKeyBytes, '\0');
  std::size_t size = bytes.size();
  require(key && EVP_PKEY_get_raw_public_key(key.get(), output(bytes), &size) == 1);
  return bytes;
}

// NAME+ID+KEY, in which the base64 may hold more plus signs.
struct Fields {
  std::string_view name;
  std::string label;
  std::string key;
};

std::optional<Fields> fields_of(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '+');
  if (parts.size() < 3 || !is_key_name(parts[0])) return std::nullopt;
  const auto key = from_base64(text.substr(parts[0].size() + parts[1].size() + 2));
  if (!key || key->size() != 1 + kKeyBytes || key->front() != kEd25519) return std::nullopt;
  return Fields{parts[0], std::string(parts[0]) + '+' + lower_case(parts[1]), key->substr(1)};
}

}  // namespace

VerifierKey::VerifierKey(std::string_view name, std::string public_key)
    : name_(name),
      public_key_(std::move(public_key)),
      id_(sha256({name, "\n", {&kEd25519, 1}, public_key_}).data(), kKeyIdBytes) {}

VerifierKey VerifierKey::parse(std::string_view saved) {
  const std::string_view text = trim(without_bom(saved));
  if (text.starts_with(kPrivateMark))
    throw Error(Code::kInvalid, "the key is a private signing key, not a verifier key",
                Remedy::kGiveWholeKey);
  const auto fields = fields_of(text);
  if (!fields)
    throw Error(Code::kInvalid, "the key is not an Ed25519 verifier key, NAME+ID+KEY", Remedy::kGiveWholeKey);
  VerifierKey key(fields->name, fields->key);
  if (key.label() != fields->label)
    throw Error(Code::kInvalid, "the key is mistyped: its id does not match the rest", Remedy::kGiveWholeKey);
  return key;
}

std::string VerifierKey::text() const {
  return label() + '+' + to_base64(kEd25519 + public_key_);
}

std::string VerifierKey::label() const {
  return name_ + '+' + to_hex(id_);
}

bool VerifierKey::is_named_by(const Signature& signature) const {
  return signature.name == name_ && signature.key_id == id_;
}

bool VerifierKey::has_signed(std::string_view text, const Signature& signature) const {
  const Key key(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, input(public_key_), kKeyBytes),
                EVP_PKEY_free);
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  require(key && context && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1);
  const std::string& bytes = signature.bytes;
  return EVP_DigestVerify(context.get(), input(bytes), bytes.size(), input(text), text.size()) == 1;
}

SigningKey::SigningKey(std::string_view name, std::string seed)
    : seed_(std::move(seed)), verifier_(name, public_half(seed_)) {}

SigningKey SigningKey::generate(std::string_view name) {
  std::string seed(kKeyBytes, '\0');
  require(RAND_priv_bytes(output(seed), kKeyBytes) == 1);
  return {name, std::move(seed)};
}

std::optional<SigningKey> SigningKey::parse(std::string_view saved) {
  const std::string_view text = trim(without_bom(saved));
  const auto fields =
      text.starts_with(kPrivateMark) ? fields_of(text.substr(kPrivateMark.size())) : std::nullopt;
  if (!fields) return std::nullopt;
  SigningKey key(fields->name, fields->key);
  if (key.verifier_.label() != fields->label) return std::nullopt;
  return key;
}

std::string SigningKey::text() const {
  return std::string(kPrivateMark) + verifier_.label() + '+' + to_base64(kEd25519 + seed_);
}

Signature SigningKey::sign(std::string_view text) const {
  const Key key = private_key(seed_);
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string bytes(kSignatureBytes, '\0');
  std::size_t size = bytes.size();
  require(key && context && EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
          EVP_DigestSign(context.get(), output(bytes), &size, input(text), text.size()) == 1);
  return {name(), verifier_.id_, std::move(bytes)};
}

}  // namespace donelog
