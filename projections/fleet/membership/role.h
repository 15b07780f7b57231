#pragma once

// A store's place in its fleet, as its users see it.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/base/time.h"

namespace donelog {

// Whether a store that knows of a fleet sends the wakes, or why not.
enum class Standing {
  kSender,
  kStandby,    // Another machine sends.
  kUnchosen,   // No sender has been chosen.
  kPending,    // A choice has been made, and has yet to take effect.
  kContested,  // Rival choices have been made. Nobody sends until one is forced.
  kOutside,    // It has not joined, or not since it was restored.
  kCopy,       // It was chosen to send, but is a copy of that store.
};

constexpr auto names_of(Standing /*unused*/) {
  return std::to_array<std::string_view>(
      {"sender", "standby", "unchosen", "pending", "contested", "outside", "copy"});
}

// The last time that a store heard another write under its id.
struct Twin {
  std::string machine;
  Time heard;
};
BOOST_DESCRIBE_STRUCT(Twin, (), (machine, heard))

// A store's part in the sending of its fleet's wakes.
struct Role {
  std::string fleet;
  std::string machine;  // This store's. Empty if it never joined.
  Standing standing{};
  std::optional<std::string> sender;  // The machine that sends, if one does.
  std::string text;                   // The standing in words: a printable clause with no stop.
  std::vector<std::string> awaited;   // The `awaits` of the oldest endings that are owed a wake.
  std::optional<Twin> twin;
};
BOOST_DESCRIBE_STRUCT(Role, (), (fleet, machine, standing, sender, text, awaited, twin))

struct Member {
  std::string machine;
  std::string store;  // Its id. The source of its events ends with this.
  Time joined;
  bool is_self = false;
  bool sends = false;
  bool claims = false;  // It has asked to send, or was asked to, and that is not settled.
};
BOOST_DESCRIBE_STRUCT(Member, (), (machine, store, joined, is_self, sends, claims))

struct FleetView {
  std::optional<Role> role;     // None if the store is in no fleet.
  std::vector<Member> members;  // By name.
};
BOOST_DESCRIBE_STRUCT(FleetView, (), (role, members))

}  // namespace donelog
