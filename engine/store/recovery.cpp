#include "engine/store/recovery.h"

#include <unistd.h>

#include <filesystem>
#include <set>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/log/own_source.h"
#include "engine/proof/export_lines.h"
#include "engine/proof/remnant.h"
#include "engine/store/archive_file.h"
#include "engine/store/builder.h"
#include "engine/store/gaps.h"
#include "engine/store/wreck.h"

namespace donelog {
namespace {

using store::Database;
using store::until_damage;

void remove_folder(const std::string& path) {
  std::error_code ignored;  // What is left makes the next step fail.
  std::filesystem::remove_all(path, ignored);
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
bool is_record(std::string_view line) {
  try {
    const Record record(line);
    record.recorded();
    return json::compact(line, kRecordEnvelope) == line &&
           Event(std::string(record.event().text())).stream() == record.stream();
  } catch (const Error&) {
    return false;
  }
}

// No checksum guards an export's positions, so a line that leaps counts only if the next one follows it, or
// if no more are missing than lines were bad.
LineSource in_order(LineSource lines) {
  return [lines = std::move(lines)](const std::function<void(std::string_view)>& visit) {
    constexpr std::uint64_t kLongestLeap = 10'000'000;
    Position last{};
    std::uint64_t bad = 0;
    std::string held;
    const auto take = [&](std::string_view line) {
      last = Record(line).position();
      bad = 0;
      visit(line);
    };
    lines([&](std::string_view line) {
      const Position position = is_record(line) ? Record(line).position() : Position{};
      if (position <= last || position > last + kLongestLeap) return void(++bad);
      if (!held.empty() && position == Record(held).position() + 1) take(held);
      if (!held.empty()) ++bad;
      held.clear();
      position <= last + bad + 1 ? take(line) : void(held = line);
    });
  };
}

// `head` is what the old store had acknowledged, if that is known.
Recovered salvage_into(store::Builder& builder, const std::string& id, store::GapFiller& filler,
                       const Salvage& salvage, const std::optional<store::Head>& head) {
  Recovered recovered{.acknowledged = head ? std::optional(head->position) : std::nullopt};
  recovered.fault = until_damage([&] {
    bool is_altered = false;
    recovered.gaps = filler.each_line(own_source(id), [&](std::string_view line) {
      builder.add(line);
      const Frontier& tree = builder.records().tree();
      if (tree.size() % store::kProgressEvery == 0)
        salvage.progress("Salvaging records", tree.size(), head ? number(head->position) : 0);
      if (head && tree.size() == number(head->position)) is_altered = tree.root() != head->root;
    });
    if (is_altered && recovered.gaps.empty())
      throw Error(Code::kDamaged,
                  "the records are not those that the store acknowledged, so one of them was edited");
  });
  recovered.unvouched = builder.records().unvouched();
  return recovered;
}

// Only the files that the log names, since those of a copy of the store may be beside them.
LineSource own_archive(const LineSource& lines) {
  std::set<std::string> folders;
  std::set<std::string> names;
  lines([&](std::string_view line) {
    const Record record(line);
    if (record.is_remnant()) names.emplace(record.archive_mark().file);
    if (!is_store_note(record, kArchivalType)) return;
    folders.insert(record.event()["data"]["directory"].string());
    names.insert(record.event()["id"].string());
  });
  std::vector<std::string> files;
  for (const std::string& folder : folders) {
    for (const std::string& name : names) {
      std::string file = fmt::format("{}/{}{}", folder, name, store::kArchiveSuffix);
      if (access(file.c_str(), R_OK) == 0) files.push_back(std::move(file));
    }
  }
  return sound_lines_of_archive(std::move(files));
}

std::uint64_t fill(store::GapFiller& filler, const Salvage& salvage) {
  std::uint64_t filled = 0;
  for (const LineSource& copy : salvage.copies) {
    if (filler.has_gaps()) filled += filler.fill_from(copy);
  }
  return filled;
}

std::optional<store::Head> head_of(const std::string& directory, rocksdb::Env& env) {
  std::optional<store::Head> head;
  until_damage([&] { head = store::HeadFile(directory, env).read(); });
  return head;
}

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
    store::scan_state(whole, /*with_projections=*/false,
                      [](std::string_view, std::string_view) { return true; });
    builder.add_state(whole, /*with_projections=*/false);
    loss = tally.found < acknowledged_writes ? "the cursors may lack their newest changes" : "";
  });
  return loss;
}

}  // namespace

