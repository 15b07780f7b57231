#include "engine/store/gate.h"

#include "engine/base/on_exit.h"

namespace donelog::store {

Gate::Gate(std::string directory, const StoreOptions& options, std::function<void()> reopened)
    : directory_(std::move(directory)),
      options_(options),
      reopened_(std::move(reopened)),
      contents_(std::make_unique<Contents>(directory_, options_, std::nullopt)),
      id_(contents_->id) {}

bool Gate::is_writable() {
  const std::shared_lock loan(loans_);
  return can_lend(/*to_write=*/true);
}

bool Gate::can_lend(bool to_write) const {
  // What was committed before a failure can still be read.
  return contents_ && (!to_write || (!failed_ && !contents_->why_read_only));
}

std::shared_lock<std::shared_mutex> Gate::borrow(bool to_write) {
  const std::lock_guard turn(turnstile_);
  if (!can_lend(to_write)) reopen(to_write);
  return std::shared_lock(loans_);
}

void Gate::replace(const std::function<void(Contents&)>& last_use, const Progress& progress) {
  const std::lock_guard turn(turnstile_);
  if (!can_lend(/*to_write=*/true)) reopen(/*to_write=*/true);
  reopen(/*to_write=*/true, last_use, progress);
}

void Gate::reopen(bool to_write, const std::function<void(Contents&)>& last_use, const Progress& progress) {
  if (options_.read_only) throw Error(*contents_->why_read_only);
  {
    is_reopening_ = true;
    const OnExit done([&] { is_reopening_ = false; });
    const std::unique_lock alone(loans_);
    failed_ = true;
    if (contents_) known_ = contents_->head;
    // They go even if their last use fails, since that may leave them closed or with no index.
    if (const auto old = std::move(contents_); last_use) last_use(*old);
    // Never make a new store in the place of one that was removed, or go on in another that replaced it.
    const auto head = HeadFile(directory_, *options_.env).read();
    if (!head || head->store_id != id_) {
      throw Error(Code::kUnavailable, "the store was removed or replaced while it was open",
                  "Repeat the command.");
    }
    contents_ = std::make_unique<Contents>(directory_, options_, known_, progress);
    failed_ = false;
  }
  reopened_();
  if (to_write && contents_->why_read_only) throw Error(*contents_->why_read_only);
}

}  // namespace donelog::store
