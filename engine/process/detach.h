#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "engine/base/file.h"

namespace donelog {

// Starts a program that is to outlive its starter. It has a session of its own, / as its directory, default
// signals, no descriptor but /dev/null and a pipe as its stderr, and no variable but those in `environment`.
// Returns the pipe's other end, once the program has called `leave_starter` or ended. Throws kUnavailable.
Fd start_detached(std::span<const std::string> command, std::span<const std::string> environment);

// Starts a program in the same surroundings, but with `input` as its stdin and no pipe. The caller must wait
// for the pid that this returns.
std::int32_t start_apart(std::span<const std::string> command, std::span<const std::string> environment,
                         const Fd& input);

// For that program, before it has threads: goes on in a process that its starter need not wait for.
void leave_starter();
// Closes the pipe. From here on its stderr is /dev/null.
void close_starter_pipe();

// The path of this program. Throws kUnavailable.
std::string own_program();

// The path of a program in the same folder as this one. Throws kUnavailable if it is not there.
std::string sibling_program(const std::string& name);

// For a forked process that stays behind: gives up its directory and its other descriptors, so that whoever
// reads its parent's output, or unmounts that directory, need not wait for it.
void let_go_of_all_but(std::span<const int> kept);

}  // namespace donelog
