#pragma once

#include <exception>
#include <mutex>
#include <set>
#include <span>
#include <stop_token>

#include "cli/client/args/invocation.h"
#include "projections/wakes/runner/verdict.h"

namespace donelog::cli {

void print_verdicts(Output& out, std::span<const Verdict> verdicts);
void note_if_off(Output& out, const std::string& enable_file);

// The runner's output. A write that fails must not strand a claimed wake, so it asks the runner to stop, and
// is thrown afterwards. Any thread may use it.
class PassPrinter {
 public:
  PassPrinter(Invocation& call, std::string enable_file, std::stop_source stop);

  void verdicts(std::span<const Verdict> verdicts);
  void explain_if_off();
  void complaint(std::string_view text);
  void warning(const Error& error);

  // Once no other thread uses it.
  bool gave_verdicts() const { return gave_verdicts_; }
  void throw_if_failed() const;

 private:
  void guarded(const std::function<void()>& write);

  Output& out_;
  std::string program_;
  std::string enable_file_;
  std::stop_source stop_;
  std::recursive_mutex mutex_;
  std::exception_ptr failure_;
  std::set<VerdictKind> advised_;  // Since the last wake that went out.
  bool gave_verdicts_ = false;
  bool explained_ = false;  // Since the last wake.
};

}  // namespace donelog::cli
