#include "cli/client/import/conversion.h"

#include <utility>

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "cli/client/args/payload.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/json/cut_characters.h"
#include "engine/log/event.h"

namespace donelog::cli {
namespace {

using json::Kind;

// These digests become ids, so they must never change. They need not withstand an attack: two events with
// one id are compared, and refused if they differ.
Digest digest_of(std::string_view bytes, const Digest& seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed.high);
  return {hash.high64 ^ seed.low, hash.low64};
}

// The same for values that are equal as JSON. It is several times quicker than hashing their canonical text.
Digest digest_of(json::View value) {
  const Kind kind = value.kind();
  const std::string_view text = value.text();
  Digest digest{.high = static_cast<unsigned char>(kind == Kind::kNumber ? '0' : text[0])};
  if (kind == Kind::kString) {
    return text.find('\\') == std::string_view::npos ? digest_of(text.substr(1, text.size() - 2), digest)
                                                     : digest_of(value.string(), digest);
  }
  if (kind != Kind::kObject && kind != Kind::kArray) return digest_of(json::canonical(value), digest);
  std::uint64_t index = 0;
  for (json::Items item(value); item.next(); ++index) {
    const Digest inner = digest_of(item.value());
    const Digest part =
        kind == Kind::kObject ? digest_of(item.name(), inner) : digest_of(std::to_string(index), inner);
    // A sum does not depend on the order of the members.
    digest = {digest.high + part.high, digest.low + part.low};
  }
  return digest;
}

std::optional<std::string> name_from(json::View row, const std::optional<Pointer>& field,
                                     const std::optional<std::string>& fallback, std::string_view what) {
  if (!field) return fallback;
  const json::View value = field->find(row);
  if (value && value.text() != R"("")") return name_in(value, what);
  if (fallback) return fallback;
  throw Error(Code::kInvalid, fmt::format("the row has no {} for its {}", in_quotes(field->text()), what),
              what == "id"
                  ? "Without --id-from, each row gets an id from its content."
                  : fmt::format("Add --{0} beside --{0}-from, for the rows that lack the field.", what));
}

void check_size(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return;
  throw Error(Code::kInvalid, fmt::format("the row is {} bytes, over the limit of 1 MiB", text.size()),
              "Keep a large payload in a file, and record the file's path.");
}

}  // namespace

Conversion::Conversion(Mapping mapping, std::string directory)
    : mapping_(std::move(mapping)), tally_(std::move(directory)) {}

std::string Conversion::compact(std::string_view row) const {
  return json::compact_unmended(row, /*envelope=*/mapping_.wraps() ? 0 : 2).text;
}

std::string Conversion::event_for(json::View row) {
  json::View value = row;
  if (!mapping_.wraps() && !value["specversion"]) {
    value = value["event"];
    if (!value["specversion"]) {
      throw Error(Code::kInvalid, "the row is neither a CloudEvent nor an exported record: no specversion",
                  "To import any JSON, name its type with --type or --type-from.");
    }
  }
  check_size(value.text(), kMaxEventBytes);
  return mapping_.wraps() ? wrapped(value) : mended(value);
}

std::string Conversion::wrapped(json::View row) {
  const std::string type =
      mapping_.type_prefix + name_from(row, mapping_.type_from, mapping_.type, "type").value_or("");
  const auto stream = name_from(row, mapping_.stream_from, mapping_.stream, "stream");
  auto id = name_from(row, mapping_.id_from, std::nullopt, "id");
  if (mapping_.id_from && json::mend_cut_characters(mapping_.id_from->find(row).text())) {
    throw Error(Code::kInvalid, "the row's id is cut inside a character",
                "Without --id-from, each row gets an id from its content.");
  }
  std::optional<std::string> time;
  if (mapping_.time_from) {
    const json::View value = mapping_.time_from->find(row);
    if (value && value.text() != R"("")") time = time_in(value);
    timeless_ += time ? 0 : 1;
  }
  if (!id) {
    const Digest digest = digest_of(type, digest_of(stream.value_or(""), digest_of(row)));
    id = fmt::format("{:016x}{:016x}-{}", digest.high, digest.low, tally_.add(digest));
  }

  json::Object event;
  event.reserve(row.text().size() + 256);
  event.add("specversion", "1.0").add("id", *id);
  event.add("source", mapping_.source ? std::string_view(*mapping_.source) : kDefaultSource)
      .add("type", type);
  if (stream) event.add("subject", *stream);
  if (time) event.add("time", *time);
  return event.add("data", row).text();
}

// All but the replaced values keeps its spelling.
std::string Conversion::mended(json::View event) const {
  std::string text;
  std::string_view::const_iterator kept = event.text().begin();
  for (json::Items member(event); member.next();) {
    const auto other = member.value() ? replacement(member.name(), member.value()) : std::nullopt;
    if (!other) continue;
    const std::string_view old = member.value().text();
    json::append_string(text.append(kept, old.begin()), *other);
    kept = old.end();
  }
  text.append(kept, event.text().end());
  if (mapping_.source && !event["source"])
    text.insert(1, R"("source":)" + json::quote(*mapping_.source) + ',');
  return text;
}

std::optional<std::string> Conversion::replacement(std::string_view name, json::View value) const {
  const bool is_number = value.kind() == Kind::kNumber;
  if (name == "source") return mapping_.source;
  if (name == "type" && !mapping_.type_prefix.empty()) return mapping_.type_prefix + name_in(value, name);
  if (is_number && (name == "id" || name == "subject" || name == "type")) return name_in(value, name);
  if (is_number && name == "specversion" && json::canonical(value) == json::canonical(json::View("1"))) {
    return "1.0";
  }
  if (name == "time" && !parse_rfc3339(value.string())) return time_in(value);
  return std::nullopt;
}

}  // namespace donelog::cli
