#include "projections/tasks/views/past.h"

#include <algorithm>
#include <vector>

#include "engine/log/moment.h"

namespace donelog {
namespace {

constexpr std::size_t kLiveTasksAtOnce = 128;
constexpr std::size_t kInboxesKept = 4;
constexpr std::string_view kBeforeEveryInboxKey = "0";

}  // namespace

struct Past::Inbox {
  Position as_of{};
  std::mutex mutex;
  std::string walked;  // The last task that `places` accounts for.
  bool is_whole = false;
  std::vector<InboxPlace> places;  // Sorted once it is whole, and never changed again.
};

class Past::Then final : public TaskList {
 public:
  Then(Past& past, Position as_of) : past_(past), log_(past.log_), as_of_(as_of) {}

  Task task(const std::string& id) const override {
    Task task{.id = id};
    ScratchState backlog;
    for_each_record(log_, {.filter = {.stream = id}, .to = as_of_, .archive = ArchiveUse::kNone},
                    [&](const Record& record) {
                      if (const auto fact = to_fact(record)) apply_fact(*backlog, task, *fact);
                    });
    return donelog::with_backlog(*backlog, std::move(task), Selection{});
  }

  // Each task that it gives is whole.
  Task with_backlog(Task task, const Selection& /*selection*/) const override { return task; }

  // No task is ever forgotten, so today's list holds every task of any earlier moment.
  void each_task(std::string_view after, const TaskSink& visit) const override {
    for (std::string last(after);;) {
      std::vector<Task> live;
      past_.each_live_task_(last, [&](std::string_view /*key*/, const Task& now) {
        live.push_back(now);
        return live.size() < kLiveTasksAtOnce;
      });
      for (const Task& now : live) {
        const bool needs_replay = !now.backlog.empty() || log_.count({.stream = now.id}, as_of_) > 0;
        if (!(needs_replay ? visit(now.id, task(now.id)) : visit(now.id, now))) return;
      }
      if (live.size() < kLiveTasksAtOnce) return;
      last = live.back().id;
    }
  }

  void each_member(const std::string& /*fan_out*/, std::string_view after,
                   const TaskSink& visit) const override {
    each_task(after, visit);
  }

  // It visits the tasks of other teams too.
  void each_in_inbox(const InboxPart& part, const TaskSink& visit) const override {
    const std::string_view after = part.after;
    const auto [inbox, is_new] = kept_inbox();
    // If this query's walk was evicted between two pages, finish it now, or it could be evicted again on
    // every page.
    const bool may_pause = after.empty() || !is_new;
    const auto goes_on = [&] {
      return !may_pause || visit(after.empty() ? kBeforeEveryInboxKey : after, {});
    };
    if (!complete(*inbox, goes_on)) return;
    const std::vector<InboxPlace>& places = inbox->places;
    for (auto place = std::ranges::upper_bound(places, after, std::less(), &InboxPlace::key);
         place != places.end(); ++place) {
      if (part.skip_adopted && place->is_adopted()) continue;
      if (!visit(place->key(), task(Record(line_at(log_, place->position, ArchiveUse::kNone)).stream())))
        return;
    }
  }

 private:
  // And whether it is new.
  std::pair<std::shared_ptr<Inbox>, bool> kept_inbox() const {
    const std::lock_guard lock(past_.mutex_);
    auto& kept = past_.inboxes_;
    if (const auto found = std::ranges::find(kept, as_of_, &Inbox::as_of); found != kept.end()) {
      kept.splice(kept.begin(), kept, found);
      return {kept.front(), false};
    }
    if (kept.size() == kInboxesKept) kept.pop_back();
    kept.emplace_front(std::make_shared<Inbox>())->as_of = as_of_;
    return {kept.front(), true};
  }

  // Returns false if `goes_on` did.
  bool complete(Inbox& inbox, const std::function<bool()>& goes_on) const {
    const std::lock_guard lock(inbox.mutex);
    if (inbox.is_whole) return true;
    bool going = true;
    each_task(inbox.walked, [&](std::string_view id, const Task& then) {
      if (const auto place = InboxPlace::of(then)) inbox.places.push_back(*place);
      inbox.walked = id;
      return going = goes_on();
    });
    if (going) std::ranges::sort(inbox.places);
    return inbox.is_whole = going;
  }

  Past& past_;
  LocalLog& log_;
  Position as_of_;
};

FoundTasks Past::find(const StatusQuery& query, Position as_of) {
  const Moment moment = moment_at(log_, as_of);
  FoundTasks found = find_tasks(Then(*this, moment.position), query);
  found.page.head = moment.position;
  return found;
}

}  // namespace donelog
