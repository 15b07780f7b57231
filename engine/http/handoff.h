#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <vector>

#include "engine/http/peer.h"
#include "engine/http/router.h"
#include "engine/http/workers.h"

namespace donelog::http {

// Lends connections to workers, each with a whole request in its parser. Only the server's thread calls it.
class Handoff {
 public:
  struct Returned {
    Peer* peer;
    bool stays_open;
  };

  // `bell` is an eventfd, which is written when there is something to take back.
  Handoff(const Router& router, int bell, Duration stall) : router_(router), bell_(bell), stall_(stall) {}

  // Throws std::system_error, and keeps nothing, if there is no thread for it.
  void lend(Peer& peer);
  // The reply to a grouped request is in its peer's output, so that a client which is slow to read holds up
  // no other. Any other reply has been sent.
  std::vector<Returned> take_back();
  // Waits until all that were lent can be taken back. No `lend` may follow.
  void finish() { workers_.reset(); }

 private:
  struct Queue {
    std::vector<Peer*> peers;
    bool has_worker = false;
  };

  void serve_alone(Peer& peer, const std::stop_token& stop);
  void serve_groups(Queue& queue);

  const Router& router_;
  const int bell_;
  const Duration stall_;
  std::mutex mutex_;
  std::map<std::size_t, Queue> queues_;  // By grouped route.
  std::vector<Returned> returned_;
  std::optional<Workers> workers_{std::in_place};
};

}  // namespace donelog::http
