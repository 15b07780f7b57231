#pragma once

#include <vector>

#include "engine/log/local_log.h"
#include "projections/tasks/model/task.h"
#include "projections/wakes/due/wakes.h"

namespace donelog {

class Transaction;

// A wake whose endings lack their text. That may take long to read, so no other request waits for it.
struct BegunWake {
  Wake wake;
  std::vector<Ending> endings;  // As task state has each.
};

// These two make `Wakes::begin`.
BegunWake carry_out(Transaction& transaction, const BeginWake& request);
Wake with_texts(LocalLog& log, BegunWake begun);

}  // namespace donelog
