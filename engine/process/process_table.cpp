#include "engine/process/process_table.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <ctime>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <thread>

#include <fmt/core.h>

#include "engine/base/file.h"
#include "engine/base/text.h"

namespace donelog {
namespace {

std::vector<std::int32_t> all_pids() {
  std::vector<std::int32_t> pids;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir("/proc"), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (const auto pid = parse_number(entry->d_name)) pids.push_back(static_cast<std::int32_t>(*pid));
  }
  return pids;
}

std::optional<std::string> read_of(std::int32_t pid, std::string_view name) {
  const Fd file(open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  for (std::array<char, 16 * 1024> block; file;) {
    const ssize_t size = read(file.get(), block.data(), block.size());
    if (size < 0) break;
    if (size == 0) return text;
    text.append(block.data(), static_cast<std::size_t>(size));
  }
  return std::nullopt;
}

}  // namespace

std::optional<ProcessEntry> find_process(std::int32_t pid) {
  const std::string stat = read_of(pid, "stat").value_or("");
  const std::size_t name_start = stat.find('(') + 1;
  const std::size_t name_end = stat.rfind(')');
  if (name_end == std::string::npos) return std::nullopt;
  // proc(5) counts the fields from 1, and the name is the second.
  const auto fields = split(std::string_view(stat).substr(name_end + 1), ' ');
  const auto field = [&](std::size_t n) { return n - 2 < fields.size() ? fields[n - 2] : ""; };
  const auto count = [&](std::size_t n) { return parse_number(field(n)).value_or(0); };
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  const Duration started = Duration(1s) * static_cast<std::int64_t>(count(22)) / sysconf(_SC_CLK_TCK);
  return ProcessEntry{
      .pid = pid,
      .parent = static_cast<std::int32_t>(count(4)),
      .name = stat.substr(name_start, name_end - name_start),
      .age = std::chrono::seconds(uptime.tv_sec) + Duration(uptime.tv_nsec / 1000) - started,
      .is_stopped = field(3) == "T",
      .ignored_signals = count(33),
      .has_ended = field(3) == "Z" && count(20) <= 1,
      // It has memory, and the end of its environment is past the start, or its code is not loaded yet.
      .may_have_environment = count(23) > 0 && (count(51) > count(50) || count(26) == 0)};
}

// An environment reads as empty while its process is in exec, which is just when a launcher returns.
std::string environment_of(std::int32_t pid) {
  constexpr int kTries = 200;
  for (int tries = 0; tries < kTries; ++tries, std::this_thread::sleep_for(5ms)) {
    const auto text = read_of(pid, "environ");
    if (!text || !text->empty()) return text.value_or("");
    const auto process = find_process(pid);
    if (!process || !process->may_have_environment) break;
  }
  return {};
}

std::string variable_of(std::int32_t pid, std::string_view name) {
  const std::string variables = environment_of(pid);
  for (const std::string_view variable : split(variables, '\0')) {
    if (variable.starts_with(name) && variable.substr(name.size()).starts_with('='))
      return std::string(variable.substr(name.size() + 1));
  }
  return {};
}

std::vector<std::string> arguments_of(std::int32_t pid) {
  const std::string line = read_of(pid, "cmdline").value_or("");
  const auto words = split(line, '\0');  // Each ends with a NUL, so the last piece is none.
  return {words.begin(), words.end() - 1};
}

std::string input_of(std::int32_t pid) {
  std::error_code hidden;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/0", pid), hidden);
}

std::vector<ProcessEntry> descendants_of(std::span<const std::int32_t> pids) {
  std::multimap<std::int32_t, ProcessEntry> by_parent;
  for (const std::int32_t pid : all_pids()) {
    if (auto process = find_process(pid)) by_parent.emplace(process->parent, std::move(*process));
  }
  std::vector<ProcessEntry> found;
  for (std::vector<std::int32_t> parents(pids.begin(), pids.end()); !parents.empty();) {
    auto child = by_parent.extract(parents.back());
    if (!child) {
      parents.pop_back();
      continue;
    }
    parents.push_back(child.mapped().pid);
    found.push_back(std::move(child.mapped()));
  }
  return found;
}

std::vector<ProcessEntry> processes_with(std::string_view name,
                                         const std::function<bool(std::string_view value)>& wanted) {
  const std::string start = fmt::format("{}=", name);
  const auto is_wanted = [&](std::string_view variable) {
    return variable.starts_with(start) && wanted(variable.substr(start.size()));
  };
  std::vector<ProcessEntry> found;
  // A process may fork and end between the listing and the look at it. Its child is then in the next listing.
  constexpr int kMostListings = 100;
  std::set<std::int32_t> seen{getpid()};
  std::size_t seen_before = 0;
  for (int i = 0; i < kMostListings && seen.size() > seen_before; ++i) {
    seen_before = seen.size();
    for (const std::int32_t pid : all_pids()) {
      if (!seen.insert(pid).second) continue;
      if (std::ranges::none_of(split(environment_of(pid), '\0'), is_wanted)) continue;
      if (auto process = find_process(pid)) found.push_back(std::move(*process));
    }
  }
  return found;
}

void rename_process(const char* name) {
  prctl(PR_SET_NAME, name);
  // The command line is the memory that starts at argv[0].
  const std::size_t size = read_of(getpid(), "cmdline").value_or("").size();
  if (size == 0) return;
  std::fill_n(program_invocation_name, size, '\0');
  std::string_view(name).copy(program_invocation_name, size - 1);
}

}  // namespace donelog
