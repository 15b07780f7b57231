#include "engine/http/handoff.h"

#include <sys/eventfd.h>

#include <utility>

namespace donelog::http {

void Handoff::lend(Peer& peer) {
  const auto route = router_.grouped_route(peer.parser.message(), Thread::kWorker);
  if (!route) {
    peer.stop = {};
    return workers_->run([this, &peer, stop = peer.stop.get_token()] { serve_alone(peer, stop); });
  }
  const std::scoped_lock lock(mutex_);
  Queue& queue = queues_[*route];
  if (!queue.has_worker) workers_->run([this, &queue] { serve_groups(queue); });
  queue.has_worker = true;
  queue.peers.push_back(&peer);
}

std::vector<Handoff::Returned> Handoff::take_back() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(returned_, {});
}

void Handoff::serve_alone(Peer& peer, const std::stop_token& stop) {
  Call call(peer.socket.get(), peer.parser.message(), stop, stall_);
  const bool stays_open = router_.serve(call);
  {
    const std::scoped_lock lock(mutex_);
    returned_.push_back({&peer, stays_open});
  }
  eventfd_write(bell_, 1);
}

void Handoff::serve_groups(Queue& queue) {
  std::unique_lock lock(mutex_);
  while (!queue.peers.empty()) {
    const std::vector<Peer*> peers = std::exchange(queue.peers, {});
    lock.unlock();
    std::vector<Exchange> group(peers.size());
    for (std::size_t i = 0; i < peers.size(); ++i) std::swap(group[i].request, peers[i]->parser.message());
    router_.serve(group);
    for (std::size_t i = 0; i < peers.size(); ++i)
      append_response(peers[i]->output, group[i].response, group[i].request);
    lock.lock();
    for (std::size_t i = 0; i < peers.size(); ++i)
      returned_.push_back({peers[i], group[i].request.keep_alive});
    eventfd_write(bell_, 1);
  }
  queue.has_worker = false;
}

}  // namespace donelog::http
