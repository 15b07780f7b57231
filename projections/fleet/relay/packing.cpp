#include "projections/fleet/relay/packing.h"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "projections/fleet/relay/copies.h"

namespace donelog::relay {
namespace {

// Larger batches are no faster, and hold up the ending that comes next.
constexpr std::uint64_t kMessageBytes = 512 * 1024;

struct Item {
  Position position{};
  std::string event;
  std::size_t whole_bytes = 0;  // Set if it was cut short.
};
using Items = std::span<Item>;

std::uint64_t bytes_of(Items items) {
  std::uint64_t bytes = 1;
  for (const Item& item : items) bytes += item.event.size() + 1;
  return bytes;
}

std::string stream_of(const Item& item) {
  const json::View event(item.event);
  return (event["subject"] ? event["subject"] : event["source"]).string();
}

// Each step returns whether the batch has room for more.
class Packer {
 public:
  Packer(Log& log, std::uint64_t room, const Secrets& secrets) : log_(log), room_(room), secrets_(secrets) {}

  bool add(const Record& record) {
    const std::string source = record.event()["source"].string();
    const bool is_donelogs = source.starts_with(kOwnSourcePrefix);
    std::string request = is_donelogs ? request_of(source, record.event()["id"].string()) : "";
    if ((request.empty() || request != request_) && !close_request()) return false;
    request_ = std::move(request);
    if (is_donelogs && stays_home(record.type())) {
      extend(packed_.passed, record.position());
      return true;
    }
    const std::string_view text = record.event().text();
    try {
      std::string event = record.is_stub() || record.is_remnant() ? as_abridged(text) : std::string(text);
      // The record may hold a key that was sealed only after it was written.
      if (!secrets_.empty()) event = without_keys(Event(std::move(event)), secrets_).text();
      items_.push_back({record.position(), std::move(event)});
    } catch (const Error& error) {
      extend(packed_.passed, record.position());
      park(record.position(), record.stream(), error.what());
    }
    return true;
  }

  bool close_request() {
    const bool goes_on = bytes_of(items_) <= room_ ? put(items_) : put_by_task(items_);
    items_.clear();
    return goes_on;
  }

  Packed finish() {
    if (!packed_.events.empty()) packed_.events += ']';
    return std::move(packed_);
  }

 private:
  bool put(Items items) {
    std::string& events = packed_.events;
    if (!events.empty() && events.size() + bytes_of(items) > std::min(room_, kMessageBytes)) return false;
    for (const Item& item : items) {
      events.append(1, events.empty() ? '[' : ',').append(item.event);
      extend(packed_.spans, item.position);
      if (item.whole_bytes != 0)
        park(item.position, stream_of(item),
             too_large(item.whole_bytes) + ", so it went with its text cut short");
    }
    return true;
  }

  bool put_by_task(Items items) {
    while (!items.empty()) {
      const std::string task = stream_of(items.front());
      const auto end = std::ranges::find_if(items, [&](const Item& item) { return stream_of(item) != task; });
      if (!put_task({items.begin(), end})) return false;
      items = {end, items.end()};
    }
    return true;
  }

  bool put_task(Items items) {
    const std::uint64_t bytes = bytes_of(items);
    for (Item& item : items) {
      if (bytes_of(items) <= room_) break;
      const auto shorter = cut_short(Record(line_at(log_, item.position, ArchiveUse::kOptional)));
      if (shorter) item = {item.position, secrets_.mask_json(*shorter), bytes};
    }
    if (bytes_of(items) <= room_) return put(items);
    return std::ranges::all_of(items, [&](Item& item) {
      const Items alone(&item, 1);
      if (bytes_of(alone) <= room_) return put(alone);
      extend(packed_.passed, item.position);
      park(item.position, stream_of(item), too_large(bytes_of(alone)));
      return true;
    });
  }

  std::string too_large(std::uint64_t bytes) const {
    return fmt::format("too large for the server: it needs {} bytes, and a message holds {}", bytes, room_);
  }

  void park(Position position, std::string_view stream, std::string_view error) {
    packed_.parked.push_back(
        {.position = position, .stream = secrets_.mask(stream), .error = secrets_.mask(error)});
  }

  Log& log_;
  std::uint64_t room_;
  const Secrets& secrets_;
  Packed packed_;
  std::string request_;
  std::vector<Item> items_;  // Of that request.
};

}  // namespace

Packed pack(Log& log, const Spans& wanted, std::uint64_t room, const Secrets& secrets) {
  Packer packer(log, room, secrets);
  bool goes_on = true;
  for (auto span = wanted.begin(); goes_on && span != wanted.end(); ++span) {
    log.read({.from = span->first, .to = span->last, .archive = ArchiveUse::kOptional},
             [&](std::string_view lines) {
               while (goes_on && !lines.empty()) goes_on = packer.add(Record(take_line(lines)));
               return goes_on;
             });
  }
  if (goes_on) packer.close_request();
  return packer.finish();
}

}  // namespace donelog::relay
