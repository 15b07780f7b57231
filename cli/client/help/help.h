#pragma once

// Everything that the program says about its commands, from their declarations.

#include <string>
#include <string_view>
#include <vector>

#include "cli/client/args/command.h"

namespace donelog::cli {

// An argument or a flag as it is typed, and what it is for.
struct Term {
  std::string name;
  std::string meaning;
};

std::vector<Term> global_terms();
// Its arguments, its own flags, and `-- CMD…`.
std::vector<Term> terms_of(const Command& command);
// The paragraphs on --json and on settings, where it has any.
std::vector<std::string> remarks_on(const Command& command);
std::string_view title_of(Group group);

// For a terminal: the list of commands, and all about one.
std::string overview();
std::string help_for(const Command& command);

// Every command, as a Markdown page.
std::string reference();

}  // namespace donelog::cli
