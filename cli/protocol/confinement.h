#pragma once

// An owner inherits the limits, namespaces and filters of the command that started it. It says what they are
// in a file beside its socket, so that a freer caller can put its own owner in its place.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace donelog {

// The degree of each restriction, by name. A higher degree is tighter, and one of 0 is left out.
using Confinement = std::map<std::string, std::uint64_t, std::less<>>;

// A free owner has no such file. An empty one says that the owner cannot write to the store.
inline constexpr const char* kConfinementName = "/donelog.confinement";
// Gives an owner its starter's confinement, which it reports as its own. If it measured itself, whatever
// confines only donelogd would make each caller replace the owner that it had just started.
inline constexpr const char* kConfinementVariable = "DONELOG_CONFINEMENT";
// The one restriction that comes and goes under a running owner.
inline constexpr std::string_view kHiddenKey = "hidden_key";

// That of this process, for the store in `directory`.
Confinement measure_confinement(const std::string& directory);
bool is_key_hidden(const std::string& directory);
// Whether this process may write to the store, and its files may hold more than a few bytes.
bool can_write_store(const std::string& directory);

// A line for each restriction, and back. A line that makes no sense is passed over.
std::string format_confinement(const Confinement& confinement);
Confinement parse_confinement(std::string_view text);

// When a caller replaces an owner. Unless it is kNever, the caller comes first in an order that has no
// cycles, so callers never replace each other's owners in turn.
enum class Replacement {
  kNever,
  kAfterFailure,  // The caller is freer in the gravest way in which the two differ, but tighter in another.
  kAtOnce,
};

// For this process as the caller. `sees_owner` says that the owner has a pid in our PID namespace.
Replacement replacement_of(const Confinement& owner, bool sees_owner, const std::string& directory);

}  // namespace donelog
