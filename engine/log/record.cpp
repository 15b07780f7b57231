#include "engine/log/record.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace donelog {
namespace {

constexpr std::string_view kPosition = R"({"position":)";
constexpr std::string_view kStream = R"(,"stream":)";
constexpr std::string_view kVersion = R"(,"version":)";
constexpr std::string_view kRecorded = R"(,"recorded":")";
constexpr std::string_view kEvent = R"(","event":)";
constexpr std::string_view kLeaf = R"(,"leaf":")";
// In brackets, because the programs of 0.1.0 take a record that ends in a string for a stub.
constexpr std::string_view kSalt = R"(,"salt":[")";
constexpr std::string_view kArchive = R"(,"archive":")";
constexpr std::string_view kRedacted = R"(,"redacted":true)";
constexpr std::string_view kLeaves = R"(,"leaves":)";
constexpr std::string_view kHash = R"(,"hash":")";
constexpr std::size_t kHashDigits = 64;

[[noreturn]] void refuse() {
  throw Error(Code::kDamaged, "a line is not a record");
}

// The text before `label`, which is removed with it. No label can occur inside a JSON string.
std::string_view take_until(std::string_view& rest, std::string_view label) {
  const std::size_t end = rest.find(label);
  if (end == std::string_view::npos) refuse();
  const std::string_view taken = rest.substr(0, end);
  rest.remove_prefix(end + label.size());
  return taken;
}

std::uint64_t number_until(std::string_view& rest, std::string_view label) {
  const auto value = parse_number(take_until(rest, label));
  if (!value) refuse();
  return *value;
}

bool take_label(std::string_view& rest, std::string_view label) {
  if (!rest.starts_with(label)) return false;
  rest.remove_prefix(label.size());
  return true;
}

std::string_view take_hash(std::string_view& rest) {
  const std::string_view hex = take_until(rest, "\"");
  if (hex.size() != kHashDigits) refuse();
  return hex;
}

}  // namespace

Record::Record(std::string_view line) : line_(line) {
  if (!line.starts_with(kPosition) || !line.ends_with('}')) refuse();
  std::string_view rest = line.substr(kPosition.size(), line.size() - kPosition.size() - 1);
  position_ = Position{number_until(rest, kStream)};
  stream_ = json::View(take_until(rest, kVersion));
  version_ = Version{number_until(rest, kRecorded)};
  recorded_ = take_until(rest, kEvent);
  // An event ends in a brace, and nothing after it has one.
  const std::size_t end = rest.rfind('}') + 1;
  event_ = json::View(rest.substr(0, end));
  read_trailer(rest.substr(end));
}

void Record::read_trailer(std::string_view trailer) {
  if (take_label(trailer, kSalt)) {
    has_salt_ = !take_until(trailer, "\"]").empty();
  } else if (take_label(trailer, kLeaf)) {
    kept_leaf_ = take_hash(trailer);
  } else if (take_label(trailer, kArchive)) {
    mark_.file = take_until(trailer, "\"");
    // It becomes part of a path.
    if (mark_.file.empty() || mark_.file.find_first_not_of("0123456789abcdef-") != std::string_view::npos)
      refuse();
    mark_.is_redacted = take_label(trailer, kRedacted);
    if (take_label(trailer, kLeaves)) {
      mark_.leaves = number_until(trailer, kHash);
      mark_.hash = take_hash(trailer);
    }
  }
  if (!trailer.empty()) refuse();
}

Time Record::recorded() const {
  const auto time = parse_rfc3339(recorded_);
  if (!time) refuse();
  return *time;
}

void append_record(std::string& out, Position position, std::string_view stream, Version version,
                   std::string_view recorded, std::string_view event) {
  append_number(out += kPosition, number(position));
  json::append_string(out += kStream, stream);
  append_number(out += kVersion, number(version));
  out.append(kRecorded).append(recorded).append(kEvent).append(event).append(1, '}');
}

void add_salt(std::string& line, std::string_view salt) {
  line.pop_back();
  line.append(kSalt).append(salt).append("\"]}");
}

void mark_as_remnant(std::string& line, const ArchiveMark& mark) {
  line.pop_back();
  line.append(kArchive).append(mark.file).append(1, '"');
  if (mark.is_redacted) line += kRedacted;
  if (mark.leaves > 0) {
    append_number(line += kLeaves, mark.leaves);
    line.append(kHash).append(mark.hash).append(1, '"');
  }
  line += '}';
}

void mark_as_stub(std::string& line, std::string_view leaf) {
  line.pop_back();
  line.append(kLeaf).append(leaf).append("\"}");
}

std::string_view take_line(std::string_view& lines) {
  const std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  return line;
}

}  // namespace donelog
