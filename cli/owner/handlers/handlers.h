#pragma once

// The owner's side of the interface. A group of routes is a file X_routes.cpp that defines a RouteGroup.

#include <vector>

#include "cli/owner/handlers/departure.h"
#include "engine/http/router.h"

namespace donelog {

class KeyWatch;
class LocalCursors;
class Store;
class TaskService;
namespace relay {
class RelayEndpoint;
}

// What routes work on. It outlives them.
struct Backend {
  const std::string& directory;
  Store& store;
  TaskService& tasks;
  LocalCursors& cursors;
  Departure& departure;
  KeyWatch& keys;  // A route that records a caller's text masks these in it, or refuses it.
  relay::RelayEndpoint& endpoint;
};

// Defining one at namespace scope puts its routes in the owner.
class RouteGroup {
 public:
  using Add = void (*)(http::Router&, const Backend&);
  explicit RouteGroup(Add add) { all().push_back(add); }

  // Every group's routes, and one that lists them.
  static http::Router router_for(const Backend& backend);

 private:
  static std::vector<Add>& all() {
    static std::vector<Add> groups;
    return groups;
  }
};

}  // namespace donelog
