#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/client/agents/installed.h"
#include "cli/client/args/invocation.h"

namespace donelog::cli {

// Makes the changes of one `init`, or only tells them, and keeps the store's record of what is installed.
class Changes {
 public:
  explicit Changes(Invocation& call);

  Invocation& call() const { return call_; }
  const std::string& store() const { return call_.store(); }
  bool is_dry_run() const { return is_dry_run_; }
  bool is_empty() const { return is_empty_; }
  Installed& installed() { return installed_; }

  // `what` is an order, such as "Write FILE". `change` brings `installed` up to date.
  void make(const std::string& what, const std::function<void()>& change);

 private:
  Invocation& call_;
  bool is_dry_run_;
  bool is_empty_ = true;
  Installed installed_;
};

// Replaces a file in one step, or removes it if there is no text. It follows a symbolic link, and keeps the
// mode. Throws kUnavailable.
void rewrite_file(const std::string& path, const std::optional<std::string>& text);

}  // namespace donelog::cli
