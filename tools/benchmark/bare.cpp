// A stand-in for the least that a durable server can do: it writes each request over zeros, syncs once for
// all that are ready, and answers. It parses nothing, so it takes each read for one whole request.
//
//   bare SOCKET FILE BYTES

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <vector>

#include "engine/base/text.h"
#include "engine/http/socket.h"

namespace donelog::bench {
namespace {

Fd zeroed_file(const char* path, std::uint64_t bytes) {
  Fd file(open(path, O_WRONLY | O_CREAT, 0600));
  // By the page, or the kernel would use larger units, and sync a whole one each time.
  const std::string page(4096, '\0');
  bool is_written = true;
  for (std::uint64_t at = 0; at < bytes && is_written; at += page.size())
    is_written = write_all(file.get(), page);
  if (!is_written || fsync(file.get()) != 0 || lseek(file.get(), 0, SEEK_SET) != 0)
    throw system_error("cannot write");
  return file;
}

void serve(const Fd& listener, const Fd& file) {
  const Fd poller(epoll_create1(0));
  const auto watch = [&](int fd) {
    epoll_event wanted{.events = EPOLLIN, .data = {.fd = fd}};
    epoll_ctl(poller.get(), EPOLL_CTL_ADD, fd, &wanted);
  };
  watch(listener.get());
  std::size_t clients = 0;
  std::array<epoll_event, 256> ready{};
  std::array<char, 4096> block{};
  std::string requests;
  for (std::vector<int> askers;; askers.clear(), requests.clear()) {
    // Like the owner, it looks a few more times for clients who could share the sync.
    for (int looks = 0; askers.empty() || (askers.size() < clients && ++looks < 200);) {
      const int count = epoll_wait(poller.get(), ready.data(), ready.size(), askers.empty() ? -1 : 0);
      for (const epoll_event& event : std::span(ready).first(static_cast<std::size_t>(std::max(count, 0)))) {
        if (event.data.fd == listener.get()) {
          watch(accept(listener.get(), nullptr, nullptr));
          ++clients;
        } else if (const ssize_t size = recv(event.data.fd, block.data(), block.size(), 0); size > 0) {
          requests.append(block.data(), static_cast<std::size_t>(size));
          askers.push_back(event.data.fd);
        } else {
          close(event.data.fd);
          --clients;
        }
      }
    }
    if (!write_all(file.get(), requests) || fdatasync(file.get()) != 0) throw system_error("cannot write");
    for (const int asker : askers) {
      if (!write_all(asker, "HTTP/1.1 201 Created\r\ncontent-length: 0\r\n\r\n"))
        throw system_error("cannot send");
    }
  }
}

}  // namespace
}  // namespace donelog::bench

int main(int count, char** words) {
  try {
    if (count != 4) throw std::runtime_error("tools/bench runs this program");
    const donelog::Fd file = donelog::bench::zeroed_file(words[2], donelog::parse_number(words[3]).value());
    donelog::bench::serve(donelog::http::listen_at(words[1]), file);
  } catch (const std::exception& failure) {
    std::fputs(failure.what(), stderr);
  }
  return 1;
}
