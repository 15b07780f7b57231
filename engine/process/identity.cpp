#include "engine/process/identity.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <optional>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/process/proc.h"

namespace donelog {
namespace {

constexpr std::uint64_t kNoNamespace = 0;
constexpr std::uint64_t kEndedAlready = 0;
constexpr std::string_view kContainer = "container";
constexpr const char* kBootIdPath = "/proc/sys/kernel/random/boot_id";

// The parts of `ProcessId::boot`.
struct Boot {
  explicit Boot(std::string_view text) : id(text) {
    const auto parts = split(text, ':');
    is_containers = parts.size() == 3 && parts[0] == kContainer;
    if (!is_containers) return;
    id = parts[1];
    machine = parts[2];
  }

  bool is_containers = false;
  std::string_view id;       // Empty if there is none to read.
  std::string_view machine;  // The same at each start of a container. Empty if there is no such name.
};

// Only a container that boots a system of its own has a name that no other shares.
std::string container_name() {
  const std::string init = read_proc("/proc/1/comm").value_or("");
  const std::string machine_id(trim(read_proc("/etc/machine-id").value_or("")));
  utsname system{};
  if ((init != "systemd\n" && init != "init\n") || !from_hex(machine_id) || machine_id.empty() ||
      uname(&system) != 0)
    return {};
  // machine-id(5) asks that the id itself be kept private.
  return fmt::format("{}.{}", machine_id.substr(0, 8), to_hex(system.nodename));
}

// LXC and systemd-nspawn mount a file over the kernel's boot id.
std::string read_boot() {
  std::string id(trim(read_proc(kBootIdPath).value_or("")));
  struct statfs source{};
  if (!id.empty() && statfs(kBootIdPath, &source) == 0 && source.f_type == PROC_SUPER_MAGIC) return id;
  return fmt::format("{}:{}:{}", kContainer, id, container_name());
}

std::int64_t ticks_per_second() {
  return sysconf(_SC_CLK_TCK);
}

// By how many ticks our time namespace shifts each start time in /proc. Nothing if that is no whole number.
std::optional<std::int64_t> read_tick_offset() {
  constexpr std::string_view kClock = "boottime";
  const std::string offsets = read_proc("/proc/self/timens_offsets").value_or("");
  const std::size_t at = offsets.find(kClock);
  if (at == std::string::npos) return 0;
  char* rest = nullptr;
  const std::int64_t seconds = std::strtoll(offsets.c_str() + at + kClock.size(), &rest, 10);
  const std::int64_t nanoseconds = std::strtoll(rest, nullptr, 10);
  const std::int64_t tick = 1s / 1ns / ticks_per_second();
  if (nanoseconds % tick != 0) return std::nullopt;
  return seconds * ticks_per_second() + nanoseconds / tick;
}

// The boot and the namespaces of this process, which never change while it runs.
struct Place {
  std::string boot;
  std::uint64_t pid_namespace = kNoNamespace;
  std::int64_t tick_offset = 0;
};

const Place& here() {
  static const Place kHere = [] {
    // After `unshare --pid`, /proc may still number processes as the outer namespace does.
    std::array<char, 32> self{};
    const bool is_ours =
        readlink("/proc/self", self.data(), self.size() - 1) > 0 && self.data() == std::to_string(getpid());
    const auto offset = read_tick_offset();
    return Place{read_boot(), is_ours && offset ? namespace_inode("pid") : kNoNamespace, offset.value_or(0)};
  }();
  return kHere;
}

// Since the kernel booted, rounded up.
std::uint64_t ticks_now() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<std::uint64_t>((now.tv_sec + 1) * ticks_per_second() - here().tick_offset);
}

// Whether the machine or the container of the process has certainly been restarted. Two boot ids that differ
// prove that only if both are the kernel's, or both are one container's.
bool was_restarted(const ProcessId& process) {
  if (is_of_this_boot(process)) return false;
  const Boot theirs(process.boot);
  const Boot ours(here().boot);
  if (!theirs.is_containers && !ours.is_containers) return true;
  if (!theirs.machine.empty() && theirs.machine == ours.machine && !theirs.id.empty() && !ours.id.empty())
    return true;
  // No process starts in the future.
  return here().pid_namespace != kNoNamespace && process.started > ticks_now();
}

bool exists(std::int32_t pid) {
  return pid > 0 && (kill(pid, 0) == 0 || errno != ESRCH);
}

// When the process with that pid started, or kEndedAlready. Nothing if /proc does not show it.
std::optional<std::uint64_t> start_of(std::int32_t pid) {
  const auto stat =
      here().pid_namespace == kNoNamespace ? std::nullopt : read_proc(fmt::format("/proc/{}/stat", pid));
  if (!stat) return exists(pid) ? std::nullopt : std::optional(kEndedAlready);
  // The second field is the program's name in brackets, and may hold anything. proc(5) counts from 1.
  const auto fields = split(std::string_view(*stat).substr(stat->rfind(')') + 1), ' ');
  const auto field = [&](std::size_t number) { return number - 2 < fields.size() ? fields[number - 2] : ""; };
  // A process whose first thread has ended shows as a zombie, while the others work on.
  if (field(3) == "X" || (field(3) == "Z" && parse_number(field(20)) <= 1U)) return kEndedAlready;
  const auto ticks = parse_number(field(22));
  if (!ticks) return std::nullopt;
  // A start that lies before our time namespace's zero has wrapped round, and cannot be told exactly.
  const std::uint64_t started = *ticks - static_cast<std::uint64_t>(here().tick_offset);
  if (here().tick_offset < 0 && started > ticks_now()) return std::nullopt;
  return std::max(started, kEndedAlready + 1);
}

}  // namespace

ProcessId identify(std::int32_t pid) {
  const auto started = start_of(pid);
  return {here().boot, started ? here().pid_namespace : kNoNamespace, pid,
          started.value_or(kEndedAlready + 1)};
}

Liveness probe(const ProcessId& process) {
  if (was_restarted(process) || process.started == kEndedAlready) return Liveness::kGone;
  if (process.pid_namespace == kNoNamespace || process.pid_namespace != here().pid_namespace) {
    return Liveness::kUnknown;
  }
  // An inode is reused only once its namespace is empty, so even then a process that is not found is gone.
  const auto started = start_of(process.pid);
  if (!started) return Liveness::kUnknown;
  return *started == process.started ? Liveness::kAlive : Liveness::kGone;
}

bool is_of_this_boot(const ProcessId& process) {
  return process.boot == here().boot ||
         (!process.boot.empty() && Boot(process.boot).id == Boot(here().boot).id);
}

ProcessId with_kernel_boot(ProcessId process) {
  if (Boot(process.boot).is_containers && !Boot(here().boot).is_containers) process.boot = here().boot;
  return process;
}

Fd exit_descriptor(const ProcessId& process) {
  Fd descriptor(static_cast<int>(syscall(SYS_pidfd_open, process.pid, 0)));
  // Only now is it certain that the pid was still this process's.
  return descriptor && probe(process) == Liveness::kAlive ? std::move(descriptor) : Fd();
}

}  // namespace donelog
