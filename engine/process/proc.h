#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace donelog {

// The first 4 KiB of one of the kernel's files. Nothing if it is missing or hidden, as when its process has
// just ended. Throws kUnavailable on any other failure.
std::optional<std::string> read_proc(const std::string& path);

// The inode of our namespace of a kind, such as "pid". 0 if /proc does not show it.
std::uint64_t namespace_inode(const std::string& kind);

}  // namespace donelog