Recovered build_from_lines(const LineSource& lines, const std::string& directory,
                           const std::optional<Salvage>& salvage, const StoreOptions& options) {
  const std::string id = id_of_writer(salvage ? in_order(lines) : lines);
  store::Builder builder(directory, id, options);
  Recovered recovered;
  if (salvage) {
    store::GapFiller filler(in_order(lines), {});
    const std::uint64_t filled = fill(filler, *salvage);
    recovered = salvage_into(builder, id, filler, *salvage, {});
    recovered.filled = filled;
    std::uint64_t bad = 0;
    lines([&](std::string_view line) { bad += is_record(line) ? 0 : 1; });
    if (bad > 0 && recovered.fault.empty())
      recovered.fault = fmt::format("the export has {} with no record", counted(bad, "line"));
  } else {
    lines([&](std::string_view line) {
      if (!is_record(line))
        throw Error(Code::kDamaged,
                    fmt::format("line {} is not a record of an export", builder.records().size() + 1),
                    Remedy::kSalvageExport);
      builder.add(line);
    });
    builder.records().finish();
  }
  recovered.head = builder.finish();
  return recovered;
}

Recovered build_from_damaged(const std::string& damaged, const std::string& directory, const Salvage& salvage,
                             const StoreOptions& options) {
  rocksdb::Env& env = *store::with_env(options).env;
  const Fd held = store::hold(damaged, /*read_only=*/true);
  const std::optional<store::Head> head = head_of(damaged, env);
  store::Wreck wreck(damaged + "/db", env, head ? std::optional(head->position) : std::nullopt);
  const LineSource lines = [&](const auto& visit) { wreck.each_line(visit); };
  salvage.progress("Looking for gaps", 0, 0);
  store::GapFiller filler(lines, head ? head->position : Position{});
  std::uint64_t filled = fill(filler, salvage);
  if (filler.has_gaps()) filled += filler.fill_from(own_archive(lines));
  if (filler.has_gaps())
    wreck.each_listed([&](std::string_view list, Position position) { filler.add_clue(list, position); });

  const std::string id = head ? head->store_id : id_of_writer(lines);
  store::Builder builder(directory, id, options);
  Recovered recovered = salvage_into(builder, id, filler, salvage, head);
  recovered.filled = filled;
  if (recovered.fault.empty()) recovered.fault = wreck.fault();
  if (const std::string loss = salvage_state(damaged + "/db", env, head ? head->writes : 0, builder);
      !loss.empty())
    recovered.fault += (recovered.fault.empty() ? "" : ", and ") + loss;
  recovered.head = builder.finish();
  return recovered;
}

LineSource sound_lines_of_store(const std::string& directory) {
  return [directory](const auto& visit) {
    rocksdb::Env& env = *store::with_env({}).env;
    const Fd held = store::hold(directory, /*read_only=*/true);
    const std::optional<store::Head> head = head_of(directory, env);
    store::Wreck(directory + "/db", env, head ? std::optional(head->position) : std::nullopt)
        .each_line(visit);
  };
}

LineSource sound_lines_of_export(LineSource lines) {
  return [lines = in_order(std::move(lines))](const auto& visit) {
    bool has_any = false;
    lines([&](std::string_view line) {
      has_any = true;
      visit(line);
    });
    if (has_any) return;
    throw Error(Code::kInvalid, "the export that is to fill the gaps has no line that is a record",
                "Give it as `donelog log --json` wrote it. To reformat it, as `jq` does, is an edit.");
  };
}

LineSource sound_lines_of_archive(std::vector<std::string> files) {
  return [files = std::move(files)](const auto& visit) {
    for (const std::string& file : files) {
      until_damage([&] {
        store::ArchiveFile(read_file(file, store::kMostArchiveFileBytes).value_or(""))
            .each_line([&](std::string_view line) {
              if (is_record(line)) visit(line);
            });
      });
    }
  };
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
