#include "cli/client/help/help.h"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/core.h>

#include "cli/client/args/settings.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kTerminalColumns = 80;
constexpr std::size_t kPageColumns = 110;
constexpr auto kGroupTitles = std::to_array<std::string_view>({"Tasks", "The log", "The program"});

// Lines of at most `columns`, where the words allow. Each but the first starts with `indent` spaces.
std::string wrapped(std::string_view text, std::size_t columns, std::size_t indent = 0) {
  std::string lines;
  for (const std::string_view paragraph : split(text, '\n')) {
    std::size_t column = indent;
    for (const std::string_view word : split(paragraph, ' ')) {
      if (column > indent) {
        const bool fits = column + 1 + display_width(word) <= columns;
        lines += fits ? " " : "\n" + std::string(indent, ' ');
        column = fits ? column + 1 : indent;
      }
      lines += word;
      column += display_width(word);
    }
    lines += '\n';
  }
  return lines;
}

Term term_for(const Flag& flag) {
  Term term{fmt::format("--{}{}{}", flag.name, flag.value.empty() ? "" : " ", flag.value),
            std::string(flag.help)};
  if (flag.repeatable) term.meaning += " (may be repeated)";
  if (!flag.fallback.empty()) term.meaning += fmt::format(" (default: {})", flag.fallback);
  return term;
}

std::string as_list(const std::vector<Term>& terms, std::size_t width = 0) {
  for (const Term& term : terms) width = std::max(width, display_width(term.name));
  std::string list;
  for (const Term& term : terms) {
    list += "  " + term.name + std::string(width - display_width(term.name) + 2, ' ');
    list += wrapped(term.meaning, kTerminalColumns, width + 4);
  }
  return list;
}

std::string as_table(const std::vector<Term>& terms) {
  const auto cell = [](std::string_view text) {
    std::string escaped;
    for (const char c : text) escaped.append(c == '|' ? "\\" : "").append(1, c);
    return escaped;
  };
  std::string table = "| | |\n| --- | --- |\n";
  for (const Term& term : terms) table += fmt::format("| `{}` | {} |\n", cell(term.name), cell(term.meaning));
  return table;
}

std::string examples_of(const Command& command, std::string_view indent) {
  std::string text;
  for (const Example& example : command.examples) {
    text += fmt::format("{0}# {1}\n{0}{2}\n", indent, example.purpose, example.line);
  }
  return text;
}

std::string wrapped_remarks(const Command& command, std::size_t columns) {
  std::string text;
  for (const std::string& remark : remarks_on(command)) text += "\n" + wrapped(remark, columns);
  return text;
}

std::string section_for(const Command& command) {
  std::string text =
      fmt::format("\n## {}\n\n```\n{}\n```\n\n{}", command.name, usage_of(command),
                  wrapped(fmt::format("{}. {}", command.summary, command.description), kPageColumns));
  if (const std::vector<Term> terms = terms_of(command); !terms.empty()) text += "\n" + as_table(terms);
  return text + wrapped_remarks(command, kPageColumns) + "\n```sh\n" + examples_of(command, "") + "```\n";
}

}  // namespace

std::vector<Term> global_terms() {
  std::vector<Term> terms;
  for (const Flag& flag : global_flags()) terms.push_back(term_for(flag));
  return terms;
}

std::vector<Term> terms_of(const Command& command) {
  std::vector<Term> terms;
  for (const Argument& argument : command.arguments)
    terms.push_back({spelling(argument), std::string(argument.help)});
  for (const Flag& flag : command.flags) terms.push_back(term_for(flag));
  if (!command.trailing.empty()) terms.push_back({"-- CMD…", std::string(command.trailing)});
  return terms;
}

std::vector<std::string> remarks_on(const Command& command) {
  std::vector<std::string> remarks;
  if (!command.json.empty()) remarks.push_back(fmt::format("With `--json`: {}", command.json));
  // Every section takes `json`, which alone is not worth a paragraph.
  if (const std::vector<std::string> keys = setting_keys(command); keys.size() > 1) {
    remarks.push_back(fmt::format("Under `[{}]` in donelog.conf: {}.", command.name, join(keys, ", ")));
  }
  return remarks;
}

std::string_view title_of(Group group) {
  return kGroupTitles.at(static_cast<std::size_t>(group));
}

std::string overview() {
  std::array<std::vector<Term>, kGroupTitles.size()> groups;
  std::size_t width = 0;
  for (const Command* command : all_commands()) {
    groups.at(static_cast<std::size_t>(command->group))
        .push_back({std::string(command->name), std::string(command->summary)});
    width = std::max(width, command->name.size());
  }
  std::string text =
      "donelog records how tasks end in an append-only event log, and wakes their\ncollector once.\n\n"
      "Usage: donelog COMMAND [ARGUMENTS] [FLAGS]\n";
  for (std::size_t i = 0; i < groups.size(); ++i) {
    text += fmt::format("\n{}:\n{}", kGroupTitles[i], as_list(groups[i], width));
  }
  return text + "\nEvery command takes:\n" + as_list(global_terms()) +
         "\nStart with `donelog finish task-1 done`, then `donelog inbox`.\n"
         "`donelog help COMMAND` explains a command, with examples.\n";
}

std::string help_for(const Command& command) {
  std::string text = fmt::format("{}.\n\nUsage: {}\n\n{}", command.summary, usage_of(command),
                                 wrapped(command.description, kTerminalColumns));
  if (const std::vector<Term> terms = terms_of(command); !terms.empty()) text += "\n" + as_list(terms);
  text += "\nEvery command takes:\n" + as_list(global_terms());
  return text + wrapped_remarks(command, kTerminalColumns) + "\nExamples:\n" + examples_of(command, "  ");
}

std::string reference() {
  std::string text =
      "# Commands\n\n<!-- Generated: build/bin/donelog help --markdown > docs/reference/commands.md -->\n\n"
      "| Command | Does |\n| --- | --- |\n";
  for (const Command* command : all_commands()) {
    text += fmt::format("| [`{0}`](#{0}) | {1} |\n", command->name, command->summary);
  }
  text +=
      "\nEvery command takes these flags, before or after its name. [Settings](settings.md) describes the "
      "store,\n`donelog.conf`, times, durations, limits and exit codes.\n\n" +
      as_table(global_terms());
  for (const Command* command : all_commands()) text += section_for(*command);
  return text;
}

}  // namespace donelog::cli
