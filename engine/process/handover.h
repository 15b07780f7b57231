#pragma once

// A request and its answer, between a process in a sandbox and one outside that shares a secret with it. It
// needs no socket, no inherited descriptor and no writable folder.
//
// The asker keeps its request in a file in memory, and locks one byte of two files that a sandbox shares with
// its host: /dev/null and this program. The kernel tells the answerer who holds the lock, and the answerer
// opens the request through /proc. So it must be the same user, or root, and see the asker's pid.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace donelog {

// The byte of a file that stands for `secret`, which is 32 hex digits. Anyone can see it, so it is made of
// half of them.
inline std::int64_t lock_offset(std::string_view secret) {
  constexpr std::size_t kDigits = 15;
  return std::stoll(std::string(secret.substr(0, kDigits)), nullptr, 16);
}

// Returns the answer, or nothing once `keeps_waiting` says no. Neither text may be empty or hold a NUL.
// Throws kUnavailable.
std::optional<std::string> hand_over(std::string_view secret, std::string_view request,
                                     const std::function<bool()>& keeps_waiting);

// Answers a request that waits, if there is one and it has at most `limit` bytes.
void answer_handover(std::string_view secret, std::size_t limit,
                     const std::function<std::string(std::string_view)>& answer);

}  // namespace donelog
