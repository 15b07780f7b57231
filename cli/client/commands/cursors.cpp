#include <algorithm>
#include <array>
#include <span>

#include <fmt/core.h>

#include "cli/client/args/selection.h"
#include "cli/client/render/table.h"
#include "cli/terminal/document.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/client/remote_cursors.h"
#include "engine/json/codec.h"
#include "projections/fleet/relay/endpoint.h"
#include "projections/fleet/relay/health.h"

namespace donelog::cli {
namespace {

constexpr std::uint64_t kPage = 1000;

using Words = std::span<const std::string>;

Cell reads_of(const CursorStatus& cursor) {
  if (!cursor.built_in) return {describe(cursor.filter), Colour::kFaint};
  if (!cursor.connection) return {"(built in)", Colour::kFaint};
  const bool is_well = cursor.connection == name_of(relay::Link::kConnected);
  return {fmt::format("({})", *cursor.connection), is_well ? Colour::kFaint : Colour::kRed};
}

void print(Output& out, std::span<const CursorStatus> cursors) {
  Table table(out, {"NAME", "POSITION", "LAG", "PARKED", "READS"});
  for (const CursorStatus& cursor : cursors) {
    if (out.json()) {
      out.line(json::encode(cursor));
      continue;
    }
    table.add({{cursor.name},
               {std::to_string(number(cursor.position))},
               {std::to_string(cursor.lag), cursor.held > 0 ? Colour::kYellow : Colour::kPlain},
               {std::to_string(cursor.parked), cursor.parked > 0 ? Colour::kRed : Colour::kPlain},
               reads_of(cursor)});
  }
  table.flush();
}

// With --json, a change answers with the cursor's row, and any `more` members.
void confirm(Output& out, Cursors& cursors, const std::string& name, const std::string& words,
             std::optional<std::uint64_t> retried = {}) {
  if (!out.json()) return out.line(printable(words));
  for (const CursorStatus& cursor : cursors.list()) {
    if (cursor.name != name) continue;
    json::Object row;
    row.add_all(json::View(json::encode(cursor)));
    if (retried) row.add("retried", *retried);
    out.line(row.text());
  }
}

void list_parked(Invocation& call, Cursors& cursors, const std::string& name, Words /*rest*/) {
  Output& out = call.out();
  Table table(out, {"POSITION", "STREAM", "FAILURES", "PARKED", "ERROR"});
  Position after{};
  for (bool is_full = true; is_full;) {
    const std::vector<Parked> page = cursors.parked(name, after, kPage);
    is_full = page.size() >= kPage;
    for (const Parked& parked : page) {
      after = parked.position;
      out.json() ? out.line(json::encode(parked))
                 : table.add({{std::to_string(number(parked.position))},
                              {parked.stream},
                              {std::to_string(parked.failures)},
                              {format_local_time(parked.time), Colour::kFaint},
                              {parked.error}});
    }
  }
  table.flush();
  if (table.empty()) out.note(name + " has parked nothing.");
}

void retry(Invocation& call, Cursors& cursors, const std::string& name, Words rest) {
  std::vector<Position> positions;
  for (const std::string& word : rest) {
    const auto position = parse_number(trim(word));
    if (!position) throw Error(Code::kInvalid, in_quotes(word) + " is not a position");
    positions.push_back(Position{*position});
  }
  const std::uint64_t count = cursors.retry(name, positions);
  confirm(call.out(), cursors, name,
          count == 0 ? name + " has parked nothing."
                     : fmt::format("{} will get {} again.", name,
                                   counted(count, positions.empty() ? "parked record" : "record")),
          count);
}

void seek(Invocation& call, Cursors& cursors, const std::string& name, Words rest) {
  const Position next = parse_next(rest[0], call.log(IfMissing::kRefuse));
  cursors.seek(name, next);
  confirm(call.out(), cursors, name, fmt::format("{} goes on from position {}.", name, number(next)));
}

void drop(Invocation& call, Cursors& cursors, const std::string& name, Words /*rest*/) {
  cursors.drop(name);
  if (name == relay::kOutCursor || name == relay::kInCursor)
    return confirm(call.out(), cursors, name, name + " has forgotten what it parked.");
  call.out().line(call.out().json() ? line_of({{"name", name}, {"dropped", true}})
                                    : printable(name) + " is dropped.");
}

struct Action {
  std::string_view name;
  std::string_view usage;
  std::size_t least;  // Words after NAME.
  std::size_t most;
  void (*run)(Invocation&, Cursors&, const std::string& name, Words rest);
};

constexpr std::array kActions{Action{"parked", "NAME", 0, 0, list_parked},
                              Action{"retry", "NAME [POS…]", 0, SIZE_MAX, retry},
                              Action{"seek", "NAME POS", 1, 1, seek}, Action{"drop", "NAME", 0, 0, drop}};

Exit run(Invocation& call) {
  RemoteCursors cursors(call.owner(IfMissing::kRefuse));
  const Words words = call.arguments();
  if (words.empty()) {
    const std::vector<CursorStatus> all = cursors.list();
    print(call.out(), all);
    const auto stuck =
        std::ranges::find_if(all, [](const CursorStatus& cursor) { return cursor.parked > 0; });
    if (stuck != all.end()) {
      call.out().note(fmt::format("See why records are parked: {} cursors parked {}", call.program(),
                                  shell_word(stuck->name)));
    }
    for (const CursorStatus& cursor : all) {
      for (const Postponed& record : cursor.put_off) {
        call.out().note(fmt::format("Put off until {}. To have it now: {} cursors retry {} {}",
                                    format_local_time(record.until), call.program(), shell_word(cursor.name),
                                    number(record.position)));
      }
    }
    return Exit::kOk;
  }

  const auto* const action = std::ranges::find(kActions, lower_case(words[0]), &Action::name);
  if (action == kActions.end()) {
    throw Error(Code::kInvalid, "cursors has no action " + in_quotes(words[0]),
                "The actions are parked, retry, seek and drop. With none, it lists the cursors.");
  }
  if (words.size() < 2 + action->least || words.size() - 2 > action->most) {
    throw Error(Code::kInvalid, fmt::format("cursors {} takes {}", action->name, action->usage),
                "See: donelog help cursors");
  }
  action->run(call, cursors, words[1], words.subspan(2));
  return Exit::kOk;
}

const Command kCommand{
    .name = "cursors",
    .group = Group::kLog,
    .summary = "List the subscribers with their lag, or change one",
    .description =
        "Every matching record through a cursor's position is handled or parked, and its lag counts those "
        "that are neither. A change takes effect on a running subscriber too.\n\n"
        "`parked NAME` lists the records that failed too often, each with its last error.\n\n"
        "`retry NAME [POS…]` delivers them again: all of them, or those at the given positions, which may "
        "also be records that were put off.\n\n"
        "`seek NAME POS` makes POS the next record. It may also be `start` or `now`.\n\n"
        "`drop NAME` forgets the cursor and its parked records.\n\n"
        "The built-in `tasks`, `dedupe` and `pickup` cannot be sought or dropped. Nor can a relay's "
        "`relay` and `relay-in`, where `drop` forgets only what is parked.",
    .arguments = {{"ACTION", "`parked`, `retry`, `seek` or `drop`, and what it takes", Arity::kAny,
                   "parked retry seek drop"}},
    .json =
        "`name`, `position`, `lag`, `parked`, `held` (streams that wait on a failure), `filter`, "
        "`built_in`, the first ten records that are `put_off`, the last to fail of those that it is "
        "`retrying`, the token that was its `creator`, and a "
        "relay's `connection`. `parked` prints `position`, `stream`, `failures`, `time`, "
        "`error`, and the `whole_error` if that line had to cut or escape it.",
    .examples = {{"See who is behind", "donelog cursors"},
                 {"See which wakes are parked, and why", "donelog cursors parked pickup"},
                 {"Make them owed again", "donelog cursors retry pickup"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
