#pragma once

// The bodies of the routes that rebuild, redact and back up, and the result of a restore.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/client/route.h"
#include "engine/log/record.h"
#include "projections/tasks/views/audit/audit_report.h"
#include "projections/tasks/views/audit/comparison.h"

namespace donelog {

struct Rebuilt {
  std::uint64_t size = 0;
};
BOOST_DESCRIBE_STRUCT(Rebuilt, (), (size))

struct RedactRequest {
  Position position{};
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(RedactRequest, (), (position, reason))

struct Redacted {
  std::vector<Position> stubs;
  std::optional<Position> position;  // Of the redaction event. None for a duplicate.
  bool duplicate = false;
};
BOOST_DESCRIBE_STRUCT(Redacted, (), (stubs, position, duplicate))

struct BackupRequest {
  std::string directory;  // Absolute.
};
BOOST_DESCRIBE_STRUCT(BackupRequest, (), (directory))

struct BackedUp {
  std::string directory;
  std::uint64_t size = 0;
};
BOOST_DESCRIBE_STRUCT(BackedUp, (), (directory, size))

struct Restored {
  std::uint64_t size = 0;  // The records that were carried over.
  std::uint64_t epoch = 0;
  std::optional<std::uint64_t> lost;  // Of a salvage: records that the old store had acknowledged, if known.
  std::optional<std::string> fault;   // Of a salvage: what ended it early, or casts doubt on it.
  std::uint64_t unrecorded = 0;       // Endings that had not reached the old log, and are in the new one.
  std::uint64_t uncertain = 0;        // Tasks whose wakes may have gone out.
  bool signing_key = false;           // Whether that was carried over.
};
BOOST_DESCRIBE_STRUCT(Restored, (), (size, epoch, lost, fault, unrecorded, uncertain, signing_key))

// Each is long work.
inline constexpr Route<kPost, Nothing, Rebuilt> kRebuildRoute{"/v1/rebuild"};
inline constexpr Route<kPost, RedactRequest, Redacted> kRedactRoute{"/v1/redactions"};
inline constexpr Route<kPost, BackupRequest, BackedUp> kBackupRoute{"/v1/backups"};
inline constexpr Route<kGet, AuditQuery, AuditReport> kAuditRoute{"/v1/audit"};  // Its rows are exceptions.
inline constexpr Route<kGet, AuditQuery, Comparison> kComparisonRoute{"/v1/comparison"};

}  // namespace donelog
