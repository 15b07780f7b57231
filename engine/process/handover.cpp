#include "engine/process/handover.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>
#include <tuple>
#include <vector>

#include <fmt/core.h>

#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/base/time.h"

namespace donelog {
namespace {

// A container has a /dev/null of its own, and a sandbox may have its own copy of the program.
constexpr std::array kSharedFiles = {"/dev/null", "/proc/self/exe"};
constexpr Duration kAskersPause = 5ms;

// The asker's file holds the request and then the answer, each ended by a NUL.
std::string file_name(std::string_view secret) {
  return fmt::format("donelog-{}", secret);
}

// The asker chose `path`, and must not get us to write to any other file than its own.
Fd open_request(const std::string& path, std::string_view secret) {
  const Fd found(open(path.c_str(), O_PATH | O_CLOEXEC));
  const std::string ours = fmt::format("/proc/self/fd/{}", found.get());
  std::array<char, 128> target{};
  const bool is_request = found && readlink(ours.c_str(), target.data(), target.size() - 1) > 0 &&
                          target.data() == fmt::format("/memfd:{} (deleted)", file_name(secret));
  Fd file(is_request ? open(ours.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1);
  return file && fcntl(file.get(), F_GET_SEALS) >= 0 ? std::move(file) : Fd();
}

}  // namespace

std::optional<std::string> hand_over(std::string_view secret, std::string_view request,
                                     const std::function<bool()>& keeps_waiting) {
  const Fd file(memfd_create(file_name(secret).c_str(), MFD_CLOEXEC));
  if (!file || !write_all(file.get(), std::string(request) + '\0')) {
    throw system_error("cannot keep a request in memory");
  }
  std::vector<Fd> locked;
  for (const char* path : kSharedFiles) {
    // The length of the asker's lock encodes the number of the descriptor that holds the request.
    struct flock lock{.l_type = F_RDLCK, .l_start = lock_offset(secret), .l_len = file.get()};
    fcntl(locked.emplace_back(open(path, O_RDONLY | O_CLOEXEC)).get(), F_SETLK, &lock);
  }
  std::string answer;
  for (bool waits = true; waits; std::this_thread::sleep_for(kAskersPause)) {
    waits = keeps_waiting();  // Before the read, since the answerer may answer and end.
    std::array<char, 16 * 1024> block;
    answer.append(block.data(), read_some(file.get(), "the answer", block));
    if (answer.ends_with('\0')) return answer.substr(0, answer.size() - 1);
  }
  return std::nullopt;
}

void answer_handover(std::string_view secret, std::size_t limit,
                     const std::function<std::string(std::string_view)>& answer) {
  for (const char* path : kSharedFiles) {
    const Fd shared(open(path, O_RDONLY | O_CLOEXEC));
    struct flock lock{.l_type = F_WRLCK, .l_start = lock_offset(secret), .l_len = 1};
    if (fcntl(shared.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) continue;
    const Fd file = open_request(fmt::format("/proc/{}/fd/{}", lock.l_pid, lock.l_len), secret);
    if (!file) continue;
    std::string text = read_all(file.get(), "a request", limit);
    if (std::ranges::count(text, '\0') != 1 || !text.ends_with('\0')) continue;  // It has its answer.
    text.pop_back();
    std::ignore = write_all(file.get(), answer(text) + '\0');
  }
}

}  // namespace donelog
