#include "cli/protocol/confinement.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/process/proc.h"
#include "projections/secrets/keys.h"

namespace donelog {
namespace {

using Degree = std::uint64_t;

constexpr std::uint64_t kMiB = 1024 * 1024;
// The kernel gives its first namespaces fixed inodes.
constexpr std::uint64_t kFirstUserNamespace = 0xEFFFFFFD;
constexpr std::uint64_t kFirstPidNamespace = 0xEFFFFFFC;
constexpr std::uint64_t kFirstTimeNamespace = 0xEFFFFFFA;

// Any amount past `enough` serves an owner equally well.
Degree shortfall(std::uint64_t amount, std::uint64_t enough) {
  return enough - std::min(amount, enough);
}

// A started owner raises its soft limits, so only the hard ones confine it.
std::uint64_t hard_limit(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_max;
}

template <int kResource, std::uint64_t kEnough = RLIM_INFINITY>
Degree rlimit_degree() {
  return shortfall(hard_limit(kResource), kEnough);
}

Degree namespace_degree(const char* kind, std::uint64_t first) {
  const std::uint64_t inode = namespace_inode(kind);
  return inode == first ? 0 : inode;
}

// A mount's id is unique across namespaces. That of init's namespace is hidden from users, but its mounts
// are not.
Degree own_mounts() {
  const auto first_mount = [](const std::string& process) {
    const std::string mounts = read_proc("/proc/" + process + "/mountinfo").value_or("");
    return mounts.substr(0, mounts.find(' '));
  };
  return first_mount("self") == first_mount("1") ? 0 : 1;
}

// The number at the start of `text`.
std::optional<std::uint64_t> leading_number(std::string_view text) {
  text = trim(text);
  return parse_number(text.substr(0, text.find_first_of(" \n")));
}

Degree status_field(std::string_view name) {
  const std::string status = read_proc("/proc/self/status").value_or("");
  const std::size_t at = status.find(name);
  return at == std::string::npos ? 0 : leading_number(status.substr(at + name.size())).value_or(0);
}

// The least limit of our cgroup and those above it. Version 1 has a tree for each controller.
std::uint64_t cgroup_limit(std::string_view controller, std::string_view v1_file, std::string_view v2_file) {
  std::uint64_t least = UINT64_MAX;
  const std::string groups = read_proc("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    const bool is_v2 = fields[1].empty();
    if (!is_v2 && std::ranges::count(split(fields[1], ','), controller) == 0) continue;
    for (std::string_view group = fields[2];; group = group.substr(0, group.rfind('/'))) {
      const auto text =
          read_proc(fmt::format("/sys/fs/cgroup/{}{}/{}", fields[1], group, is_v2 ? v2_file : v1_file));
      least = std::min(least, leading_number(text.value_or("")).value_or(UINT64_MAX));
      if (group.size() <= 1 || !group.starts_with('/')) break;
    }
  }
  return least;
}

Degree low_priority() {
  if (sched_getscheduler(0) == SCHED_IDLE) return PRIO_MAX;
  return static_cast<Degree>(std::max(getpriority(PRIO_PROCESS, 0), 0));
}

Degree idle_io() {
  constexpr int kOfProcess = 1;
  constexpr int kClassShift = 13;
  constexpr int kIdleClass = 3;
  return syscall(SYS_ioprio_get, kOfProcess, 0) >> kClassShift == kIdleClass ? 1 : 0;
}

Degree one_cpu() {
  cpu_set_t cpus;
  const bool has_one = sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == 1;
  return has_one && sysconf(_SC_NPROCESSORS_CONF) > 1 ? 1 : 0;
}

// What a restriction does to the owner's service.
enum class Harm {
  kFailsRequests,
  kHidesProcesses,  // Its degree is a PID namespace's inode, which has no order.
  kMayHideFiles,
  kSlows,
};

struct Restriction {
  std::string_view name;
  Harm harm;
  Degree (*measure)();  // None for the key, which depends on the store.
};

using enum Harm;

// The gravest comes first. The owner uses no network, so a network namespace does not confine it.
constexpr auto kRestrictions = std::to_array<Restriction>({
    {"file_size", kFailsRequests, rlimit_degree<RLIMIT_FSIZE>},
    {"address_space", kFailsRequests, rlimit_degree<RLIMIT_AS>},
    {"data_size", kFailsRequests, rlimit_degree<RLIMIT_DATA>},
    {"cpu_time", kFailsRequests, rlimit_degree<RLIMIT_CPU>},
    {"open_files", kFailsRequests, rlimit_degree<RLIMIT_NOFILE, 8192>},
    {"processes", kFailsRequests, rlimit_degree<RLIMIT_NPROC, 8192>},
    {"stack_size", kFailsRequests, rlimit_degree<RLIMIT_STACK, 8 * kMiB>},
    {"cgroup_memory", kFailsRequests,
     [] { return shortfall(cgroup_limit("memory", "memory.limit_in_bytes", "memory.max"), 2048 * kMiB); }},
    {"cgroup_tasks", kFailsRequests,
     [] { return shortfall(cgroup_limit("pids", "pids.max", "pids.max"), 2048); }},
    {"pid_namespace", kHidesProcesses, [] { return namespace_degree("pid", kFirstPidNamespace); }},
    {kHiddenKey, kMayHideFiles, nullptr},
    {"mounts", kMayHideFiles, own_mounts},
    {"user_namespace", kMayHideFiles,
     [] { return std::min<Degree>(namespace_degree("user", kFirstUserNamespace), 1); }},
    {"time_namespace", kMayHideFiles,
     [] { return std::min<Degree>(namespace_degree("time", kFirstTimeNamespace), 1); }},
    {"seccomp", kMayHideFiles, [] { return status_field("\nSeccomp_filters:"); }},
    // Landlock cannot be seen, but a user must set this to use it.
    {"no_new_privs", kMayHideFiles, [] { return status_field("\nNoNewPrivs:"); }},
    // In microseconds, of a period that is nearly always 100,000.
    {"cgroup_cpu", kSlows,
     [] { return shortfall(cgroup_limit("cpu", "cpu.cfs_quota_us", "cpu.max"), 200'000); }},
    {"nice", kSlows, low_priority},
    {"idle_io", kSlows, idle_io},
    {"one_cpu", kSlows, one_cpu},
});

Degree degree_here(const Restriction& restriction, const std::string& directory) {
  if (restriction.measure != nullptr) return restriction.measure();
  return is_key_hidden(directory) ? 1 : 0;
}

}  // namespace

Confinement measure_confinement(const std::string& directory) {
  Confinement confinement;
  for (const Restriction& restriction : kRestrictions) {
    if (const Degree degree = degree_here(restriction, directory))
      confinement.emplace(restriction.name, degree);
  }
  return confinement;
}

bool is_key_hidden(const std::string& directory) {
  const Keys keys = read_keys(directory);
  return !keys.file.empty() && access(keys.file.c_str(), R_OK) != 0;
}

bool can_write_store(const std::string& directory) {
  return access(directory.c_str(), W_OK) == 0 && hard_limit(RLIMIT_FSIZE) >= 1024;
}

std::string format_confinement(const Confinement& confinement) {
  std::string text;
  for (const auto& [name, degree] : confinement) text += fmt::format("{} {}\n", name, degree);
  return text;
}

Confinement parse_confinement(std::string_view text) {
  Confinement confinement;
  for (const std::string_view line : split(text, '\n')) {
    const auto words = split(trim(line), ' ');
    if (const auto degree = words.size() == 2 ? parse_number(words[1]) : std::nullopt)
      confinement.emplace(words[0], *degree);
  }
  return confinement;
}

Replacement replacement_of(const Confinement& owner, bool sees_owner, const std::string& directory) {
  const auto owners = [&](const Restriction& restriction) {
    const auto found = owner.find(restriction.name);
    return found == owner.end() ? 0 : found->second;
  };
  // Less means that the caller is freer. Of two PID namespaces, the outer one sees the inner one's processes.
  const auto compare = [&](const Restriction& restriction) -> std::partial_ordering {
    const auto order = degree_here(restriction, directory) <=> owners(restriction);
    if (restriction.harm != kHidesProcesses || std::is_eq(order)) return order;
    return sees_owner ? std::partial_ordering::less : std::partial_ordering::unordered;
  };
  // Where all callers share the owner's container, this is all that they measure.
  const auto is_freer = [&](const Restriction& each) {
    return owners(each) > 0 && std::is_lt(compare(each));
  };
  if (std::ranges::none_of(kRestrictions, is_freer)) return Replacement::kNever;

  bool leads = false;
  for (const Restriction& restriction : kRestrictions) {
    if (leads && restriction.harm == kSlows) break;
    const std::partial_ordering order = compare(restriction);
    if (std::is_eq(order)) continue;
    if (!std::is_lt(order)) return leads ? Replacement::kAfterFailure : Replacement::kNever;
    leads = true;
    // A death that goes unseen makes no request fail, so this cannot wait for one.
    if (restriction.harm == kHidesProcesses) break;
  }
  return leads ? Replacement::kAtOnce : Replacement::kNever;
}

}  // namespace donelog
