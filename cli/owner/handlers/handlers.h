#pragma once

#include <string>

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

// What the handlers work on. It outlives them.
struct Backend {
  const std::string& directory;
  Store& store;
  TaskService& tasks;
  LocalCursors& cursors;
  Departure& departure;
  KeyWatch& keys;  // A handler that records a caller's text masks these in it, or refuses it.
  relay::RelayEndpoint& endpoint;
};

// Answers every route.
http::Router router_for(const Backend& backend);

// Each adds the handlers of one file of this folder.
void serve_cursors(http::Router& router, const Backend& backend);
void serve_fleet(http::Router& router, const Backend& backend);
void serve_imports(http::Router& router, const Backend& backend);
void serve_log(http::Router& router, const Backend& backend);
void serve_maintenance(http::Router& router, const Backend& backend);
void serve_metrics(http::Router& router, const Backend& backend);
void serve_proofs(http::Router& router, const Backend& backend);
void serve_relay(http::Router& router, const Backend& backend);
void serve_tasks(http::Router& router, const Backend& backend);
void refuse_lost_plus(http::Router& router, const Backend& backend);

}  // namespace donelog
