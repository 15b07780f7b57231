#include "cli/client/help/completion.h"

#include <span>
#include <vector>

#include <fmt/core.h>

#include "cli/client/args/command_line.h"
#include "engine/base/text.h"

namespace donelog::cli {
namespace {

// What to offer for a value, as each script spells it.
struct Offer {
  std::string bash;  // A case of _donelog_offer.
  std::string zsh;   // An action of _arguments.
};

Offer offer_for(std::string_view placeholder, std::string_view choices) {
  std::string words(choices);
  for (const std::string_view word : split(placeholder, '|')) {
    if (word == lower_case(word)) words.append(" ").append(word);  // As in start|now|POS.
  }
  if (!trim(words).empty()) return {fmt::format("words {}", trim(words)), fmt::format("({})", trim(words))};
  if (placeholder == "DIR") return {"folders", "_files -/"};
  if (placeholder == "FILE" || placeholder == "PATH" || placeholder == "FROM") return {"files", "_files"};
  if (placeholder == "TASK") return {"tasks status", "{_donelog_tasks status}"};
  if (placeholder == "TASK[@POS]") return {"tasks inbox", "{_donelog_tasks inbox}"};
  if (placeholder == "COMMAND") return {"commands", "{_donelog_commands}"};
  return {"nothing", " "};
}

// Choices are for an argument's first word alone.
bool repeats(const Argument& argument) {
  return (argument.arity == Arity::kAny || argument.arity == Arity::kAtLeastOne) && argument.choices.empty();
}

// For both shells. An id has no backslash, so a quote is all that JSON escapes in it.
constexpr std::string_view kTaskIds = R"sh(
# Prints the id of each task that a command lists. A hung owner must not hang the shell.
_donelog_task_ids() {
  timeout 2 "$@" --json 2>/dev/null </dev/null | sed -nE 's/^\{"task":"(([^"\\]|\\")*)".*/\1/; T; s/\\"/"/g; p'
}
)sh";

constexpr std::string_view kBashFunctions = R"sh(
# Prints a word that was typed, less its quotes and with ~/ spelt out. Nothing in it is run.
_donelog_unquoted() {
  local word
  word=$(xargs printf %s <<<"$1" 2>/dev/null)
  printf %s "${word/#\~\//"$HOME"/}"
}

# Offers each line of stdin that starts with what is typed. Bash replaces only what follows a = or a colon.
_donelog_offer_lines() {
  local line quoted
  while IFS= read -r line; do
    printf -v quoted %q "$line"
    if [[ $opening_quote ]]; then
      [[ $line == "$replaced"* && $line != *[\"\'\$\`\!]* ]] && COMPREPLY+=("$line")
    elif [[ $quoted == "$typed"* ]]; then
      COMPREPLY+=("${quoted#"${typed%"$replaced"}"}")
    fi
  done
}

_donelog_offer() {
  case $1 in
    folders) compopt -o dirnames ;;
    files) compopt -o default ;;
    programs) _donelog_offer_lines < <(compgen -c -- "$typed") ;;
    commands) _donelog_offer_lines < <(printf '%s\n' "${commands[@]}") ;;
    words\ *) _donelog_offer_lines < <(tr ' ' '\n' <<<"${1#words }") ;;
    tasks\ *)
      _donelog_offer_lines < <(_donelog_task_ids "$(_donelog_unquoted "${words[0]}")" "${1#tasks }" \
        ${store:+"--store=$(_donelog_unquoted "$store")"})
      ;;
  esac
}

