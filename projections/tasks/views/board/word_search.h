#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/log/log.h"
#include "projections/tasks/views/board/items.h"

namespace donelog {

class Secrets;

// Finds the items that have some words. The board holds no text, so this reads their records, each once.
class WordSearch {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  // `items` must outlive it. No word is found within one of `secrets`.
  WordSearch(const Items& items, std::string text, std::shared_ptr<const Secrets> secrets);

  // Whether it is the search for `text`, and no key has been sealed or text erased since it began.
  bool serves(const std::string& text, const std::shared_ptr<const Secrets>& secrets) const;

  // Clears each of `candidates` whose item lacks a word as of `as_of`, and returns 1. If the deadline comes
  // first, it returns the share that it has read, and a later call goes on from there.
  double narrow(Log& log, std::vector<bool>& candidates, Position as_of, Deadline deadline);

 private:
  using Found = std::uint8_t;  // A bit for each word, and one for a record that has been read.

  double read(Log& log, const std::vector<bool>& candidates, Deadline deadline);
  Found words_in(const Record& record, const std::string& team) const;

  const Items& items_;
  std::string text_;
  std::shared_ptr<const Secrets> secrets_;
  std::uint64_t redactions_;
  std::vector<std::string> words_;
  std::vector<Found> in_items_;
  std::vector<Found> in_outside_texts_;
};

}  // namespace donelog
