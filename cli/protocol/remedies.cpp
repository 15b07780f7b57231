#include "cli/protocol/remedies.h"

#include "engine/base/text.h"

namespace donelog {
namespace {

std::string hint_for(Remedy remedy, const std::string& subject) {
  switch (remedy) {
    case Remedy::kNone:
      break;
    case Remedy::kSalvage:
      return "Leave it as it is, and save what still verifies: donelog restore STORE --salvage --store NEW";
    case Remedy::kRebuild:
      return "The records are whole. Derive the rest from them again: donelog rebuild";
    case Remedy::kUpgrade:
      return "Upgrade donelog, since a newer one wrote this.";
    case Remedy::kRestoreBackup:
      return "Make a store from it: donelog restore BACKUP --store NEW";
    case Remedy::kEndOtherProcess:
      return "If it is donelogd, end it: donelog stop --store " + subject;
    case Remedy::kReadNewest:
      return "See the newest one: donelog log --last 1";
    case Remedy::kListCursors:
      return "It was dropped, or never made. List them: donelog cursors";
    case Remedy::kDropCursor:
      return "Give no filter to go on with that one, choose another name, or start afresh: donelog cursors "
             "drop " +
             subject;
    case Remedy::kListParked:
      return "Nothing was retried. See what is parked: donelog cursors parked " + subject;
    case Remedy::kRetryParked:
      return "Subscribe under another name, or retry what it has parked: donelog cursors retry " + subject;
    case Remedy::kGiveWholeExport:
      return "An export is what `donelog log --json` prints, in UTF-8, unfiltered and not reformatted.";
    case Remedy::kSalvageExport:
      return "An export is what `donelog log --json` prints. To keep its other records, add "
             "--salvage. For events from elsewhere, use `donelog import`.";
    case Remedy::kGiveWholeCheckpoint:
      return "Give all that `donelog checkpoint` printed: three lines, a blank one and the signature.";
    case Remedy::kGiveWholeKey:
      return "Give the whole line that `donelog checkpoint --key` printed.";
    case Remedy::kGiveMatchingKey:
      return "It is another store's, or the key has changed. Give --key the key that was kept with it.";
    case Remedy::kFindArchive:
      return "Put " + subject +
             " back, or name the folder that it has moved to: donelog archive DIR. To do without it, start "
             "at a later position, or give `log` --remnants.";
  }
  return {};
}

}  // namespace

Error with_command_for_remedy(const Error& error) {
  return error.hint().empty() ? error.with_hint(hint_for(error.remedy(), shell_word(error.subject())))
                              : error;
}

}  // namespace donelog
