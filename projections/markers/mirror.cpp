#include "projections/markers/mirror.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <map>

#include <fmt/core.h>

#include "engine/base/pause.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/process/lock.h"
#include "projections/markers/content.h"
#include "projections/tasks/model/fact.h"

namespace donelog {
namespace {

constexpr std::uint64_t kStepEndings = 200;

// Both a result and an envelope, so that either kind of reader can use it. A marker holds the same.
struct MirrorFile {
  std::string task_id;
  std::string completion_signal = "RESULT_JSON_WRITTEN";
  bool schedule_created = false;
  bool callback_fired = false;
  std::string terminal_state;
  std::string result_path;
  std::optional<std::string> report_path;
  bool callback_schedule_created = false;
  bool pickup_required = true;
  CallbackContext callback_context{};
  std::string reason;
  Time ts;
  std::string written_by{kMirrorWriter};
  Position ending_position{};
};
BOOST_DESCRIBE_STRUCT(MirrorFile, (),
                      (task_id, completion_signal, schedule_created, callback_fired, terminal_state,
                       result_path, report_path, callback_schedule_created, pickup_required, callback_context,
                       reason, ts, written_by, ending_position))

struct StagedFile {
  std::string name;  // Of a dot file in the folder.
  Mirrored target;
};
BOOST_DESCRIBE_STRUCT(StagedFile, (), (name, target))

// Drafts are written, then this is saved, and then they are renamed. So after a crash, a draft that it lists
// and that still exists is just what has yet to appear.
struct MirrorMemo {
  Position through{};
  std::vector<StagedFile> drafts;
};
BOOST_DESCRIBE_STRUCT(MirrorMemo, (), (through, drafts))

MirrorMemo load(const std::string& memo) {
  try {
    return json::decode<MirrorMemo>(json::View(json::compact(read_file(memo, kMaxFileBytes).value_or("{}"))));
  } catch (const Error& error) {
    throw Error(Code::kDamaged, fmt::format("{} is damaged: {}", memo, error.what()),
                "Remove it. The endings that are still open are then written again.");
  }
}

// The old system knows four states, and to it every other ending is a failure.
TaskState old_state(TaskState state) {
  return state == TaskState::kDied || state == TaskState::kUnknown || state == TaskState::kCancelled
             ? TaskState::kFailed
             : state;
}

std::string content_of(const Mirror& mirror, const std::string& task, const OpenEnding& ending) {
  std::string state(ending.state == TaskState::kDone ? "success" : name_of(old_state(ending.state)));
  std::ranges::transform(state, state.begin(), [](char c) { return static_cast<char>(c - 'a' + 'A'); });
  return json::encode(MirrorFile{.task_id = task,
                                 .terminal_state = state,
                                 .result_path = mirror.folder + '/' + task + mirror.suffixes.result(),
                                 .report_path = ending.report,
                                 .pickup_required = !debts::kQuiet.contains(ending.pickup),
                                 .callback_context = ending.callback_context,
                                 .reason = ending.reason,
                                 .ts = ending.time,
                                 .ending_position = ending.position}) +
         '\n';
}

void write_draft(const std::string& path, std::string_view bytes) {
  unlink(path.c_str());
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file || !write_all(file.get(), bytes) || fsync(file.get()) != 0)
    throw system_error("cannot write " + path);
}

// Of each task, the endings of a stretch of the log that did not come from a file, as they began.
using Recorded = std::map<std::string, std::vector<OpenEnding>>;

void add_ending(const Record& record, Recorded& recorded) {
  const auto fact = to_fact(record);
  const auto* ended = fact ? std::get_if<Ended>(&fact->change) : nullptr;
  if (ended == nullptr || ended->file) return;
  recorded[fact->task].push_back({.state = ended->state,
                                  .reason = ended->reason,
                                  .report = ended->report,
                                  .position = fact->position,
                                  .time = fact->time,
                                  .pickup = ended->pickup,
                                  .callback_context = ended->callback_context});
}

// A success that asked for no wake is never open, and a chain of tasks may be waiting for its file.
bool is_quiet(const OpenEnding& ending, const Status& status) {
  if (ending.state != TaskState::kDone) return false;
  if (status.position == ending.position)
    return ending.pickup == Pickup::kNone || status.pickup == Pickup::kNone;
  // A success gets no files if the task has failed since, or the old system would take it for done.
  const bool is_contradicted = status.state != TaskState::kDone && status.state != TaskState::kRunning &&
                               (status.open.empty() || status.open.back().position < ending.position);
  return ending.pickup == Pickup::kNone && !is_contradicted;
}

// Those that the old system does not know of: the open ones, and the quiet ones.
std::map<Position, std::pair<std::string, OpenEnding>> to_mirror(const Mirror& mirror,
                                                                 const Recorded& recorded) {
  std::map<Position, std::pair<std::string, OpenEnding>> found;
  StatusQuery query{.endings = 0, .brief = true};
  for (const auto& [task, endings] : recorded) query.tasks.push_back(task);
  if (query.tasks.empty()) return found;
  for (Status& status : mirror.query(query).tasks) {
    const std::vector<OpenEnding>& endings = recorded.at(status.task);
    const auto is_listed = [&](const OpenEnding& ending) {
      return std::ranges::count(status.open, ending.position, &OpenEnding::position) > 0;
    };
    // A mirror that keeps up needs only the newest few of a task's open endings.
    if (status.open.size() < status.open_count && !std::ranges::all_of(endings, is_listed))
      status = mirror.query({.tasks = {status.task}, .brief = true}).tasks.at(0);
    for (OpenEnding ending : endings) {
      const auto open = std::ranges::find(status.open, ending.position, &OpenEnding::position);
      if (open != status.open.end()) {
        if (open->pickup != Pickup::kAdopted) found[open->position] = {status.task, *open};
      } else if (is_quiet(ending, status)) {
        ending.pickup = Pickup::kNone;
        found[ending.position] = {status.task, ending};
      }
    }
  }
  return found;
}

// Writes the drafts for the next endings after `after`.
MirrorMemo draft_next(const Mirror& mirror, Position after, Position head, std::string_view prefix) {
  Recorded recorded;
  MirrorMemo next{.through = head};
  std::uint64_t count = 0;
  for_each_record(mirror.log,
                  {.filter = ending_events(),
                   .from = after + 1,
                   .to = head,
                   .limit = kStepEndings,
                   .archive = ArchiveUse::kOptional},
                  [&](const Record& record) {
                    add_ending(record, recorded);
                    if (++count == kStepEndings) next.through = record.position();
                  });
  for (const auto& [position, found] : to_mirror(mirror, recorded)) {
    const auto& [task, ending] = found;
    // The result comes first, since the marker sets off the old watcher.
    for (const std::string& suffix :
         {mirror.suffixes.result(), mirror.suffixes.marker_for(old_state(ending.state))}) {
      if (suffix.empty()) continue;
      const std::string name = fmt::format("{}-{}", prefix, next.drafts.size());
      write_draft(mirror.folder + '/' + name, content_of(mirror, task, ending));
      next.drafts.push_back({name, {task, position, task + suffix}});
    }
  }
  return next;
}

void publish(const Mirror& mirror, const StagedFile& draft) {
  const std::string from = mirror.folder + '/' + draft.name;
  const std::string to = mirror.folder + '/' + draft.target.file;
  Mirrored outcome = draft.target;
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) != 0) {
    if (errno == ENOENT) return;
    if (errno != EEXIST) throw system_error("cannot write " + to);
    const auto present = read_contents(to);
    outcome.written = !present || was_mirrored(*present);
    if ((outcome.written ? rename(from.c_str(), to.c_str()) : unlink(from.c_str())) != 0) {
      throw system_error("cannot write " + to);
    }
  }
  mirror.tell(outcome);
}

}  // namespace

