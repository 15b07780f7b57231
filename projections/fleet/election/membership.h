#pragma once

// The contract between a relay and the `sender` command on one side, and a store's place in a fleet on the
// other. docs/sender.md gives the rules.
//
// What a relay owes in return:
// - It carries each `task.*` and `fleet.*` event of the store's own source to every other store, in order.
// - It calls `join` once it has reached the stream, before it publishes or appends anything.
// - It appends the shared stream in the stream's order. That includes events of this store's own source which
//   the log lacks, as after a restore.
// - It does not carry `donelog.*` events, which speak of one log's positions.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "projections/tasks/tasks.h"

namespace donelog {

struct Join {
  std::string fleet;
  std::string machine;   // Empty means the name that it last joined under, or else the host's name.
  bool dry_run = false;  // Only refuse what would be refused.
};
BOOST_DESCRIBE_STRUCT(Join, (), (fleet, machine, dry_run))

// One of this store's own events, which its relay has read back from the shared stream.
struct CaughtUp {
  std::string source;
  std::string id;
};
BOOST_DESCRIBE_STRUCT(CaughtUp, (), (source, id))

struct ChooseSender {
  std::string id;
  std::string machine;  // Its name, or its store's id.
  bool force = false;   // Take over, without a hand-over from the sender.
};
BOOST_DESCRIBE_STRUCT(ChooseSender, (), (id, machine, force))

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

// Each call reflects every record that was acknowledged before it began, and is safe to repeat.
// Any call may throw kInvalid (nothing was written), kUnavailable or kDamaged.
class Membership {
 public:
  virtual ~Membership() = default;

  // Records that this store is a member, unless it is one under that name. From then on it sends wakes only
  // while it is the fleet's sender. Throws kConflict if the store is in another fleet, or has left
  // one whose other stores it had met.
  virtual FleetView join(const Join& join) = 0;

  // Says that all which precedes this event in the shared stream has been appended here. A relay calls it for
  // each `fleet.*` event of the store's own source that it reads back, before its consumer moves past the
  // event. For any other event it is not needed, and does no harm.
  virtual void caught_up(const CaughtUp& event) = 0;

  // On the sender, hands over to another machine. Elsewhere, claims the sending for this machine, which takes
  // effect once `caught_up` covers the claim. Throws kNotFound for an unknown machine, and kConflict if the
  // choice is not this store's to make.
  virtual FleetView choose_sender(const ChooseSender& choice) = 0;

  // Records that this store sends its own wakes again, which needs no stream. Each wake that another machine
  // may have sent becomes uncertain. No relay may run until the next `join`.
  virtual FleetView leave() = 0;

  virtual FleetView fleet() = 0;
};

}  // namespace donelog
