#include "cli/client/render/line_writer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "engine/http/socket.h"

namespace donelog::cli {
namespace {

constexpr Duration kPatience = 200ms;

// What stdout takes without blocking, once it has any room. An empty pipe takes all that it can hold.
std::size_t room() {
  int queued = 0;
  const bool is_empty = ioctl(STDOUT_FILENO, FIONREAD, &queued) == 0 && queued == 0;
  return static_cast<std::size_t>(std::max(is_empty ? fcntl(STDOUT_FILENO, F_GETPIPE_SZ) : 0, PIPE_BUF));
}

// It ends with a line if it can, so that a kill tears none.
std::string_view next_piece(std::string_view bytes) {
  const std::string_view most = bytes.substr(0, room());
  const std::size_t end = most.rfind('\n');
  return end == std::string_view::npos ? most : most.substr(0, end + 1);
}

}  // namespace

LineWriter::LineWriter(std::stop_source stop, std::function<bool()> is_abandoned)
    : stop_(std::move(stop)), is_abandoned_(std::move(is_abandoned)), bell_(eventfd(0, EFD_CLOEXEC)) {
  if (!bell_) throw system_error("cannot make an event descriptor");
  struct stat out{};
  is_file_ = fstat(STDOUT_FILENO, &out) == 0 && S_ISREG(out.st_mode);
  lookout_ = std::thread([this] {
    // With no events asked for, poll reports only that the reader has gone.
    std::array<pollfd, 2> sources{{{STDOUT_FILENO, 0}, {bell_.get(), POLLIN}}};
    while (poll(sources.data(), sources.size(), -1) < 0 && errno == EINTR) continue;
    if (sources[0].revents != 0) stop_.request_stop();
  });
}

LineWriter::~LineWriter() {
  eventfd_write(bell_.get(), 1);
  lookout_.join();
}

bool LineWriter::await_room() {
  while (!http::wait_for(STDOUT_FILENO, POLLOUT, kPatience)) {
    if (stop_.stop_requested() || is_abandoned_()) return false;
  }
  return true;
}

std::uint64_t LineWriter::write(std::string_view lines) {
  std::size_t done = 0;
  while (done < lines.size()) {
    if (stop_.stop_requested() && (done == 0 || lines[done - 1] == '\n')) break;
    if (!is_file_ && !await_room()) break;
    const std::string_view piece = is_file_ ? lines.substr(done) : next_piece(lines.substr(done));
    const ssize_t size = ::write(STDOUT_FILENO, piece.data(), piece.size());
    if (size >= 0) {
      done += static_cast<std::size_t>(size);
    } else if (errno != EINTR && errno != EAGAIN) {
      if (errno != EPIPE && errno != ECONNRESET) {
        failure_ = system_error("cannot write to stdout", Code::kUnavailable,
                                "The next run starts with the first line that was not written whole.");
      }
      break;
    }
  }
  if (done < lines.size()) stop_.request_stop();
  return static_cast<std::uint64_t>(std::ranges::count(lines.substr(0, done), '\n'));
}

void LineWriter::throw_if_failed() const {
  if (failure_) throw Error(*failure_);
}

}  // namespace donelog::cli
