#pragma once

#include <string>

#include "projections/wakes/senders/notice.h"
#include "projections/wakes/senders/sender.h"

namespace donelog {

inline constexpr const char* kApprise = "apprise";

// Tells a person, through Apprise. The URL goes to it in a variable. Nothing that it prints is shown, since
// that holds parts of the URL.
class NotifySender final : public Sender {
 public:
  // `setting` is a URL or `@FILE`, which is read for each notice.
  NotifySender(std::string setting, std::string store, Duration timeout, bool with_output);

  bool reaches_person() const override { return true; }
  Sent send(const Wake& wake, const std::string& prompt, const Keys& keys) override;

 private:
  std::string setting_;
  std::string store_;
  Duration timeout_;
  bool with_output_;
};

Sent send_notice(const std::string& url, const Notice& notice, Duration timeout);

// Sends nothing. Throws kUnavailable if there is no Apprise, and kInvalid if it does not know the URL.
void check_notify_url(const std::string& url);

}  // namespace donelog
