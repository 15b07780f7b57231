#include "projections/tasks/views/erasure.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "projections/tasks/views/dedupe.h"

namespace donelog {
namespace {

constexpr std::string_view kWord = "[redacted]";

bool is_donelogs(const Record& record) {
  return record.event()["source"].string().starts_with(kOwnSourcePrefix);
}

Erasures alone(const Record& record, Erasure erasure) {
  const bool is_fresh = !record.is_stub() && !record.archive_mark().is_redacted;
  const bool is_guessable = (!record.has_salt() && !record.is_remnant()) || has_content_id(record);
  return {{std::move(erasure)}, is_fresh ? 1U : 0U, is_fresh && is_guessable ? 1U : 0U};
}

Erasures of_application(const Record& record) {
  return alone(record, {record.position(), {}, {std::string(kClockAttribute)}});
}

void add(Erasures& all, const Erasures& more) {
  all.list.insert(all.list.end(), more.list.begin(), more.list.end());
  all.fresh += more.fresh;
  all.guessable += more.guessable;
}

// The facts of a task, in the groups that are erased together.
class TaskTexts {
 public:
  using Test = std::function<bool(const Record&)>;

  TaskTexts(Log& log, const std::string& task, const Test& is_wanted) : task_(task) {
    for_each_record(log, {.filter = {task, task_events().types}, .archive = ArchiveUse::kOptional},
                    [&](const Record& record) {
                      if (auto fact = to_fact(record)) add_fact(record, std::move(*fact), is_wanted(record));
                    });
  }

  // A group with no text has nothing to erase, unless it is named by a position.
  Erasures erasures(bool is_named) && {
    std::set<std::string> digests;
    const auto is_chosen = [&](const Group& group) {
      return group.is_wanted && (group.has_text || (is_named && group.is_erasable));
    };
    for (const Item& item : items_) {
      if (is_chosen(*item.group) && item.group->has_text && !item.sha256.empty()) digests.insert(item.sha256);
    }
    Erasures all;
    for (Item& item : items_) {
      const Group& group = *item.group;
      const bool is_reading = !group.note.reading.empty();
      if (!is_chosen(group) && !(is_reading && digests.contains(item.sha256))) continue;
      const bool loses_digests = is_reading || (group.has_text && group.note.ending);
      if (loses_digests) erase_digests(item.fact);
      item.alone.list = {without_text(std::move(item.fact), kWord)};
      if (loses_digests) item.alone.list[0].note = {json::encode(group.note, json::Empty::kOmit)};
      add(all, item.alone);
    }
    return all;
  }

 private:
  struct Group {
    TaskNote note;
    bool is_wanted = false;
    bool has_text = false;
    bool is_erasable = false;
  };
  struct Item {
    Fact fact;
    Erasures alone;
    std::string sha256;
    Group* group = nullptr;
  };

  void add_fact(const Record& record, Fact fact, bool is_wanted) {
    Item item{.alone = donelog::alone(record, {})};
    const auto* result = std::get_if<ResultWritten>(&fact.change);
    const auto* ended = std::get_if<Ended>(&fact.change);
    const auto* file = std::get_if<FileRead>(&fact.change);
    // A new ending is the next fact of its result's writer.
    Group*& awaiting = awaiting_[writer_of(fact.ref)];
    if (result != nullptr) {
      item.sha256 = result->sha256;
      item.group = result->repeats ? &ending(*result->repeats) : awaiting = &groups_.emplace_back();
    } else if (ended != nullptr && ended->reopens) {
      item.group = &ending(ended->reopens->ending);
    } else if (ended != nullptr) {
      item.group = endings_[fact.ref] =
          awaiting != nullptr ? std::exchange(awaiting, nullptr) : &ending(fact.ref);
      item.group->note.ending = fact.ref;
    } else {
      item.group = &groups_.emplace_back();
      if (file != nullptr)
        std::tie(item.sha256, item.group->note.reading) = std::pair(file->sha256, name_of_reading(*file));
    }
    Group& group = *item.group;
    group.note.task = task_;
    const bool has_reason = ended != nullptr
                                ? !ended->reason.empty()
                                : result != nullptr && result->repeats && !result->reason.empty();
    if (has_reason && !group.note.text) group.note.text = fact.position;
    group.is_wanted = group.is_wanted || is_wanted;
    group.is_erasable = result != nullptr || ended != nullptr || file != nullptr;
    // The digest of a file stands for its text. A remnant does not say whether its result had data.
    const bool has_text = edit_free_text(fact, [](std::string& text) { text = kWord; }) ||
                          (file != nullptr && file->sha256 != to_hex(bytes_of(sha256({}))));
    group.has_text = group.has_text || has_text ||
                     (result != nullptr && (record.is_remnant() || result->sha256 == kErasedDigest));
    if (!group.has_text && !group.is_erasable) return;
    item.fact = std::move(fact);
    items_.push_back(std::move(item));
  }

  Group& ending(const Ref& ref) {
    Group*& group = endings_[ref];
    if (group == nullptr) group = &groups_.emplace_back(Group{.note = {.ending = ref}});
    return *group;
  }

  std::string task_;
  std::deque<Group> groups_;
  std::map<Ref, Group*> endings_;
  std::map<std::string, Group*> awaiting_;
  std::vector<Item> items_;
};

}  // namespace

bool has_content_id(const Record& record) {
  constexpr std::size_t kDigestDigits = 32;
  const std::string id = record.event()["id"].string();
  return !record.is_stub() && id.size() > kDigestDigits && id[kDigestDigits] == '-' &&
         from_hex(id.substr(0, kDigestDigits)) && parse_number(id.substr(kDigestDigits + 1));
}

Erasure without_text(Fact fact, std::string_view word) {
  edit_free_text(fact, [&](std::string& text) { text = word; });
  const Event event = to_event(fact);
  return {
      fact.position, {std::string(json::View(event.text())["data"].text())}, {std::string(kClockAttribute)}};
}

Erasures erasures_for(Log& log, Position position) {
  const std::string line = line_at(log, position, ArchiveUse::kOptional);
  const Record record(line);
  if (!is_donelogs(record)) return of_application(record);
  Erasures erasures = TaskTexts(log, record.stream(), [&](const Record& each) {
                        return each.position() == position;
                      }).erasures(/*is_named=*/true);
  if (!erasures.list.empty()) return erasures;
  throw Error(
      Code::kInvalid,
      fmt::format("record {} is donelog's own {}, which holds no payload", number(position), record.type()),
      "Of a task's records, only results, endings, starts and the notes of acknowledgements hold free text.");
}

void each_erasures(Log& log, const Filter& filter, const std::function<void(const Erasures&)>& take) {
  constexpr std::size_t kAtOnce = 50'000;
  Erasures some;
  std::set<std::string> tasks;
  const auto matches = [&](const Record& record) { return filter.matches(record); };
  for_each_record(log, {.filter = filter, .archive = ArchiveUse::kOptional}, [&](const Record& record) {
    if (!is_donelogs(record)) {
      add(some, of_application(record));
    } else if (record.type().starts_with("task.") && tasks.insert(record.stream()).second) {
      add(some, TaskTexts(log, record.stream(), matches).erasures(/*is_named=*/false));
    }
    if (some.list.size() >= kAtOnce) take(std::exchange(some, {}));
  });
  take(some);
}

}  // namespace donelog
