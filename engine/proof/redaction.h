#pragma once

// A redacted record gives way to a stub, which keeps the leaf hash of the original so that proofs still hold.
// The hash cannot vouch for the rest of the stub, so a later event in the log does.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/log/event.h"
#include "engine/log/record.h"
#include "engine/proof/hash.h"

namespace donelog {

inline constexpr std::string_view kRedactionType = "donelog.redacted";

struct Erasure {
  Position position{};
  json::Raw data;                       // What the stub keeps in place of the payload.
  std::vector<std::string> extensions;  // The extension attributes that it keeps.
};

struct StubDigest {
  Position position{};
  std::string sha256;  // Of the stub's line, in hex.
};
BOOST_DESCRIBE_STRUCT(StubDigest, (), (position, sha256))

// The data of a redaction event.
struct Redaction {
  std::string reason;
  std::vector<StubDigest> stubs;
  std::string token;  // The name of the one that asked for it, if any did.
};
BOOST_DESCRIBE_STRUCT(Redaction, (), (reason, stubs, token))

// The record's leaf in the tree, whether or not it is a stub.
Hash leaf_of(const Record& record);
Hash leaf_of_line(std::string_view line);

// The stub for a record. Of the event it keeps the id, source, type, subject and time, and what `erasure`
// names.
std::string stub_of(const Record& record, const Erasure& erasure);

// Whether `event` is, byte for byte, the one that `stub` has replaced.
bool is_original_of(const Record& stub, std::string_view event);

StubDigest digest_of_stub(const Record& stub);
Event redaction_event(const std::string& store_id, const Redaction& redaction, Time now);
bool is_redaction(const Record& record);

}  // namespace donelog
