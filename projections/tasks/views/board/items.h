#pragma once

// What the board keeps of the log: 24 bytes for each start and each ending, and no text but the teams' names.

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "engine/log/record.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {

enum class ItemKind : std::uint8_t {
  kStart,   // Or the expectation of one.
  kEnding,  // Or an alert.
  kReopening,
  kArchival,  // The task leaves the lists, until its next item.
};

// A start is open while its attempt is running or expected, and an ending while it is in the inbox.
enum class Phase : std::uint8_t { kClosed, kOpen, kStuck, kAdopted };

// An item's index in `Items::all`. A task is known by that of its first.
using ItemIndex = std::uint32_t;

struct Item {
  static constexpr std::uint64_t kNever = (std::uint64_t{1} << 40) - 1;
  static constexpr std::uint64_t kLastTeam = (1U << 24) - 1;

  std::uint64_t position : 40;
  std::uint64_t team : 24;    // Its index in `Items::teams`.
  std::uint64_t closed : 40;  // The position that closed it, or kNever.
  TaskState state : 8;
  ItemKind kind : 4;
  Phase first_phase : 4;
  bool agent_waits : 1;
  ItemIndex task;
  std::uint32_t second;  // Since 1970.
};
static_assert(sizeof(Item) == 24);

// Any change of phase but an item's last closing. Most items have none.
struct PhaseChange {
  Position position{};
  ItemIndex item = 0;
  Phase phase{};
};

// Text of an ending that is in another record: a repeat's reason, or that of the ending which it reopens.
struct OutsideText {
  Position since{};
  Position record{};
  ItemIndex item = 0;
};

struct BoardTeam {
  std::string name;
  Position since{};
};

struct Items {
  std::deque<Item> all;             // In order of position.
  std::deque<PhaseChange> changes;  // Those of one item are in order.
  std::vector<OutsideText> outside_texts;
  std::vector<BoardTeam> teams{{}};  // The first stands for none.
  std::uint64_t redactions = 0;

  // The items before this one were recorded before `position`.
  ItemIndex index_at(Position position) const;
};

}  // namespace donelog
