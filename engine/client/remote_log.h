#pragma once

#include "engine/client/connection.h"
#include "engine/log/log.h"

namespace donelog {

// The log of a store, through its owner. Each call rides out the owner's death.
class RemoteLog final : public Log {
 public:
  explicit RemoteLog(Connection& connection) : connection_(connection) {}

  std::vector<Receipt> append(std::span<const Event> events, std::span<const Expectation> expectations,
                              const std::optional<Condition>& condition = {}) override;
  Position read(const Query& query, const LineSink& sink) override;
  bool wait(const Filter& filter, Position after, Duration timeout, std::stop_token stop) override;
  std::vector<StreamRow> streams(const NamePage& listing) override;
  std::vector<TypeRow> types(const NamePage& listing) override;
  Position head() override;

  // As `read`, and then the records that come, until no more can match. Throws kStopped if the owner is
  // stopped. This and `read` throw kConflict if they find another log when they reconnect.
  // `on_caught_up` is called whenever a connection has given all that was there.
  void follow(const Query& query, const LineSink& sink, const std::function<void()>& on_caught_up = {});

 private:
  // A filter may match nothing for long, so silence alone does not show that the owner is hung.
  std::function<void()> probe_for(const Filter& filter);

  Connection& connection_;
};

}  // namespace donelog
