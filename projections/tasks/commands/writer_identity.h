#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/log/local_log.h"
#include "engine/log/state_store.h"
#include "projections/tasks/model/fact.h"

namespace donelog {

// Who this store is to the rest of a fleet. It is kept beside the log, since a restored store's log may be
// given the events of any epoch that was lost.
class WriterIdentity {
 public:
  WriterIdentity(LocalLog& log, StateStore& state);

  // Makes the store a new writer, named for its latest `donelog.restored` event.
  void begin_epoch();

  const std::string& source() const { return writers_.front(); }
  const std::string& writer() const { return writers_.back(); }
  // Each writer that it has been, oldest first.
  const std::vector<std::string>& writers() const { return writers_; }

 private:
  LocalLog& log_;
  StateStore& state_;
  std::vector<std::string> writers_;
};

inline constexpr std::string_view kRestoredType = "donelog.restored";

// The identity of a request's event, counting from 0: `REQUEST.1`, and after a restore `REQUEST.1~EPOCH`.
Ref ref_in_request(std::string_view writer, std::string_view request, std::size_t index);

}  // namespace donelog
