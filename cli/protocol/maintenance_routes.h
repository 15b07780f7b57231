#pragma once

// The bodies of the routes that rebuild, redact, archive and back up, and the result of a restore.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/client/route.h"
#include "engine/log/filter.h"
#include "engine/log/gap.h"
#include "engine/log/record.h"
#include "projections/care/retention.h"
#include "projections/tasks/views/audit/audit_report.h"
#include "projections/tasks/views/audit/comparison.h"

namespace donelog {

struct Rebuilt {
  std::uint64_t size = 0;
};
BOOST_DESCRIBE_STRUCT(Rebuilt, (), (size))

// It has a position or a filter.
struct RedactRequest {
  std::optional<Position> position;
  std::string reason;
  std::optional<Filter> filter;
  bool dry_run = false;
};
BOOST_DESCRIBE_STRUCT(RedactRequest, (), (position, reason, filter, dry_run))

// A reply lists no more of anything.
inline constexpr std::size_t kMostListed = 1000;

struct Redacted {
  std::vector<Position> stubs;
  std::optional<Position> position;  // Of the last redaction event. None for a duplicate.
  bool duplicate = false;
  std::uint64_t records = 0;    // That had not been erased before.
  std::uint64_t guessable = 0;  // As in `Erasures`.
  std::uint64_t unreached = 0;  // As in `Erased`.
};
BOOST_DESCRIBE_STRUCT(Redacted, (), (stubs, position, duplicate, records, guessable, unreached))

struct ArchiveRequest {
  std::string directory;               // Absolute.
  std::optional<Duration> older_than;  // With none, the store only learns of the folder.
  bool dry_run = false;
};
BOOST_DESCRIBE_STRUCT(ArchiveRequest, (), (directory, older_than, dry_run))

struct ArchiveReply {
  std::uint64_t records = 0;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;  // Of those.
  std::uint64_t kept = 0;   // Old records that are still needed.
  std::vector<Kept> tasks;  // Those that need the most come first.
  std::vector<Kept> cursors;
  std::uint64_t store_bytes_before = 0;
  std::uint64_t store_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(ArchiveReply, (),
                      (records, files, bytes, kept, tasks, cursors, store_bytes_before, store_bytes))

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
  std::uint64_t size = 0;  // The records that were carried over, and the marks in the gaps.
  std::uint64_t epoch = 0;
  std::optional<std::uint64_t> lost;  // Of a salvage: records that the old store had acknowledged, if known.
  std::optional<std::string> fault;   // Of a salvage: the damage that it met.
  std::uint64_t unrecorded = 0;       // Endings that had not reached the old log, and are in the new one.
  std::uint64_t uncertain = 0;        // Tasks whose wakes may have gone out.
  bool signing_key = false;           // Whether that was carried over.
  std::uint64_t filled = 0;           // Records that came from another copy.
  std::vector<Gap> gaps;
  std::vector<std::string> streams;  // Those that the gaps are known to touch.
  std::vector<std::string> tasks;    // Of those.
  bool may_lack_redactions = false;  // A gap was a redaction event, or may have been.
};
BOOST_DESCRIBE_STRUCT(Restored, (),
                      (size, epoch, lost, fault, unrecorded, uncertain, signing_key, filled, gaps, streams,
                       tasks, may_lack_redactions))

// Each is long work.
inline constexpr Route<kPost, Nothing, Rebuilt> kRebuildRoute{"/v1/rebuild"};
inline constexpr Route<kPost, RedactRequest, Redacted> kRedactRoute{"/v1/redactions"};
inline constexpr Route<kPost, ArchiveRequest, ArchiveReply> kArchiveRoute{"/v1/archives"};
inline constexpr Route<kPost, BackupRequest, BackedUp> kBackupRoute{"/v1/backups"};
inline constexpr Route<kGet, AuditQuery, AuditReport> kAuditRoute{"/v1/audit"};  // Its rows are exceptions.
inline constexpr Route<kGet, AuditQuery, Comparison> kComparisonRoute{"/v1/comparison"};

}  // namespace donelog
