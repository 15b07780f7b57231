#include <algorithm>

#include <fmt/core.h>

#include "cli/client/init/steps.h"
#include "engine/base/text.h"
#include "projections/secrets/keys.h"

namespace donelog::cli {
namespace {

bool is_same(const Hooks& one, const Hooks& other) {
  return one.path == other.path && one.verb == other.verb;
}

void naming_file(std::string_view path, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{} is left as it is: {}", path, error.what()),
                error.code() == Code::kConflict ? error.hint() : "Mend it, then run this again.");
  }
}

}  // namespace

void set_up_hooks(Changes& changes, Hooks hooks) {
  naming_file(std::string(hooks.path), [&] {
    std::vector<Hooks>& installed = changes.installed().hooks;
    const auto earlier =
        std::ranges::find_if(installed, [&](const Hooks& each) { return is_same(each, hooks); });
    const std::optional<std::string> before = read_text_file(hooks.path);
    const bool has_moved = earlier != installed.end() && earlier->command != hooks.command;
    if (earlier != installed.end() && !has_moved) hooks.made = earlier->made;
    const std::optional<std::string> others = has_moved ? without_hooks(before, *earlier) : before;
    if (const auto other = other_store_in(others, hooks)) {
      throw Error(Code::kConflict, "its hooks are for the store " + *other,
                  "To move them, first run: donelog init --undo --store " + shell_word(*other));
    }
    const std::vector<std::string> lacking = events_lacking(others, hooks);
    if (lacking.empty()) return;
    const std::string after = with_hooks(others, hooks);
    changes.make(fmt::format("Add `{}` to {}, for {}", hooks.command, hooks.path, join(lacking, ", ")), [&] {
      rewrite_file(hooks.path, after);
      earlier == installed.end() ? installed.push_back(hooks) : void(*earlier = hooks);
    });
  });
}

void undo_hooks(Changes& changes, Hooks hooks) {
  naming_file(std::string(hooks.path), [&] {
    std::vector<Hooks>& installed = changes.installed().hooks;
    const auto is_it = [&](const Hooks& each) { return is_same(each, hooks); };
    const auto known = std::ranges::find_if(installed, is_it);
    if (known != installed.end()) hooks = *known;
    const std::optional<std::string> before = read_text_file(hooks.path);
    const std::optional<std::string> after = without_hooks(before, hooks);
    if (after == before && known == installed.end()) return;
    changes.make(fmt::format("Take `{}` out of {}", hooks.command, hooks.path), [&] {
      if (after != before) rewrite_file(hooks.path, after);
      std::erase_if(installed, is_it);
    });
  });
}

}  // namespace donelog::cli
