#pragma once

// A command is one file in cli/client/commands, which declares it once and registers it:
//
//   Exit run(Invocation& call) { … }
//   const Command kCommand{.name = "stop", .summary = "…", .run = run};
//   const Registration registration(kCommand);
//
// Parsing, settings, help, the manual and the completions all follow from the declaration.

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "cli/terminal/exit.h"

namespace donelog::cli {

class Invocation;

// The sections of the help, in order.
enum class Group { kTasks, kLog, kCare };

enum class Arity { kOne, kOptional, kAny, kAtLeastOne };

// A command that an agent runs as a hook exits 0 and soon, whatever happens.
enum class Hook {
  kNone,
  kPrompt,  // Its stdout goes into the agent's prompt, so it warns there.
  kSilent,  // It prints nothing on stdout.
};

// A word that is not a flag. Only one of a command's arguments may have an arity other than kOne.
struct Argument {
  std::string_view name;  // TASK
  std::string_view help;
  Arity arity = Arity::kOne;
  std::string_view choices;  // What a shell offers for its first word, with spaces between.
};

struct Flag {
  std::string_view name;   // Without its dashes.
  std::string_view value;  // What help calls its value. Empty for a switch.
  std::string_view help;
  std::string_view fallback;  // The value when none is given. Help shows it.
  bool repeatable = false;
  bool setting = false;      // donelog.conf may set it. A switch that it may set also has --no-NAME.
  bool prose = false;        // Its value is free text, so even a word that looks like a flag is taken.
  std::string_view choices;  // What a shell offers for its value, with spaces between.
};

struct Example {
  std::string_view purpose;
  std::string_view line;
};

struct Command {
  std::string_view name;
  Group group = Group::kTasks;
  std::string_view summary;      // One line, with no full stop.
  std::string_view description;  // Paragraphs with "\n\n" between them. Help wraps them.
  std::initializer_list<Argument> arguments;
  std::initializer_list<Flag> flags;
  // What `-- CMD…` means, if the command takes one. In donelog.conf it is the key `command`.
  std::string_view trailing;
  std::string_view json;  // What --json prints.
  std::initializer_list<Example> examples;
  // A fault in donelog.conf earns a warning, and the command runs all the same.
  bool outlives_bad_settings = false;
  Hook hook = Hook::kNone;
  bool uses_store = true;           // If not, it has no settings either.
  std::string_view storeless_flag;  // A run that is given this flag uses no store.
  bool works_from_afar = false;     // With DONELOG_URL.
  Exit (*run)(Invocation&) = nullptr;
};

// Adds a command to the program. It only links a list, so start-up allocates nothing.
class Registration {
 public:
  explicit Registration(const Command& command) noexcept;
  Registration(const Registration&) = delete;

 private:
  friend std::vector<const Command*> all_commands();
  friend const Command* find_command(std::string_view name);

  const Command* command_;
  const Registration* next_;
};

// By group, then by name.
std::vector<const Command*> all_commands();
// Null if there is none.
const Command* find_command(std::string_view name);
// Throws kInvalid, suggesting the nearest name, if there is none.
const Command& command_named(std::string_view name);

// The flags that every command takes, before or after its name.
std::initializer_list<Flag> global_flags();
// A command's own flags, then the global ones.
std::vector<const Flag*> flags_of(const Command& command);
// One of those, or null.
const Flag* find_flag(const Command& command, std::string_view name);

// Such as `TASK…`.
std::string spelling(const Argument& argument);

// One line, such as `donelog emit TYPE STREAM [FLAGS]`.
std::string usage_of(const Command& command);

}  // namespace donelog::cli