# Fills `words` as far as the cursor. Bash splits them at = and : too, which this undoes.
_donelog_read_words() {
  local piece line=" ${COMP_LINE:0:COMP_POINT}"
  for piece in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    if [[ $line == [[:space:]]* ]]; then words+=(''); fi
    line=${line#"${line%%[![:space:]]*}"}
    words[-1]+=${line:0:${#piece}}
    line=${line:${#piece}}
  done
}

_donelog() {
  local replaced=${2-} words=() commands=() arguments=() repeats='' trailing='' command='' flag='' store='' count=0 i
  local -A flags=()
  COMPREPLY=()
  _donelog_read_words
  _donelog_declare ''
  local typed=${words[-1]} opening_quote=''
  if [[ $typed == *[\"\']"$replaced" ]]; then opening_quote=yes; fi

  for ((i = 1; i < ${#words[@]} - 1; i++)); do
    if [[ $flag ]]; then
      if [[ $flag == --store ]]; then store=${words[i]}; fi
      flag=''
    elif [[ ${words[i]} == -- && $trailing ]]; then
      if ((i == ${#words[@]} - 2)) && [[ $typed != */* ]]; then _donelog_offer programs; else _donelog_offer files; fi
      return 0
    elif [[ ${words[i]} == --store=* ]]; then
      store=${words[i]#*=}
    elif [[ ${words[i]} == -* ]]; then
      if [[ ${flags[${words[i]}]-} ]]; then flag=${words[i]}; fi
    elif [[ $command ]]; then
      count=$((count + 1))
    else
      command=${words[i]}
      _donelog_declare "$command"
    fi
  done

  if [[ ! $flag && $typed == --*=* ]]; then flag=${typed%%=*} typed=${typed#*=}; fi
  if [[ $flag ]]; then
    _donelog_offer "${flags[$flag]-}"
  elif [[ $typed == -* ]]; then
    _donelog_offer "words ${!flags[*]}"
  elif [[ $command ]]; then
    _donelog_offer "${arguments[count]-$repeats}"
  else
    _donelog_offer commands
  fi
  return 0
}

complete -F _donelog donelog
)sh";

constexpr std::string_view kZshFunctions = R"sh(
_donelog_tasks() {
  local expl store=${${typed[(r)--store=*]#*=}:-$typed[$typed[(ie)--store]+1]}
  local -a ids=(${(f)"$(_donelog_task_ids ${typed[1]/#\~\//$HOME/} $1 ${store:+--store=${store/#\~\//$HOME/}})"})
  _wanted tasks expl task compadd -a ids
}

_donelog() {
  local curcontext=$curcontext state state_descr line trailing
  local -A opt_args
  local -a specs typed=(${(Q)words})
  _donelog_declare ''
  _arguments -C $specs '(-): :_donelog_commands' '(-)*:: :->command' && return
  [[ $state == command ]] || return

  curcontext=${curcontext%:*:*}:donelog-$words[1]:
  _donelog_declare $words[1]
  local -i dashes=${words[(ie)--]}
  if [[ -n $trailing ]] && ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
  else
    _arguments $specs
  fi
}

_donelog "$@"
)sh";

std::string bash_flags(std::span<const Flag> flags) {
  std::string text;
  for (const Flag& flag : flags) {
    const std::string offer = flag.value.empty() ? "" : offer_for(flag.value, flag.choices).bash;
    text += fmt::format("\n        [--{}]={}", flag.name, shell_word(offer));
    if (can_turn_off(flag)) text += fmt::format(" [--no-{}]=''", flag.name);
  }
  return text.empty() ? "" : "      flags+=(" + text + "\n      )\n";
}

std::string bash_case(const Command& command) {
  std::string text = fmt::format("    {})\n{}", command.name, bash_flags(command.flags));
  for (const Argument& argument : command.arguments) {
    const std::string offer = shell_word(offer_for(argument.name, argument.choices).bash);
    text += repeats(argument) ? "      repeats=" + offer + "\n" : "      arguments+=(" + offer + ")\n";
  }
  return text + (command.trailing.empty() ? "" : "      trailing=yes\n") + "      ;;\n";
}

// For a description in a spec of _arguments.
std::string zsh_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '\\' || c == '[' || c == ']' || c == ':') escaped += '\\';
    if (c != '`') escaped += c;
  }
  return escaped;
}

std::string zsh_case(std::string_view name, const Command& command, std::span<const Flag> flags) {
  std::vector<std::string> specs;
  for (const Flag& flag : flags) {
    const std::string help = zsh_escaped(flag.help);
    specs.push_back(flag.value.empty()
                        ? fmt::format("--{}[{}]", flag.name, help)
                        : fmt::format("{}--{}=[{}]:{}:{}", flag.repeatable ? "*" : "", flag.name, help,
                                      zsh_escaped(flag.value), offer_for(flag.value, flag.choices).zsh));
    if (can_turn_off(flag)) specs.push_back(fmt::format("--no-{0}[Turn off --{0}]", flag.name));
  }
  for (const Argument& argument : command.arguments) {
    specs.push_back(fmt::format("{}:{}:{}", repeats(argument) ? "*" : "", zsh_escaped(argument.name),
                                offer_for(argument.name, argument.choices).zsh));
  }
  std::string text = fmt::format("    {})\n      specs+=(\n", shell_word(name));
  for (const std::string& spec : specs) text += "        " + shell_word(spec) + "\n";
  return text + "      )\n" + (command.trailing.empty() ? "" : "      trailing=yes\n") + "      ;;\n";
}

}  // namespace

std::string bash_completion() {
  std::string names;
  std::string cases;
  for (const Command* command : all_commands()) {
    names += fmt::format(" {}", command->name);
    cases += bash_case(*command);
  }
  return fmt::format(
      "# Generated by `donelog help --bash`.\n# shellcheck shell=bash\n\n"
      "# Adds what a command takes. The empty name stands for all of them.\n"
      "_donelog_declare() {{\n  case $1 in\n    '')\n      commands=({})\n{}      ;;\n{}  esac\n}}\n{}{}",
      trim(names), bash_flags(global_flags()), cases, kTaskIds, kBashFunctions);
}

std::string zsh_completion() {
  std::string names;
  std::string cases = zsh_case("", Command{}, global_flags());
  for (const Command* command : all_commands()) {
    names += "    " + shell_word(fmt::format("{}:{}", command->name, command->summary)) + "\n";
    cases += zsh_case(command->name, *command, command->flags);
  }
  return fmt::format(
      "#compdef donelog\n# Generated by `donelog help --zsh`.\n\n"
      "_donelog_commands() {{\n  local -a names=(\n{}  )\n  _describe -t commands command names\n}}\n\n"
      "# Adds what a command takes. The empty name stands for all of them.\n"
      "_donelog_declare() {{\n  case $1 in\n{}  esac\n}}\n{}{}",
      names, cases, kTaskIds, kZshFunctions);
}

}  // namespace donelog::cli
