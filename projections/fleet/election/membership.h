#pragma once

// The contract between a relay and the `sender` command on one side, and a store's place in a fleet on the
// other. docs/guides/fleet.md gives the rules.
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

#include "projections/fleet/membership/role.h"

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

class Event;
class TaskService;

// Each call reflects every record that was acknowledged before it began, and is safe to repeat.
// Any call may throw kInvalid (nothing was written), kUnavailable or kDamaged. Any thread may call it, and
// `tasks` must outlive it.
class Membership {
 public:
  explicit Membership(TaskService& tasks) : tasks_(tasks) {}

  // Records that this store is a member, unless it is one under that name. From then on it sends wakes only
  // while it is the fleet's sender. Throws kConflict if the store is in another fleet, or has left
  // one whose other stores it had met.
  FleetView join(const Join& join);

  // Says that all which precedes this event in the shared stream has been appended here. A relay calls it for
  // each `fleet.*` event of the store's own source that it reads back, before its consumer moves past the
  // event. For any other event it is not needed, and does no harm.
  void caught_up(const CaughtUp& event);

  // On the sender, hands over to another machine. Elsewhere, claims the sending for this machine, which takes
  // effect once `caught_up` covers the claim. Throws kNotFound for an unknown machine, and kConflict if the
  // choice is not this store's to make.
  FleetView choose_sender(const ChooseSender& choice);

  // Records that this store sends its own wakes again, which needs no stream. Each wake that another machine
  // may have sent becomes uncertain. No relay may run until the next `join`.
  FleetView leave();

  FleetView fleet();

  // For an event of this store's source that has come through the stream, and that the log lacks. If it shows
  // that another store lives under the same id, records that. If that store is the same writer, this one
  // gives up the sending, and so does the other when it hears of it.
  void heard_as_own(const Event& event);

  // If this store was chosen to send and another has taken over, records that it sends no more. The new
  // sending machine holds back this store's debts until then.
  void yield_if_replaced();

 private:
  TaskService& tasks_;
};

}  // namespace donelog
