#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/render/progress.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/proof_routes.h"
#include "cli/terminal/document.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/process/child.h"
#include "engine/process/detach.h"

namespace donelog::cli {
namespace {

// `open_checkpoint`, by a short run of donelogd that touches no store. It leaves the origin empty.
Checkpoint open_checkpoint_beside(const VerifyRequest& request) {
  const ChildResult result =
      run_child({.argv = {sibling_program("donelogd"), "--open-checkpoint"}, .input = json::encode(request)});
  const auto opened =
      result.succeeded() ? json::decode<OpenedCheckpoint>(json::View(result.out)) : OpenedCheckpoint{};
  const std::string root = from_hex(opened.root_hex).value_or("");
  Checkpoint checkpoint{.size = opened.size};
  if (root.size() == checkpoint.root.size()) {
    root.copy(checkpoint.root.data(), root.size());
    return checkpoint;
  }
  if (const auto error = http::parse_error_json(trim(result.err))) throw Error(*error);
  throw Error(Code::kUnavailable, "donelogd, which checks the signature, " + describe_end(result),
              "See whether it runs: donelogd --version");
}

// A file, or stdin for `-`.
Fd open_input(const std::string& name) {
  Fd file(name == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(absolute_path(name).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file)
    throw system_error("cannot read " + in_quotes(name, 200), Code::kInvalid, "Give a file, or - for stdin.");
  return file;
}

// What `checkpoint` printed, with or without --json.
std::string read_saved(const std::string& name, std::string_view member) {
  std::string text = read_all(open_input(name).get(), in_quotes(name, 200), kMaxNoteBytes);
  if (!trim(without_bom(text)).starts_with('{')) return text;
  return json::View(json::compact(text))[member].string();
}

std::string read_key(const std::string& value) {
  const bool is_spelt_out =
      value.find('+') != std::string::npos && access(absolute_path(value).c_str(), F_OK) != 0;
  return is_spelt_out ? value : read_saved(value, "key");
}

VerifyRequest request_of(const Invocation& call) {
  int from_stdin = 0;
  for (const char* flag : {"export", "checkpoint", "key"}) from_stdin += call.text(flag) == "-" ? 1 : 0;
  if (from_stdin > 1) throw Error(Code::kInvalid, "only one input can come from stdin");
  if (call.text("export") && !(call.text("checkpoint") && call.text("key"))) {
    throw Error(Code::kInvalid, "--export needs --checkpoint and --key",
                "They come from `donelog checkpoint` and `donelog checkpoint --key`.");
  }
  if (call.text("key") && !call.text("checkpoint")) throw Error(Code::kInvalid, "--key needs --checkpoint");
  return {call.parsed("checkpoint", [](const std::string& name) { return read_saved(name, "checkpoint"); }),
          call.parsed("key", read_key)};
}

VerifyReply verify_export(Invocation& call, const VerifyRequest& request) {
  const Fd file = *call.parsed("export", open_input);
  struct stat status{};
  const bool has_size = fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
  ExportCheck check(open_checkpoint_beside(request));
  ProgressBar bar(call.out(), "Checking records", "records");
  std::string block(256 * 1024, '\0');
  std::uint64_t bytes = 0;
  while (const std::size_t size = read_some(file.get(), "the export", block)) {
    check.add({block.data(), size});
    bar.update(check.size(), bytes += size, has_size ? static_cast<std::uint64_t>(status.st_size) : 0);
  }
  const Coverage coverage = check.finish();
  return {.size = check.size(), .stubs = check.stubs(), .checkpoint = coverage};
}

VerifyReply verify(Invocation& call) {
  const VerifyRequest request = request_of(call);
  if (call.text("export")) return verify_export(call, request);
  StageBars bars(call.out(), "records");
  return await_long_work(call.owner(IfMissing::kRefuse), kVerifyRoute, request, std::ref(bars));
}

void describe(Invocation& call, const VerifyReply& reply) {
  Output& out = call.out();
  out.line(fmt::format("{} the {} {}, with {}.", out.paint(Colour::kGreen, "Verified"),
                       call.text("export") ? "export of" : "store of", counted(reply.size, "record"),
                       reply.stubs == 0 ? "no stubs" : counted(reply.stubs, "stub") + " left by redaction"));
  if (const std::uint64_t missing = reply.archive_missing.value_or(0); missing > 0) {
    out.line(out.paint(Colour::kYellow,
                       fmt::format("The archive lacks {} of its {}, so only their remnants were checked.",
                                   missing, counted(reply.archived.value_or(0), "record"))));
  } else if (reply.archived) {
    out.line(fmt::format("The archive has all of its {}, as they were written.",
                         counted(*reply.archived, "record")));
  }
  if (!reply.checkpoint) {
    out.note(
        "This finds damage. To find a rewritten log, add --checkpoint with one that was kept elsewhere.");
    return;
  }
  const Coverage& covered = *reply.checkpoint;
  out.line(covered.uncovered == 0 ? "The checkpoint covers every record."
                                  : fmt::format("The checkpoint covers the first {}, and not the {} after.",
                                                covered.size, covered.uncovered));
  if (covered.redacted_since > 0) {
    out.line(out.paint(
        Colour::kYellow,
        fmt::format(
            "It does not vouch for the contents of {} redacted or archived since. A later checkpoint would.",
            counted(covered.redacted_since, "record"))));
  }
}

Exit run(Invocation& call) {
  VerifyReply reply;
  try {
    reply = verify(call);
  } catch (const Error& error) {
    if (call.out().json()) {
      call.out().line(line_of({{"ok", false}, {"error", name_of(error.code())}, {"message", error.what()}}));
    }
    throw;
  }
  call.out().json() ? call.out().line(json::encode(reply)) : describe(call, reply);
  return Exit::kOk;
}

const Command kCommand{
    .name = "verify",
    .group = Group::kCare,
    .summary = "Check the store, or an export, for damage and tampering",
    .description =
        "It checks every record, in the archive too, and that the tree, the indexes and the task state "
        "follow from them. Writers "
        "go on meanwhile. With a checkpoint it also checks the signature, and that the log starts with just "
        "the records that were signed.\n\n"
        "An export is what `log --json` prints. Checking one needs no store, and it may be longer than its "
        "checkpoint. A fault exits 4, and names the first bad position where that can be known.",
    .flags = {{.name = "checkpoint",
               .value = "FILE",
               .help = "A checkpoint that the log must extend, or - for stdin"},
              {.name = "key",
               .value = "KEY",
               .help = "The verifier key, or a file that holds it. Without it, the store's own"},
              {.name = "export",
               .value = "FILE",
               .help = "Check this export, or stdin for -, and not the store"}},
    .json =
        "`ok`, `size`, `stubs`, and for a `checkpoint` its `size`, the `uncovered` records after it, and the "
        "covered ones `redacted_since`. If any are `archived`, `archive_missing` says how many could not be "
        "checked. A failure has `ok`, `error` and `message`.",
    .examples =
        {{"Check the store for damage", "donelog verify"},
         {"Take a checkpoint and its key, to keep elsewhere",
          "donelog checkpoint > kept.checkpoint && donelog checkpoint --key > kept.key"},
         {"Later, check that nothing was rewritten",
          "donelog verify --checkpoint kept.checkpoint --key kept.key"},
         {"The same for an export, on any machine",
          "donelog log --json | donelog verify --export - --checkpoint kept.checkpoint --key kept.key"}},
    .storeless_flag = "export",
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
