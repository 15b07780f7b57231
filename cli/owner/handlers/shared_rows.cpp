#include "cli/owner/handlers/shared_rows.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "projections/tasks/model/fact.h"
#include "projections/tasks/model/vocabulary.h"
#include "projections/tasks/views/erasure.h"

namespace donelog {
namespace {

using relay::Span;
using relay::Spans;

constexpr std::size_t kLabelDigits = 16;
constexpr std::size_t kCopyBytes = 1024 * 1024;  // In one append.

bool holds(const Spans& set, Position position) {
  const auto span = std::ranges::lower_bound(set, position, {}, &Span::last);
  return span != set.end() && span->first <= position;
}

// The records of one commit have one time.
Query commit_at(Log& log, Position position) {
  const Time time = Record(line_at(log, position, ArchiveUse::kNone)).recorded();
  return {.since = time, .until = time, .archive = ArchiveUse::kNone};
}

Spans find_shared(Log& log, const Spans& rows, Position first_row, const Progress& progress) {
  Position examined{};
  for_each_record(log, {.since = commit_at(log, first_row).since, .limit = 1, .archive = ArchiveUse::kNone},
                  [&](const Record& record) { examined = record.position() - 1; });
  Spans shared;
  for (const Span& span : rows) {
    if (span.first <= examined) shared.push_back({span.first, std::min(span.last, examined)});
  }
  // A commit that lies inside a span has no row that the file lacks, so only those at the ends are read.
  for (const Span& span : rows) {
    for (const Position end : {span.first, span.last}) {
      if (end <= examined) continue;
      progress("Comparing", number(end), number(rows.back().last));
      Spans present;
      bool lacks_one = false;
      for_each_record(log, commit_at(log, end), [&](const Record& record) {
        examined = record.position();
        const bool is_held = holds(rows, examined);
        if (is_held) relay::extend(present, examined);
        lacks_one = lacks_one || (!is_held && has_content_id(record));
      });
      if (lacks_one) shared.insert(shared.end(), present.begin(), present.end());
    }
  }
  Spans set;
  relay::unite(set, shared);
  return set;
}

// Tells this file's copies from those of a third file. It comes from the oldest row that is the file's own,
// which neither growing nor moving changes, or from the newest if it has none.
std::string label_of(Log& log, const Spans& rows, const Spans& shared) {
  Spans not_own = relay::complement(rows, rows.back().last);
  relay::unite(not_own, shared);
  const Spans own = relay::complement(not_own, rows.back().last);
  const std::string line =
      line_at(log, own.empty() ? rows.back().last : own.front().first, ArchiveUse::kNone);
  return Record(line).event()["id"].string().substr(0, kLabelDigits);
}

Event copy_of(json::View event, const std::string& id) {
  const std::string_view text = event.text();
  const std::string_view old = event["id"].text();
  return Event(std::string(text.begin(), old.begin()).append(json::quote(id)).append(old.end(), text.end()));
}

}  // namespace

SharedRows settle_shared_rows(LocalLog& log, const SharedRowsRequest& request, const Progress& progress) {
  const auto is_in_log = [head = log.head()](const Span& span) {
    return span.first != Position{} && span.first <= span.last && span.last <= head;
  };
  if (request.spans.empty() || !std::ranges::all_of(request.spans, is_in_log)) {
    throw Error(Code::kInvalid, "`spans` must be positions in the log",
                "Pass those that the imports returned.");
  }
  Spans rows;
  relay::unite(rows, request.spans);
  const Spans shared = find_shared(log, rows, request.spans.front().first, progress);
  const std::string label = label_of(log, rows, shared);

  SharedRows result;
  std::vector<Event> copies;
  std::size_t bytes = 0;
  const auto append = [&] {
    if (copies.empty()) return;
    const std::vector<Receipt> receipts = log.append(copies, {});
    result.added += static_cast<std::uint64_t>(std::ranges::count(receipts, false, &Receipt::duplicate));
    copies.clear();
    bytes = 0;
  };
  for (const Span& span : shared) {
    for_each_record(log,
                    {.from = span.first,
                     .to = span.last,
                     .archive = request.add ? ArchiveUse::kRequired : ArchiveUse::kOptional},
                    [&](const Record& record) {
                      progress("Comparing", number(record.position()), number(shared.back().last));
                      const json::View event = record.event();
                      const std::string id = fmt::format("{}-{}", event["id"].string(), label);
                      if (!has_content_id(record) || log.find(event["source"].string(), id)) return;
                      if (!request.add) {
                        ++result.shared;
                        return;
                      }
                      refuse_reserved(copies.emplace_back(copy_of(event, id)));
                      bytes += event.text().size();
                      if (bytes >= kCopyBytes) append();
                    });
  }
  append();
  return result;
}

}  // namespace donelog
