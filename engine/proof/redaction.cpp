#include "engine/proof/redaction.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/log/own_source.h"

namespace donelog {
namespace {

std::string line_with(const Record& record, std::string_view event) {
  std::string line;
  append_record(line, record.position(), record.stream(), record.version(), format_time(record.recorded()),
                event);
  return line;
}

}  // namespace

Hash leaf_of(const Record& record) {
  if (!record.is_stub()) return leaf_hash(record.line());
  const auto bytes = from_hex(record.kept_leaf());
  Hash leaf;
  if (!bytes || to_hex(*bytes) != record.kept_leaf()) {
    throw Error(Code::kDamaged,
                fmt::format("the stub at position {} has no leaf hash", number(record.position())));
  }
  std::ranges::copy(*bytes, leaf.begin());
  return leaf;
}

Hash leaf_of_line(std::string_view line) {
  return line.ends_with("}}") ? leaf_hash(line) : leaf_of(Record(line));
}

std::string stub_of(const Record& record, const Erasure& erasure) {
  constexpr auto kKept =
      std::to_array<std::string_view>({"specversion", "id", "source", "type", "subject", "time"});
  json::Object event;
  for (json::Items member(record.event()); member.next();) {
    const std::string_view name = member.name();
    if (std::ranges::count(kKept, name) + std::ranges::count(erasure.extensions, name) > 0)
      event.add(name, member.value());
  }
  if (!erasure.data.text.empty()) event.add("data", erasure.data);
  std::string line = line_with(record, event.text());
  mark_as_stub(line, to_hex(bytes_of(leaf_of(record))));
  return line;
}

bool is_original_of(const Record& stub, std::string_view event) {
  return leaf_hash(line_with(stub, event)) == leaf_of(stub);
}

StubDigest digest_of_stub(const Record& stub) {
  return {stub.position(), to_hex(bytes_of(sha256({stub.line()})))};
}

Event redaction_event(const std::string& store_id, const Redaction& redaction, Time now) {
  return Event(Draft{.id = random_hex(16),
                     .source = own_source(store_id),
                     .type = std::string(kRedactionType),
                     .time = now,
                     .data = {json::encode(redaction, json::Empty::kOmit)}});
}

bool is_redaction(const Record& record) {
  return record.stream().starts_with(kOwnSourcePrefix) && record.type() == kRedactionType &&
         record.event()["source"].string().starts_with(kOwnSourcePrefix);
}

}  // namespace donelog
