#pragma once

// What /proc shows of other processes. A process that it hides is treated as one that has ended.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/time.h"

namespace donelog {

struct ProcessEntry {
  std::int32_t pid = 0;
  std::int32_t parent = 0;
  std::string name;  // As `ps` shows it: at most 15 bytes.
  Duration age{};
  bool is_stopped = false;
  std::uint64_t ignored_signals = 0;  // Bit 0 is signal 1. It covers signals 1 to 31.
  bool has_ended = false;             // It is a zombie.
  bool may_have_environment = false;  // It has one, or is in the middle of an exec.
};

std::optional<ProcessEntry> find_process(std::int32_t pid);

// The variables that it was started with, each ended by a NUL.
std::string environment_of(std::int32_t pid);

// One of those. Empty if it has none of that name.
std::string variable_of(std::int32_t pid, std::string_view name);

// Its program and arguments.
std::vector<std::string> arguments_of(std::int32_t pid);

// What its stdin is, such as /dev/pts/3 or pipe:[4242]. Empty if that is hidden.
std::string input_of(std::int32_t pid);

// The children of these processes, their children, and so on. Each comes after its parent.
std::vector<ProcessEntry> descendants_of(std::span<const std::int32_t> pids);

// The other processes that were started with the variable `name` set to a value that is `wanted`.
std::vector<ProcessEntry> processes_with(std::string_view name,
                                         const std::function<bool(std::string_view value)>& wanted);

// Gives the calling process another name and command line, as `ps` and `pkill` see them.
void rename_process(const char* name);

}  // namespace donelog
