#include "cli/ui/page_request.h"

#include "engine/log/moment.h"

namespace donelog::ui {

When PageRequest::when(const http::Parameters& parameters) {
  const Position head = log.head();
  const auto at = parameters.text("at");
  if (!at) return {head, now, false, head};
  if (const auto position = parse_number(*at)) {
    const Moment moment = moment_at(log, Position{*position});
    return {moment.position, moment.recorded, true, head};
  }
  const Time time = parse_until(*at, now);
  return {moment_at(log, time).position, std::min(time, now), true, head};
}

}  // namespace donelog::ui
