#pragma once

// A redacted record gives way to a stub, which keeps the leaf hash of the original so that proofs still hold.
// The hash cannot vouch for the rest of the stub, so a later event in the log does.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/log/event.h"
#include "engine/log/record.h"
#include "engine/proof/hash.h"

namespace donelog {

inline constexpr std::string_view kRedactionType = "donelog.redacted";

// What is to stay of a record that is redacted or archived, besides what names it.
struct Erasure {
  Position position{};
  json::Raw data;                       // In place of the payload.
  std::vector<std::string> extensions;  // The names of attributes.
  // For projections, which have seen the record and must now forget some of it. It goes in the `notes` of the
  // event that tells of the change.
  json::Raw note;
};

struct Voucher {
  Position position{};
  std::string sha256;  // In hex: of a stub's line, or of a block's remnants.
};
BOOST_DESCRIBE_STRUCT(Voucher, (), (position, sha256))

// The data of a redaction event.
struct Redaction {
  std::string reason;
  std::vector<Voucher> stubs;  // One whose file of the archive was out of reach has no digest.
  std::string token;           // The name of the one that asked for it, if any did.
  std::vector<Voucher> remnants;
  std::vector<json::Raw> notes;
};
BOOST_DESCRIBE_STRUCT(Redaction, (), (reason, stubs, token, remnants, notes))

// Throws kDamaged unless `hex` is a hash.
Hash hash_in(const Record& record, std::string_view hex);

// The record's leaf in the tree, whether or not it is a stub. A remnant has none, and gives the hash of its
// line.
Hash leaf_of(const Record& record);
Hash leaf_of_line(std::string_view line);

// A line with no salt and no mark. Of the event it has the id, source, type and subject, the `attributes`,
// and what `erasure` names.
std::string stripped(const Record& record, const Erasure& erasure,
                     std::span<const std::string_view> attributes);

// The stub for a record that is no remnant. It keeps the event's time too.
std::string stub_of(const Record& record, const Erasure& erasure);

Voucher voucher_for(const Record& stub);
Event redaction_event(const std::string& store_id, const Redaction& redaction, Time now);
bool is_redaction(const Record& record);

}  // namespace donelog
