#pragma once

// Real stores in a fleet, with a stand-in for the relays and their shared stream.

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "engine/log/own_source.h"
#include "projections/restore/epoch.h"
#include "projections/tasks/model/fact.h"
#include "tests/projections/tasks/fleet.h"

namespace donelog::testing {

inline Ref ref_of(const Event& event) {
  return {event.source(), event.id()};
}

using SharedStream = std::vector<Event>;

struct Machine : Fleet {
  explicit Machine(std::string its_name) : name(std::move(its_name)) {}

  void join() { service->join({"agents", name}); }
  void choose(const std::string& machine, bool force = false) {
    service->choose_sender({.machine = machine, .force = force});
  }
  Standing standing() { return service->fleet().role.value().standing; }
  std::string source() { return own_source(disk.log().id()); }
  bool has(const Event& event) { return disk.log().find(event.source(), event.id()).has_value(); }
  Event event_at(Position position) {
    return Event(std::string(Record(line_at(disk.log(), position)).event().text()));
  }
  // All that a relay would carry.
  const std::vector<Event>& events() {
    listed = for_each_record(
        disk.log(), {.filter = task_and_fleet_events(), .from = listed + 1},
        [&](const Record& record) { carried.emplace_back(std::string(record.event().text())); });
    return carried;
  }

  void publish(SharedStream& stream, std::size_t most = SIZE_MAX) {
    const std::string own = source();
    std::set<std::string> published;
    for (const Event& event : stream) {
      if (event.source() == own) published.insert(event.id());
    }
    for (const Event& event : events()) {
      if (event.source() != own || published.contains(event.id())) continue;
      if (most-- == 0) return;
      stream.push_back(event);
    }
  }
  void read(const SharedStream& stream, std::size_t most = SIZE_MAX) {
    std::vector<Event> own;
    std::vector<Event> arrivals;
    for (; place < stream.size() && most > 0; ++place, --most) {
      const Event& event = stream[place];
      if (!has(event)) arrivals.push_back(event);
      if (event.source() == source() && event.type().starts_with("fleet.")) own.push_back(event);
    }
    disk.log().append(arrivals, {});
    for (const Event& event : own) service->caught_up({event.source(), event.id()});
    service->yield_if_replaced();
  }

  void back_up() {
    backup = disk.scratch / ("backup-" + std::to_string(++backups));
    disk.store->copy_to(backup);
    place_in_backup = place;
  }
  // Loses all since the backup, which it uses up.
  void restore() {
    disk.path = std::exchange(backup, {});
    place = place_in_backup;
    carried.clear();
    listed = {};
    restart();
    begin_epoch(disk.log(), disk.store->state(), *service, {.store = disk.path}, disk.clock);
  }

  std::string name;
  std::size_t place = 0;  // In the stream.
  std::string backup;
  std::size_t place_in_backup = 0;
  int backups = 0;
  std::vector<Event> carried;
  Position listed{};
};

// Relays until nobody has more to say.
inline void settle(SharedStream& stream, const std::vector<Machine*>& machines) {
  do {
    for (Machine* machine : machines) machine->read(stream);
    for (Machine* machine : machines) machine->publish(stream);
  } while (
      std::ranges::any_of(machines, [&](const Machine* machine) { return machine->place < stream.size(); }));
}

}  // namespace donelog::testing
