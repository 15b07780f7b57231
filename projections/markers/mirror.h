#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include <boost/describe/class.hpp>

#include "engine/base/error.h"
#include "engine/log/log.h"
#include "projections/markers/suffixes.h"
#include "projections/tasks/views/status.h"

namespace donelog {

struct Mirrored {
  std::string task;
  Position position{};  // Of the ending.
  std::string file;
  bool written = true;  // If not, a file that someone else wrote has the name.
};
BOOST_DESCRIBE_STRUCT(Mirrored, (), (task, position, file, written))

// Writes a result and a marker, for the old system's watchers, for each ending that did not come from a
// file, and is open or asked for no wake. Each appears whole and at most once, however many mirrors run or
// are killed, so one that the old system has moved away stays away. Only a file of its own is ever replaced.
struct Mirror {
  Log& log;
  std::function<StatusPage(const StatusQuery&)> query;
  std::string store;  // It remembers how far each folder has been mirrored.
  std::string folder;
  Suffixes suffixes;
  std::function<void(const Mirrored&)> tell;

  // Returns the position through which it has looked. Throws kUnavailable if the folder cannot be written.
  Position catch_up(const std::stop_token& stop) const;
  // Catches up whenever a task ends, until `stop` or until someone stops the owner. It outlasts kUnavailable,
  // and tells `on_trouble` once for each outage.
  void follow(const std::stop_token& stop, const std::function<void(const Error&)>& on_trouble) const;
};

}  // namespace donelog
