#include "engine/proof/redaction.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/log/own_source.h"

namespace donelog {

Hash hash_in(const Record& record, std::string_view hex) {
  const auto bytes = from_hex(hex);
  Hash hash;
  if (!bytes || bytes->size() != hash.size() || to_hex(*bytes) != hex)
    throw Error(Code::kDamaged,
                fmt::format("record {} has a hash that cannot be read", number(record.position())));
  std::ranges::copy(*bytes, hash.begin());
  return hash;
}

Hash leaf_of(const Record& record) {
  return record.is_stub() ? hash_in(record, record.kept_leaf()) : leaf_hash(record.line());
}

Hash leaf_of_line(std::string_view line) {
  return line.ends_with("\"}") ? leaf_of(Record(line)) : leaf_hash(line);
}

std::string stripped(const Record& record, const Erasure& erasure,
                     std::span<const std::string_view> attributes) {
  constexpr auto kKept = std::to_array<std::string_view>({"specversion", "id", "source", "type", "subject"});
  json::Object event;
  for (json::Items member(record.event()); member.next();) {
    const auto is_in = [&](const auto& names) { return std::ranges::count(names, member.name()) > 0; };
    if (is_in(kKept) || is_in(attributes) || is_in(erasure.extensions))
      event.add(member.name(), member.value());
  }
  if (!erasure.data.text.empty()) event.add("data", erasure.data);
  std::string line;
  append_record(line, record.position(), record.stream(), record.version(), format_time(record.recorded()),
                event.text());
  return line;
}

std::string stub_of(const Record& record, const Erasure& erasure) {
  std::string line = stripped(record, erasure, std::to_array<std::string_view>({"time"}));
  mark_as_stub(line, to_hex(bytes_of(leaf_of(record))));
  return line;
}

Voucher voucher_for(const Record& stub) {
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
  return record.stream().starts_with(kOwnSourcePrefix) && is_store_note(record, kRedactionType);
}

}  // namespace donelog
