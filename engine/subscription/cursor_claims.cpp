// The part of `Cursor` that shares it among workers.

#include <algorithm>
#include <utility>

#include "engine/json/codec.h"
#include "engine/subscription/cursor.h"

namespace donelog {

BOOST_DESCRIBE_STRUCT(Cursor::Claim, (), (stream, receipt, lease))

namespace {

constexpr std::string_view kClaims = "claim/";

}  // namespace

void Cursor::load_claims() {
  const std::string prefix = key(kClaims, "");
  context_.store.scan(prefix, {}, [&](std::string_view its_key, std::string_view value) {
    Claim& claim = claims_[std::string(its_key.substr(prefix.size()))] =
        json::decode<Claim>(json::View(value));
    claim.end = std::max(context_.clock.now() + header_.skew, header_.seen) + claim.lease;
    if (const auto hold = holds_.find(claim.stream); hold != holds_.end()) {
      hold->second.is_claimed = true;
      schedule(hold);
    }
    return true;
  });
}

Delivery Cursor::claim(const std::string& holder, Duration lease, std::uint64_t limit,
                       std::optional<Position> to) {
  drop_claim(holder);
  save(Durability::kLazy);
  start_backlogs();
  const Position end = to.value_or(kLastPosition);
  // New streams join the back of the queue, so that neither they nor a long backlog waits for ever.
  if (++claims_made_ % 2 == 0 || until_due(end) > 0s) {
    const std::string fresh = take_new(limit, end);
    now();
    for (std::string_view lines = fresh; !lines.empty();) {
      const Record record(take_line(lines));
      header_.frontier = record.position();
      const auto [hold, is_new] = hold_for(record.stream());
      if (!is_new) continue;
      set_backlog(hold, record.position() - 1);
      schedule(hold);
    }
  }
  std::string lines = take_held(limit, end);
  if (!lines.empty()) expire_receipts();
  Delivery delivery = deliver(std::move(lines), to);
  if (!delivery.lines.empty()) {
    std::string_view first = delivery.lines;
    const auto hold = holds_.find(Record(take_line(first)).stream());
    hold->second.is_claimed = true;
    schedule(hold);
    write(key(kClaims, holder),
          json::encode(claims_[holder] = {hold->first, delivery.receipt, lease, now() + lease}));
  }
  save(Durability::kLazy);
  return delivery;
}

void Cursor::drop_claim(const std::string& holder) {
  const auto claim = claims_.extract(holder);
  if (!claim) return;
  expire_receipts();
  write(key(kClaims, claim.key()), std::nullopt);
  if (const auto hold = holds_.find(claim.mapped().stream); hold != holds_.end()) {
    hold->second.is_claimed = false;
    schedule(hold);
  }
}

// A worker may still be at its record, so the stream stays its own until it fetches again or is gone.
void Cursor::expire_claims() {
  for (auto& [holder, claim] : claims_) {
    claim.receipt.clear();
    write(key(kClaims, holder), json::encode(claim));
  }
}

std::pair<Cursor::Holds::iterator, bool> Cursor::hold_for(const std::string& stream) {
  const auto made = holds_.try_emplace(stream);
  if (made.second)
    made.first->second.is_claimed =
        std::ranges::any_of(claims_, [&](const auto& each) { return each.second.stream == stream; });
  return made;
}

void Cursor::end_claim(const std::string& holder) {
  drop_claim(holder);
  save(Durability::kLazy);
}

void Cursor::end_lost_claims(const std::function<bool(const std::string& holder)>& is_locked) {
  if (claims_.empty()) return;
  const Time time = now();
  const bool checks_locks = time - locks_checked_ >= kLockCheck;
  if (checks_locks) locks_checked_ = time;
  std::vector<std::string> lost;
  for (const auto& [holder, claim] : claims_) {
    if (claim.lease > 0s ? claim.end <= time : checks_locks && !is_locked(holder)) lost.push_back(holder);
  }
  for (const std::string& holder : lost) drop_claim(holder);
  save(Durability::kLazy);
}

void Cursor::use_up(const std::string& receipt) {
  expire_receipts();
  const auto claim =
      std::ranges::find_if(claims_, [&](const auto& each) { return each.second.receipt == receipt; });
  if (claim != claims_.end()) drop_claim(claim->first);
}

}  // namespace donelog
