#include "engine/store/recovery.h"

#include <filesystem>

#include <fmt/core.h>

#include "engine/base/on_exit.h"
#include "engine/base/text.h"
#include "engine/log/state_store.h"
#include "engine/proof/export_lines.h"
#include "engine/store/builder.h"

namespace donelog {
namespace {

using store::Database;

void remove_folder(const std::string& path) {
  std::error_code ignored;  // What is left makes the next step fail.
  std::filesystem::remove_all(path, ignored);
}

// Runs `work`, and returns the message of the damage that stopped it, if any.
std::string until_damage(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const Error& error) {
    if (error.code() != Code::kDamaged) throw;
    return error.what();
  }
}

// A store watches only the attempts that it started, so it should go on under its old name. One that takes
// other stores' events has first recorded one of its own.
std::string id_of_writer(const LineSource& lines) {
  std::string id;
  until_damage([&] {
    lines([&](std::string_view line) {
      if (!id.empty() || line.find(kOwnSourcePrefix) == std::string_view::npos) return;
      const std::string source = Record(line).event()["source"].string();
      if (source.starts_with(kOwnSourcePrefix)) id = source.substr(kOwnSourcePrefix.size());
    });
  });
  return id.size() == 16 && from_hex(id) ? id : random_hex(8);
}

// An export comes from outside, so its events have not been checked.
void check_event(std::string_view line, std::uint64_t position) {
  try {
    const Record record(line);
    if (json::compact(line, kRecordEnvelope) == line &&
        Event(std::string(record.event().text())).stream() == record.stream())
      return;
  } catch (const Error&) {
    // Reported below.
  }
  throw Error(Code::kDamaged, fmt::format("line {} is not a record of an export", position),
              Remedy::kSalvageExport);
}

// The records of a damaged database: as it stands if it opens, and then from a repaired copy of its files,
// which finds tables that the damage has hidden.
class Wreck {
 public:
  Wreck(const std::string& path, std::string scratch, rocksdb::Env& env)
      : path_(path), scratch_(std::move(scratch)), env_(env), original_(path, env), repaired_(scratch_, env) {
    until_damage([&] { original_.open_records_only(); });
  }

  // Gives `visit` each record that verifies. Returns what stopped it short of the last one there.
  std::string read(std::optional<Position> acknowledged, const std::function<void(std::string_view)>& visit) {
    Position read{};
    std::string fault = read_on(original_, read, visit);
    if (acknowledged && read >= *acknowledged) return fault;
    if (!std::exchange(has_repaired_, true)) {
      until_damage([&] {
        store::repair_into(path_, scratch_, env_);
        repaired_.open_records_only();
      });
    }
    const Position before = read;
    std::string later = read_on(repaired_, read, visit);
    return read > before || fault.empty() ? later : fault;
  }

 private:
  static std::string read_on(const Database& database, Position& read,
                             const std::function<void(std::string_view)>& visit) {
    if (!database.is_open()) return {};
    // The last table may be the damaged one, so the end is found by reading up to it.
    std::optional<Position> last;
    until_damage([&] { last = store::last_position(database); });
    return until_damage([&] {
      for (store::RecordReader records(database); read < last.value_or(kLastPosition); read = read + 1) {
        const std::string_view line = records.line(read + 1);
        if (!records.was_written_as(leaf_of_line(line)))
          throw store::damaged(fmt::format("record {} is not as it was written", number(read) + 1));
        visit(line);
      }
    });
  }

  std::string path_;
  std::string scratch_;
  rocksdb::Env& env_;
  Database original_;
  Database repaired_;
  bool has_repaired_ = false;
};

// Copies the cursors, if they are as they stood at some moment. Returns what was lost of them, if anything.
std::string salvage_state(const std::string& path, rocksdb::Env& env, std::uint64_t acknowledged_writes,
                          store::Builder& builder) {
  std::string loss = "the cursors could not be read, so they were dropped";
  until_damage([&] {
    Database whole(path, env);
    whole.open_read_only();
    const store::Tally tally = whole.tally();
    if (tally.found < tally.made) return;
    // Read through first, so that a part of the state never passes for all of it.
    whole.scan(store::Family::kState, "", "\xFF", [](std::string_view, std::string_view) { return true; });
    builder.add_state(whole, kProjectionKeys);
    loss = tally.found < acknowledged_writes ? "the cursors may lack their newest changes" : "";
  });
  return loss;
}

}  // namespace

Recovered build_from_lines(const LineSource& lines, const std::string& directory, bool salvage,
                           const StoreOptions& options) {
  store::Builder builder(directory, id_of_writer(lines), options);
  const auto add_all = [&] {
    lines([&](std::string_view line) {
      check_event(line, builder.records().tree().size() + 1);
      builder.add(line);
    });
    builder.records().finish();
  };
  Recovered recovered;
  salvage ? void(recovered.fault = until_damage(add_all)) : add_all();
  recovered.unvouched = builder.records().unvouched();
  recovered.head = builder.finish();
  return recovered;
}

Recovered build_from_damaged(const std::string& damaged, const std::string& directory,
                             const Progress& progress, const StoreOptions& options) {
  rocksdb::Env& env = *store::with_env(options).env;
  const Fd held = store::hold(damaged, /*read_only=*/true);
  std::optional<store::Head> head;
  until_damage([&] { head = store::HeadFile(damaged, env).read(); });
  Recovered recovered{.acknowledged = head ? std::optional(head->position) : std::nullopt};

  const std::string scratch = directory + "/repair";
  const OnExit tidy([&] { remove_folder(scratch); });
  Wreck wreck(damaged + "/db", scratch, env);
  store::Builder builder(
      directory, head ? head->store_id : id_of_writer([&](const auto& visit) { wreck.read({}, visit); }),
      options);
  bool is_altered = false;
  recovered.fault = wreck.read(recovered.acknowledged, [&](std::string_view line) {
    builder.add(line);
    const Frontier& tree = builder.records().tree();
    if (tree.size() % 4096 == 0)
      progress("Salvaging records", tree.size(), number(recovered.acknowledged.value_or(Position{})));
    if (head && tree.size() == number(head->position)) is_altered = tree.root() != head->root;
  });
  if (is_altered)
    recovered.fault = "the records are not those that the store acknowledged, so one of them was edited";
  if (const std::string loss = salvage_state(damaged + "/db", env, head ? head->writes : 0, builder);
      !loss.empty())
    recovered.fault += (recovered.fault.empty() ? "" : ", and ") + loss;
  recovered.unvouched = builder.records().unvouched();
  recovered.head = builder.finish();
  return recovered;
}

std::string prepare_staging(const std::string& directory) {
  std::string staging = fmt::format("{}/{}", directory, kStagingFolder);
  remove_folder(staging);
  make_private_directory(staging);
  return staging;
}

void publish_staged(const std::string& directory, const StoreOptions& options) {
  rocksdb::Env& env = *store::with_env(options).env;
  const std::string staging = fmt::format("{}/{}", directory, kStagingFolder);
  for (const char* name : {"head", "db"}) store::rename_durably(env, staging + '/' + name, directory, name);
  remove_folder(staging);
}

}  // namespace donelog
