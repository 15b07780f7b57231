#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/import/importer.h"
#include "cli/client/render/progress.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/log/event.h"
#include "projections/tasks/model/fact.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog::cli {
namespace {

Mapping mapping_of(const Invocation& call) {
  const auto name = [&](std::string_view flag) {
    return call.parsed(flag, [&](const std::string& text) {
      check_name(flag, text);
      return text;
    });
  };
  const auto field = [&](std::string_view flag) {
    return call.parsed(flag, [](const std::string& text) { return Pointer(text); });
  };
  Mapping mapping{.type = name("type"),
                  .type_from = field("type-from"),
                  .stream = name("stream"),
                  .stream_from = field("stream-from"),
                  .id_from = field("id-from"),
                  .time_from = field("time-from"),
                  .type_prefix = name("type-prefix").value_or(""),
                  .source = name("source")};
  if (!mapping.wraps() && (mapping.stream || mapping.stream_from || mapping.id_from || mapping.time_from)) {
    throw Error(Code::kInvalid, "--stream, --stream-from, --id-from and --time-from need a type",
                "Add --type or --type-from to import any JSON. CloudEvents need none of these.");
  }
  if (call.is_on("add-shared") && !mapping.has_content_ids()) {
    throw Error(Code::kInvalid, "--add-shared is for rows whose ids come from their content",
                "These rows have ids of their own, so a duplicate is the same event.");
  }
  // A flag that would make every row invalid is refused here, once.
  refuse_reserved(Event(Draft{.id = "1",
                              .source = mapping.source.value_or("any"),
                              .type = mapping.type ? mapping.type_prefix + *mapping.type : "any"}));
  return mapping;
}

Fd open_input(const std::string& name) {
  Fd input(name == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                       : open(absolute_path(name).c_str(), O_RDONLY | O_CLOEXEC));
  if (input) return input;
  throw system_error("cannot open " + in_quotes(name, 200), Code::kInvalid,
                     "Give the path of a file of JSON, or - for stdin.");
}

Error shared_rows_warning(const Invocation& call, std::uint64_t shared) {
  std::string command = call.program() + " import --add-shared";
  for (const char* flag :
       {"rows", "type", "type-from", "stream", "stream-from", "time-from", "type-prefix", "source"}) {
    if (const auto value = call.text(flag)) command += fmt::format(" --{}={}", flag, shell_word(*value));
  }
  const std::string& file = call.arguments()[0];
  command += ' ' + shell_word(file.starts_with('-') && file != "-" ? "./" + file : file);
  return {Code::kConflict,
          fmt::format("{} taken for another file's, and not added",
                      counted(shared, "row") + (shared == 1 ? " was" : " were")),
          fmt::format("If the same thing happened again, this adds just those{}: {}",
                      file == "-" ? ", given the same input" : "", command)};
}

Exit run(Invocation& call) {
  Output& out = call.out();
  Conversion conversion(mapping_of(call), call.store());
  const ImportOptions options{
      .rows = call.parsed("rows", [](const std::string& text) { return Pointer(text); }),
      .adds_shared = call.is_on("add-shared")};
  const Fd input = open_input(call.arguments()[0]);
  struct stat file{};
  fstat(input.get(), &file);

  ProgressBar progress(out, "Importing", "rows");
  std::set<std::string> hints;  // People need each only once.
  const ImportCounts counts = import_rows(
      input.get(), options, conversion, call.owner(IfMissing::kCreate),
      {.on_bad_row =
           [&](const Error& error) {
             progress.clear();
             const bool hinted = !out.json() && !hints.insert(error.hint()).second;
             out.error(hinted ? Error(error.code(), error.what()) : error);
           },
       .on_warning =
           [&](const Error& warning) {
             progress.clear();
             out.warn(warning);
           },
       .on_progress =
           [&](std::uint64_t rows, std::uint64_t bytes) {
             progress.update(rows, bytes,
                             S_ISREG(file.st_mode) ? static_cast<std::uint64_t>(file.st_size) : 0);
           }});
  progress.clear();

  if (counts.shared > 0) out.warn(shared_rows_warning(call, counts.shared));
  if (conversion.timeless() > 0) {
    out.warn(
        {Code::kInvalid, fmt::format("{} had no {}, and so no time", counted(conversion.timeless(), "row"),
                                     in_quotes(call.text("time-from").value_or("")))});
  }
  out.line(out.json() ? json::encode(counts)
                      : fmt::format("Added {}; {} already there; {} rejected.",
                                    counted(counts.added, "event"), counts.duplicates, counts.rejected));
  return counts.rejected > 0 ? Exit::kInvalid : Exit::kOk;
}

const Command kCommand{
    .name = "import",
    .group = Group::kLog,
    .summary = "Append a file of CloudEvents, exported records or any JSON",
    .description =
        "The file is JSON Lines, an array, or values one after another, pretty-printed or not, and plain, "
        "gzip or zstd. With `--type` or `--type-from`, each row becomes the data of an event. PTR is a "
        "field's name, or a JSON Pointer "
        "such as /run/id.\n\n"
        "Importing a file again adds only what is new, so that also finishes an import that was interrupted. "
        "A bad row is named by its line, the others go in, and the exit status is 2.",
    .arguments = {{"FILE", "The file to read, or - for stdin"}},
    .flags = {{.name = "rows",
               .value = "PTR",
               .help = "The array that holds the rows, if it is inside an object"},
              {.name = "type", .value = "TYPE", .help = "The type of each row that has no other"},
              {.name = "type-from", .value = "PTR", .help = "The field that holds a row's type"},
              {.name = "stream", .value = "STREAM", .help = "The stream of each row that has no other"},
              {.name = "stream-from", .value = "PTR", .help = "The field that holds a row's stream"},
              {.name = "id-from",
               .value = "PTR",
               .help = "The field that holds a row's id. Without it, the id comes from the content"},
              {.name = "time-from",
               .value = "PTR",
               .help = "The field that holds a row's time: a date, or a count since 1970"},
              {.name = "type-prefix", .value = "TEXT", .help = "Put this before every type"},
              {.name = "source",
               .value = "URI",
               .help = "The source of every event. Without it, a CloudEvent's own, or donelog:cli"},
              {.name = "add-shared", .help = "Also add the rows that were taken for another file's"}},
    .json =
        "`added`, `duplicates`, `rejected`, and `shared` for the duplicates that seem to be another file's "
        "rows.",
    .examples = {{"CloudEvents, or another store's export", "donelog import events.jsonl"},
                 {"A ledger with rows of many shapes",
                  "donelog import callback_4tuple_index.jsonl --type-from event --type ledger.row "
                  "--stream-from task_id --stream ledger"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