Position Mirror::catch_up(const std::stop_token& stop) const {
  const Position head = log.head();
  // This also proves that the folder is there, without which its memo could have another name.
  sync_directory(folder);
  const std::string memo = memo_path(store, "mirror", folder);
  const FileLock lock = FileLock::acquire(memo + ".lock");
  // Two stores may share a folder.
  const std::string prefix = ".donelog-" + tag_of(store);

  MirrorMemo progress = load(memo);
  const auto save = [&] { replace_file(memo, json::encode(progress) + '\n', Durability::kSynced); };
  // A log that is shorter than the one that was mirrored is another log.
  if (progress.through > head && progress.through > log.head()) progress.through = {};
  while (true) {
    if (!progress.drafts.empty()) {
      for (const StagedFile& draft : progress.drafts) publish(*this, draft);
      sync_directory(folder);
      progress.drafts.clear();
      save();
    }
    if (progress.through >= head || stop.stop_requested()) return progress.through;
    progress = draft_next(*this, progress.through, head, prefix);
    if (!progress.drafts.empty()) sync_directory(folder);
    save();
  }
}

void Mirror::follow(const std::stop_token& stop, const std::function<void(const Error&)>& on_trouble) const {
  std::string trouble;
  while (!stop.stop_requested()) {
    try {
      const Position through = catch_up(stop);
      trouble.clear();
      log.wait(ending_events(), through, 1h, stop);
    } catch (const Error& error) {
      if (error.code() == Code::kStopped) return;
      if (error.code() != Code::kUnavailable) throw;
      if (std::exchange(trouble, error.what()) != error.what()) on_trouble(error);
      pause_for(1s, stop);
    }
  }
}

}  // namespace donelog
