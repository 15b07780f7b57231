#include "projections/tasks/views/board/word_search.h"

#include <algorithm>
#include <map>

#include "engine/base/text.h"
#include "projections/secrets/secrets.h"
#include "projections/tasks/views/board/records_at.h"
#include "projections/tasks/views/board/text_forms.h"

namespace donelog {
namespace {

// Any further words share the last bit, and so must be in one record.
constexpr std::size_t kWordBits = 7;
constexpr std::uint8_t kAllWords = (1U << kWordBits) - 1;
constexpr std::uint8_t kIsRead = 1U << kWordBits;
constexpr std::size_t kRecordsAtOnce = 5000;

}  // namespace

WordSearch::WordSearch(const Items& items, std::string text, std::shared_ptr<const Secrets> secrets)
    : items_(items), text_(std::move(text)), secrets_(std::move(secrets)), redactions_(items.redactions) {
  const std::string folded = search_form(text_);
  for (const std::string_view word : split(folded, ' ')) {
    if (!word.empty()) words_.emplace_back(word);
  }
}

bool WordSearch::serves(const std::string& text, const std::shared_ptr<const Secrets>& secrets) const {
  return text == text_ && redactions_ == items_.redactions && secrets == secrets_;
}

WordSearch::Found WordSearch::words_in(const Record& record, const std::string& team) const {
  std::string text = record.stream() + '\n' + team;
  const auto add = [&](json::View value) { text.append(1, '\n').append(value.string()); };
  for (json::Items member(record.event()["data"]); member.next();) {
    const std::string_view name = member.name();
    if (name == "reason" || name == "title" || name == "group" || name == "directory" || name == "report")
      add(member.value());
    if (name != "output" || !member.value()) continue;
    for (json::Items stream(member.value()); stream.next();) add(stream.value());
  }
  text = search_form(secrets_->mask(text));
  unsigned found = kIsRead | kAllWords;
  for (std::size_t word = 0; word < words_.size(); ++word) {
    if (text.find(words_[word]) == std::string::npos) found &= ~(1U << std::min(word, kWordBits - 1));
  }
  return static_cast<Found>(found);
}

double WordSearch::read(Log& log, const std::vector<bool>& candidates, Deadline deadline) {
  const auto count = static_cast<ItemIndex>(candidates.size());
  std::vector<bool> tasks(count);
  for (ItemIndex index = 0; index < count; ++index) {
    if (candidates[index]) tasks[items_.all[index].task] = true;
  }
  std::vector<Position> positions;
  const auto read_items = [&] {
    ItemIndex index = positions.empty() ? 0 : items_.index_at(positions.front());
    for_each_record_at(log, std::exchange(positions, {}), [&](const Record& record) {
      while (items_.all[index].position < number(record.position())) ++index;
      in_items_[index] = words_in(record, items_.teams[items_.all[index].team].name);
    });
  };
  for (ItemIndex index = 0; index < count; ++index) {
    const Item& item = items_.all[index];
    const bool is_needed = candidates[index] || (item.kind == ItemKind::kStart && tasks[item.task]);
    if (is_needed && in_items_[index] == 0) positions.push_back(Position{item.position});
    if (positions.size() < kRecordsAtOnce) continue;
    read_items();
    if (std::chrono::steady_clock::now() > deadline) return static_cast<double>(index) / count;
  }
  read_items();

  for (std::size_t text = 0; text < items_.outside_texts.size(); ++text) {
    const OutsideText& outside = items_.outside_texts[text];
    if (in_outside_texts_[text] != 0 || outside.item >= count || !candidates[outside.item]) continue;
    in_outside_texts_[text] = words_in(Record(line_at(log, outside.record, ArchiveUse::kNone)), {});
    if (std::chrono::steady_clock::now() > deadline) return static_cast<double>(count - 1) / count;
  }
  return 1;
}

double WordSearch::narrow(Log& log, std::vector<bool>& candidates, Position as_of, Deadline deadline) {
  in_items_.resize(items_.all.size());
  in_outside_texts_.resize(items_.outside_texts.size());
  if (const double share = read(log, candidates, deadline); share < 1) return share;

  std::map<ItemIndex, Found> outside;
  for (std::size_t text = 0; text < items_.outside_texts.size(); ++text) {
    if (items_.outside_texts[text].since <= as_of)
      outside[items_.outside_texts[text].item] |= in_outside_texts_[text];
  }
  // A start has the title, which counts for the task's later endings too.
  std::vector<Found> in_starts(candidates.size());
  for (ItemIndex index = 0; index < candidates.size(); ++index) {
    const Item& item = items_.all[index];
    if (item.kind == ItemKind::kStart) in_starts[item.task] |= in_items_[index];
    if (!candidates[index]) continue;
    const auto more = outside.find(index);
    const unsigned found =
        in_items_[index] | in_starts[item.task] | (more != outside.end() ? more->second : 0U);
    candidates[index] = (found & kAllWords) == kAllWords;
  }
  return 1;
}

}  // namespace donelog
