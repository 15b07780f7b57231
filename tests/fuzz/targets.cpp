#include "tests/fuzz/targets.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/client/args/shell_words.h"
#include "cli/client/import/row_reader.h"
#include "cli/protocol/server_address.h"
#include "engine/base/ini.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/log/filter.h"
#include "engine/log/tags.h"
#include "engine/proof/export_lines.h"
#include "engine/proof/note_keys.h"
#include "engine/proof/record_check.h"
#include "engine/store/archive_file.h"
#include "engine/store/carving.h"
#include "engine/store/gaps.h"
#include "projections/markers/content.h"
#include "projections/markers/rules.h"
#include "projections/secrets/env_file.h"
#include "projections/secrets/secrets.h"

namespace donelog::testing {
namespace {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

// For a step that has no right to refuse.
template <class Step>
auto surely(const char* property, Step step) {
  try {
    return step();
  } catch (const Error& error) {
    throw std::logic_error(fmt::format("{}: {}", property, error.what()));
  }
}

constexpr Time kNow{1'783'040'523s};

void times(std::string_view input) {
  const auto tolerant = parse_date_time(input, Zone::kUtc);
  if (const auto strict = parse_rfc3339(input)) require(strict == tolerant, "both readers agree on RFC 3339");
  // An offset can carry a time out of the years that have four digits.
  if (tolerant > parse_rfc3339("0001-01-01T00:00:00Z") && tolerant < parse_rfc3339("9999-01-01T00:00:00Z")) {
    require(parse_rfc3339(format_time(*tolerant)) == tolerant, "a time reads back");
  }
  parse_time(input, kNow);
}

void durations(std::string_view input) {
  const Duration duration = parse_duration(input);
  require(duration >= 0s, "a duration is not negative");
  require(
      surely("a duration reads back", [&] { return parse_duration(format_duration(duration)); }) == duration,
      "a duration reads back");
}

void events(std::string_view input) {
  const std::string text = json::compact(input);
  require(surely("compact text is JSON", [&] { return json::compact(text); }) == text,
          "compacting twice changes nothing");
  const std::string canonical = json::canonical(json::View(text));
  require(json::canonical(json::View(canonical)) == canonical, "the canonical form is its own");
  // nlohmann/json refuses numbers past the range of a double, and is otherwise a second opinion.
  if (const auto theirs = nlohmann::json::parse(without_bom(input), nullptr, false); !theirs.is_discarded()) {
    require(theirs == nlohmann::json::parse(text), "compacting keeps the value");
  }
  const Event event(text);
  std::string line;
  append_record(line, Position{1}, event.stream(), Version{1}, format_time(kNow), event.text());
  const Record record = surely("a record reads back", [&] { return Record(line); });
  require(record.event().text() == text && record.stream() == event.stream() && !record.is_stub(),
          "a record reads back");
  const std::string stub = stub_of(record, {});
  require(surely("a stub reads back", [&] { return leaf_of(Record(stub)) == leaf_hash(line); }),
          "a stub keeps its leaf");
  const std::string remnant = remnant_of(record, {}, {.file = "0"});
  require(surely("a remnant reads back",
                 [&] { return tags_of(Record(remnant).event()) == event.tags() && is_remnant(remnant); }),
          "a remnant keeps its tags");
  add_salt(line, "salt");
  require(Record(line).event().text() == text && Record(line).has_salt(), "a salt is no part of the event");
}

void queries(std::string_view input) {
  const Filter filter{.query = parse_query(input)};
  const std::string sent = json::encode(filter.query, json::Empty::kOmit);
  require(surely("a query reads back", [&] { return parse_query(sent); }) == filter.query,
          "a query reads back");
  const Event event(
      R"({"specversion":"1.0","id":"1","source":"s","type":"a.b","subject":"s-1","tags":"c:1 d"})");
  const auto matches_alone = [&](const Alternative& one) {
    return Filter{one.stream, one.types, one.stream_prefix, one.tags, {}}.matches(event);
  };
  require(filter.matches(event) == (filter.query.empty() || std::ranges::any_of(filter.query, matches_alone)),
          "a query matches if one of its alternatives does");
}

void records(std::string_view input) {
  RecordCheck check;
  Task task;
  ExportLines lines([&](std::string_view line) {
    if (const auto fact = to_fact(Record(line))) task = evolve(std::move(task), *fact);
    require(task.exists() || task.open_endings().empty(), "a debt belongs to a task");
    check.add(line);
  });
  lines.add(input);
  lines.finish();
  check.finish();
}

// Random bytes are seldom a frame, so the input is tried as a file's content too.
void archive_files(std::string_view input) {
  const auto read = [](std::string bytes) {
    store::ArchiveFile file(std::move(bytes));
    std::map<Position, std::string> lines;
    file.each_line([&](std::string_view line) { lines[Record(line).position()] = line; });
    store::ArchiveFile(file.with_lines(lines)).find(Position{2});
  };
  input.starts_with('{') ? read(store::ArchiveFile::compress(input)) : read(std::string(input));
}

void damaged_files(std::string_view input) {
  const auto take = [](std::string_view line) {
    surely("what is carved is a record", [&] { return Record(line); });
  };
  store::carve_table(input, take);
  store::carve_log(input, take);
}

void damaged_exports(std::string_view input) {
  const LineSource lines = sound_lines_of_export([&](const auto& visit) {
    ExportLines cutter(visit);
    cutter.add(input);
    cutter.finish();
  });
  // A long gap is only slow.
  lines([](std::string_view line) {
    if (Record(line).position() > Position{1000}) throw Error(Code::kInvalid, "too far");
  });
  Position last{};
  store::GapFiller(lines, {}).each_line("urn:donelog:1", [&](std::string_view line) {
    require(Record(line).position() == std::exchange(last, last + 1) + 1, "positions are dense");
  });
}

void keys_file(std::string_view input) {
  Secrets secrets;
  for (const auto& [name, values] : parse_env_file(input)) {
    for (const EnvValue& value : values) {
      require(value.text.find_first_of("\r\n") == std::string::npos, "a value is one line");
      secrets.add(value.text);
    }
  }
  const std::string masked = secrets.mask_json(json::quote(input));
  surely("masking leaves JSON", [&] { return json::compact(masked); });
  secrets.mask(input);
}

void settings(std::string_view input) {
  std::size_t before = 0;
  for (const IniLine& line : parse_ini(input)) {
    require(line.number > std::exchange(before, line.number), "lines are numbered in order");
    cli::split_shell_words(line.text);
  }
  if (input.find('\0') != std::string_view::npos) return;
  const auto words =
      surely("a quoted word splits", [&] { return cli::split_shell_words(shell_word(input)); });
  require(words.size() == 1 && words[0] == input, "a quoted word reads back");
}

// The first line is a file's name, and the rest is its content.
void marker_files(std::string_view input) {
  static const Suffixes suffixes;
  Entry entry{.name = std::string(take_line(input)), .time = kNow};
  if (entry.name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) return;
  entry.meaning = suffixes.meaning_of(entry.name);
  require(entry.meaning.task_size <= entry.name.size(), "the task is a part of the name");
  if (entry.meaning.role == FileRole::kUnknown || entry.meaning.role == FileRole::kIgnored ||
      entry.meaning.role == FileRole::kLedgerRow)
    return;
  check_task_id(entry.task());  // As the bridge does before it opens a file.
  const Reading reading =
      interpret(entry, {.bytes = std::string(input), .sha256 = std::string(64, '0'), .modified = kNow});
  // One file that the owner refused would stop its whole batch.
  if (reading.report)
    surely("the owner takes every report", [&] { return preview_files({&*reading.report, 1}, kNow); });
}

void notes(std::string_view input) {
  if (const auto key = SigningKey::parse(input))
    require(SigningKey::parse(key->text()).has_value(), "a key reads back");
  if (input.find('\n') == std::string_view::npos) VerifierKey::parse(input);
  const Note note = parse_note(input);
  require(surely("a note reads back", [&] { return parse_note(format_note(note)); }) == note,
          "a note reads back");
}

void addresses(std::string_view input) {
  const ServerAddress address =
      input.find("//") == std::string_view::npos ? parse_listen_address(input) : parse_server_url(input);
  // The programs at either end are given it as a URL.
  const ServerAddress again =
      surely("an address reads back", [&] { return parse_server_url(address.url()); });
  require(again.host == address.host && again.port == address.port && again.is_tls == address.is_tls,
          "an address reads back");
}

std::string rows_in_pieces(std::string_view input, std::size_t piece) {
  cli::RowReader reader(
      [&](std::span<char> buffer) {
        const std::size_t size = input.copy(buffer.data(), std::min(piece, buffer.size()));
        input.remove_prefix(size);
        return size;
      },
      /*max_bytes=*/200);
  std::string rows;
  while (const auto row = reader.next()) {
    require(row->line <= row->last_line, "a row's lines are in order");
    rows += fmt::format("{} {} {} {}\n", row->line, row->last_line, static_cast<int>(row->fault), row->text);
  }
  return rows;
}

void import_framing(std::string_view input) {
  require(rows_in_pieces(input, 3) == rows_in_pieces(input, input.size() + 1),
          "rows do not depend on how the bytes arrive");
}

constexpr std::string_view kEvent =
    R"({"specversion":"1.0","id":"1","source":"a/b","type":"t","subject":"\uD55C","time":"2026-07-03T14:05:00+09:00","data":[1.50e3,null,{"b":true}]})";

constexpr std::string_view kRecords =
    R"({"position":1,"stream":"t","version":1,"recorded":"2026-07-03T01:02:03.000000Z","event":{"id":"a.1","source":"urn:donelog:1","type":"task.started","subject":"t","taskclock":1,"data":{"attempt":1,"process":{"pid":7}}}})"
    "\n"
    R"({"position":2,"stream":"t","version":2,"recorded":"2026-07-03T01:02:03.000000Z","event":{"id":"b.1","source":"urn:donelog:1","type":"task.failed","subject":"t","taskclock":2,"data":{"attempt":1,"reason":"QC","pickup":"owed"}}})"
    "\n"
    R"({"position":3,"stream":"t","version":3,"recorded":"2026-07-03T01:02:03.000000Z","event":{"id":"c.1","source":"urn:donelog:2","type":"task.acked","subject":"t","taskclock":3,"data":{"endings":[{"source":"urn:donelog:1","id":"b.1"}],"pickup":"acked"}}})"
    "\n"
    R"({"position":4,"stream":"urn:donelog:1","version":1,"recorded":"2026-07-03T01:02:03.000000Z","event":{"id":"d","source":"urn:donelog:1","type":"donelog.redacted","data":{"reason":"r","stubs":[{"position":2,"sha256":"00"}]}}})";

constexpr std::string_view kRemnants =
    R"({"position":1,"stream":"s","version":1,"recorded":"2026-07-03T01:02:03.000000Z","event":{"specversion":"1.0","id":"1","source":"s","type":"t"},"archive":"a-1"})"
    "\n"
    R"({"position":2,"stream":"s","version":2,"recorded":"2026-07-03T01:02:03.000000Z","event":{"specversion":"1.0","id":"2","source":"s","type":"t"},"archive":"a-1","redacted":true,"leaves":2,"hash":"0000000000000000000000000000000000000000000000000000000000000000"})"
    "\n"
    R"({"position":3,"stream":"s","version":3,"recorded":"2026-07-03T01:02:03.000000Z","event":{"specversion":"1.0","id":"3","source":"s","type":"t"},"salt":["AAAA"]})"
    "\n";

// A chunk of one record.
std::string chunk() {
  const std::string_view line = kRecords.substr(0, kRecords.find('\n'));
  return fmt::format("header.{}\n{}\1", line, bytes_of(leaf_hash(line)).substr(0, 2));
}

}  // namespace

std::span<const FuzzTarget> fuzz_targets() {
  static const std::string packed = store::ArchiveFile::compress(kRecords);
  static const std::string one_chunk = chunk();
  static const FuzzTarget targets[] = {
      {"times",
       times,
       {"2026-07-03T14:05:00.123456789+09:00", "2026/7/3 5:05 UTC", "20260703T050500Z", "14:05", "2h"}},
      {"durations", durations, {"500ms", "1d 2h30m", "0"}},
      {"events", events, {kEvent}},
      {"queries",
       queries,
       {R"([{"stream":"s-1","types":["a.*","[b"]},{"stream_prefix":"s-","tags":["c:1","d"]}])"}},
      {"records", records, {kRecords}},
      {"archive_files", archive_files, {kRecords, packed}},
      {"damaged_files", damaged_files, {one_chunk, packed}},
      {"damaged_exports", damaged_exports, {kRemnants}},
      {"keys_file",
       keys_file,
       {"\xEF\xBB\xBF# keys\r\nexport COKACDIR_KEY_ANU = \"0123456789abcdef\" # ours\r\nB='x\\y z$1'\n"}},
      {"settings", settings, {"[Pickup]\r\nbatch = '10' # ten\ncommand = sh -c 'cat >> \"a b\"'\n"}},
      {"marker_files",
       marker_files,
       {"task-544.1.done.clear2\n", "task-2729+5.done.failed\n{\"reason\":\"QC\"}",
        "t.terminal-result.json\n{\"task_id\":\"t\",\"terminal_state\":\"BLOCKED\",\"pickup_required\":false,"
        "\"ts\":\"2026-07-03 01:02\",\"collector_envelope\":{}}"}},
      {"notes",
       notes,
       {"donelog/1\n7\nAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n\n— donelog/1 AAAAAAAAAAAA\n",
        "\n\xEF\xBB\xBFtext\n\n— d AAAAAAAAAAAA"}},
      {"addresses", addresses, {"HTTPS://Log.example:7411/", "[::1]:0", "0.0.0.0:7411", "unix:///run/a b"}},
      {"import_framing",
       import_framing,
       {"{\"a\":1}\r\n{\"b\":[\n\n{\"c\":\"x\\\"\"}\n", "[\n  {\"a\": 1},\n  {\n    \"b\": 2\n  }\n]\n"}},
  };
  return targets;
}

}  // namespace donelog::testing
