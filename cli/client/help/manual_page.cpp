#include "cli/client/help/manual_page.h"

#include <optional>

#include <fmt/core.h>

#include "cli/client/help/help.h"
#include "cli/protocol/version.h"
#include "engine/base/text.h"

namespace donelog::cli {
namespace {

// No hyphenation and no stretching, so that a flag can be searched for and copied.
constexpr std::string_view kOpening = R"(.nr HY 0
.nh
.ad l
.SH NAME
donelog \- record how tasks end, and wake their collector once
.SH SYNOPSIS
.B donelog
.I COMMAND
.RI [ ARGUMENTS ]
.RI [ FLAGS ]
.SH DESCRIPTION
donelog keeps an append-only event log in one folder, the store.
An executor ends a task with \fBfinish\fR.
The ending owes the collector a wake, which \fBpickup\fR sends, and stays in the \fBinbox\fR until \fBack\fR.
.PP
\fBdonelogd\fR owns the store.
\fBdonelog\fR starts it when needed, from its own folder, and it is safe to kill at any moment.
To keep it in the foreground, run \fBdonelogd \-\-store\fR \fIDIR\fR.
.PP
\fBdonelog\-finish\-task\fR \fITASK STATE\fR [\fIREASON\fR] [\fIFLAGS\fR] is \fBfinish\fR for scripts:
if a flag or the data is refused, it still records the ending.
Source it in bash for the function \fBdonelog_finish\fR, which does the same and always returns 0.
.PP
\fBdonelog\-ui\fR and \fBdonelog\-relay\fR are what \fBdonelog ui\fR and \fBdonelog relay\fR run,
from that folder too. They are not for use by hand.
.SH OPTIONS
Every command takes these, before or after its name.
)";

constexpr std::string_view kClosing = R"(.SH EXIT STATUS
.TP
.B 0
Success, a duplicate included.
.TP
.B 1
A negative answer: not found, timed out, or work left undone.
.TP
.B 2
Bad usage or input.
.TP
.B 3
The request contradicts the log.
.TP
.B 4
The store is damaged.
.TP
.B 5
It could not be recorded or reached.
.SH ENVIRONMENT
.TP
.B DONELOG_STORE
The store, as an absolute path.
.TP
.BR DONELOG_TASK ", " DONELOG_ATTEMPT
The task and the attempt that this process works on. \fBrun\fR sets them.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.IB STORE /donelog.conf
Standing values for flags: an INI file with a section for each command.
.TP
.IB STORE /pickup.enabled
Wakes are sent only while its first line is \fBenabled\fR.
.SH SEE ALSO
The guides, which start at \fIshare/doc/donelog/README.md\fR under the prefix that holds this page.
)";

// One line of roff that prints `text` as it is. Roff would make typographic marks of a shell's punctuation.
std::string literal(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> kEscapes[] = {
      {"\\", "\\e"},  {"-", "\\-"},   {"'", "\\(aq"}, {"\"", "\\(dq"},
      {"`", "\\(ga"}, {"~", "\\(ti"}, {"^", "\\(ha"}, {"…", "..."},
  };
  std::string line = "\\&";
  while (!text.empty()) {
    std::pair step(text.substr(0, 1), text.substr(0, 1));
    for (const auto& escape : kEscapes) {
      if (text.starts_with(escape.first)) step = escape;
    }
    line += step.second;
    text.remove_prefix(step.first.size());
  }
  return line;
}

// What stands between backticks is bold.
std::string prose(std::string_view text) {
  std::string line;
  bool is_code = false;
  for (const std::string_view piece : split(text, '`')) {
    line += is_code ? "\\fB" + literal(piece) + "\\fR" : literal(piece);
    is_code = !is_code;
  }
  return line + "\n";
}

std::string list_of(const std::vector<Term>& terms) {
  std::string text;
  for (const Term& term : terms) text += ".TP\n.B " + literal(term.name) + "\n" + prose(term.meaning);
  return text;
}

std::string section_for(const Command& command) {
  std::string text = fmt::format(".SS {}\n{}.\n", literal(usage_of(command)), literal(command.summary));
  for (const std::string_view paragraph : split(command.description, '\n')) {
    text += paragraph.empty() ? ".PP\n" : prose(paragraph);
  }
  text += list_of(terms_of(command));
  for (const std::string& remark : remarks_on(command)) text += ".PP\n" + prose(remark);
  text += ".PP\n.RS\n.EX\n";
  for (const Example& example : command.examples) {
    text += fmt::format("# {}\n{}\n", literal(example.purpose), literal(example.line));
  }
  return text + ".EE\n.RE\n";
}

}  // namespace

std::string manual_page() {
  std::string page = fmt::format(".TH DONELOG 1 \"\" \"donelog {}\" \"User Commands\"\n{}{}",
                                 program_version(), kOpening, list_of(global_terms()));
  std::optional<Group> group;
  for (const Command* command : all_commands()) {
    if (group != command->group) page += fmt::format(".SH COMMANDS: {}\n", title_of(command->group));
    group = command->group;
    page += section_for(*command);
  }
  return page.append(kClosing);
}

}  // namespace donelog::cli
