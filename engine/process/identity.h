#pragma once

#include <cstdint>
#include <string>

#include <boost/describe/class.hpp>

#include "engine/base/file.h"

namespace donelog {

// A process, told apart from any other that has had or will have its pid.
struct ProcessId {
  // The kernel's boot id. Where a container hides that behind one of its own, `container:ID:MACHINE`.
  std::string boot;
  std::uint64_t pid_namespace = 0;  // Its inode. 0 if /proc did not show the process.
  std::int32_t pid = 0;
  std::uint64_t started = 0;  // In clock ticks since the kernel booted. 0 if it had ended already.
  bool operator==(const ProcessId&) const = default;
};
BOOST_DESCRIBE_STRUCT(ProcessId, (), (boot, pid_namespace, pid, started))

enum class Liveness {
  kAlive,
  kGone,     // It has ended, even if it is a zombie, its pid has been reused or the machine has restarted.
  kUnknown,  // It is in another PID namespace or container, or /proc hides it.
};

// Any thread may call these. They throw kUnavailable if /proc cannot be read.

// The process that has `pid` in our namespace. If none has, the result is gone for whoever probes it.
ProcessId identify(std::int32_t pid);

Liveness probe(const ProcessId& process);
bool is_of_this_boot(const ProcessId& process);

// For a process that a live client has just named, which must therefore be of this boot. It replaces a
// container's boot id with the kernel's, so that a later reboot is noticed.
ProcessId with_kernel_boot(ProcessId process);

// A descriptor that becomes readable when the process ends. None if it is not alive, or the kernel gives
// none.
Fd exit_descriptor(const ProcessId& process);

}  // namespace donelog
