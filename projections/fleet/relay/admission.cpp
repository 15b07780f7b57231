#include "projections/fleet/relay/admission.h"

#include <algorithm>

#include "engine/base/unicode.h"
#include "engine/log/own_source.h"
#include "projections/fleet/membership/fleet_fact.h"
#include "projections/fleet/relay/copies.h"

namespace donelog::relay {
namespace {

constexpr std::size_t kErrorCharacters = 400;

// Returns the event as the log is to have it.
Event checked(Event event, const Secrets& secrets) {
  event = without_keys(std::move(event), secrets);
  if (!event.source().starts_with(kOwnSourcePrefix)) {
    refuse_reserved(event);
    return event;
  }
  if (stays_home(event.type()))
    throw Error(Code::kInvalid, event.type() + " belongs to the store that wrote it");
  std::string line;
  append_record(line, Position{1}, event.stream(), Version{1}, "", event.text());
  const Record record(line);
  // A fact that the rules cannot read would stop every query for ever.
  try {
    if (const auto fact = to_fact(record)) check_task_id(fact->task);
    if (event.type().starts_with("fleet.")) to_fleet_fact(record);
  } catch (const Error& error) {
    if (error.code() != Code::kDamaged) throw;
    throw Error(Code::kInvalid, "this donelog cannot read the " + event.type() + ": upgrade it, then retry");
  }
  return event;
}

class Admission {
 public:
  Admission(LocalLog& log, const Secrets& secrets) : log_(log), secrets_(secrets) {}

  void read(const InboundMessage& message) {
    if (message.events.empty()) return;
    const std::uint64_t sequence = message.mark.sequence;
    std::string text;
    try {
      text = json::compact(message.events, /*envelope=*/2);
    } catch (const Error&) {
      return refuse(sequence, "", "the message is not JSON");
    }
    if (json::View(text).kind() != json::Kind::kArray) return read(sequence, json::View(text));
    for (json::Items item{json::View(text)}; item.next();) read(sequence, item.value());
  }

  Admitted append(const std::function<void(const Event&)>& heard_as_own) {
    const std::string own = own_source(log_.id());
    for (const Event& event : events_) {
      if (event.source() == own && !log_.find(own, event.id())) heard_as_own(event);
    }
    while (!events_.empty()) append_once();
    std::ranges::stable_sort(admitted_.refused, {}, &Parked::position);
    return std::move(admitted_);
  }

 private:
  void read(std::uint64_t sequence, json::View text) {
    try {
      events_.push_back(checked(Event(std::string(text.text())), secrets_));
      sequences_.push_back(sequence);
    } catch (const Error& error) {
      refuse(sequence, text["subject"].string(), error.what());
    }
  }

  // A fact that the log has already goes in a batch of its own, so that a conflict holds up no other.
  std::vector<Batch> batches() const {
    std::vector<Batch> batches;
    batches.reserve(events_.size());
    std::string open;
    for (const Event& event : events_) {
      std::string request = request_of(event.source(), event.id());
      if (!request.empty() && log_.find(event.source(), event.id())) request.clear();
      if (request.empty() || request != open || splits_) {
        batches.push_back({.events = {&event, 1}});
      } else {
        batches.back().events = {batches.back().events.data(), &event + 1};
      }
      open = std::move(request);
    }
    return batches;
  }

  // A request can still conflict with a copy of itself in the same messages. Its facts are left to go singly.
  void append_once() {
    std::vector<Batch> all = batches();
    log_.append_each(all);
    std::vector<Event> events;
    std::vector<std::uint64_t> sequences;
    for (const Batch& batch : all) {
      if (batch.error && batch.error->code() != Code::kConflict) throw Error(*batch.error);
      for (const Receipt& receipt : batch.receipts) {
        extend(admitted_.present, receipt.position);
        admitted_.added += receipt.duplicate ? 0 : 1;
      }
      if (!batch.error) continue;
      const std::uint64_t sequence =
          sequences_[static_cast<std::size_t>(batch.events.data() - events_.data())];
      if (batch.events.size() == 1) {
        settle_conflict(sequence, batch.events[0], *batch.error);
      } else {
        events.insert(events.end(), batch.events.begin(), batch.events.end());
        sequences.resize(events.size(), sequence);
      }
    }
    events_ = std::move(events);
    sequences_ = std::move(sequences);
    splits_ = true;
  }

  void settle_conflict(std::uint64_t sequence, const Event& event, const Error& conflict) {
    if (const auto position = log_.find(event.source(), event.id())) {
      const std::string line = line_at(log_, *position, ArchiveUse::kNone);
      const Record present(line);
      if (is_abridged(present.event()) || is_abridged(json::View(event.text())))
        return extend(admitted_.present, *position);
    }
    refuse(sequence, event.stream(), conflict.what());
  }

  void refuse(std::uint64_t sequence, std::string_view stream, std::string_view error) {
    const auto shown = [&](std::string_view text) {
      return shorten(printable(secrets_.mask(text)), kErrorCharacters);
    };
    admitted_.refused.push_back(
        {.position = Position{sequence}, .stream = shown(stream), .error = shown(error)});
  }

  LocalLog& log_;
  const Secrets& secrets_;
  std::vector<Event> events_;
  std::vector<std::uint64_t> sequences_;  // Of their messages.
  bool splits_ = false;
  Admitted admitted_;
};

}  // namespace

Admitted admit(LocalLog& log, std::span<const InboundMessage> messages, const Secrets& secrets,
               const std::function<void(const Event&)>& heard_as_own) {
  Admission admission(log, secrets);
  for (const InboundMessage& message : messages) admission.read(message);
  return admission.append(heard_as_own);
}

}  // namespace donelog::relay
