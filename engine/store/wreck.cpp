#include "engine/store/wreck.h"

#include <algorithm>

#include <rocksdb/env.h>

#include "engine/store/lists.h"
#include "engine/store/records.h"

namespace donelog::store {

std::string until_damage(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const Error& error) {
    if (error.code() != Code::kDamaged) throw;
    return error.what();
  }
}

Wreck::Wreck(std::string path, rocksdb::Env& env, std::optional<Position> acknowledged)
    : path_(std::move(path)), env_(env), acknowledged_(acknowledged), database_(path_, env) {
  fault_ = until_damage([&] { database_.open_records_only(); });
}

void Wreck::carve(const File& file, const LineVisitor& visit) const {
  std::string bytes;
  check(rocksdb::ReadFileToString(&env_, file.path, &bytes), "read the store");
  file.path.ends_with(".log") ? carve_log(bytes, visit) : carve_table(bytes, visit);
}

void Wreck::survey() {
  if (files_) return;
  std::vector<std::string> names;
  if (const auto status = env_.GetChildren(path_, &names); !status.IsNotFound() && !status.IsPathNotFound())
    check(status, "read the store");
  std::erase_if(names,
                [](const std::string& name) { return !name.ends_with(".sst") && !name.ends_with(".log"); });
  std::ranges::sort(names, std::greater(), [](const std::string& name) {
    return std::tuple(name.ends_with(".log"), name.size(), std::string_view(name));
  });
  std::vector<File> files;
  for (const std::string& name : names) {
    File file{path_ + '/' + name};
    carve(file, [&](std::string_view line) {
      file.first = std::min(file.first, Record(line).position());
      file.last = std::max(file.last, Record(line).position());
    });
    if (file.first <= file.last) files.push_back(std::move(file));
  }
  files_ = std::move(files);
}

const std::string* Wreck::carved(Position position) {
  survey();
  for (File& file : *files_) {
    if (position < file.first || position > file.last) file.lines.clear();
  }
  for (File& file : *files_) {
    if (position < file.first || position > file.last) continue;
    if (file.lines.empty())
      carve(file, [&](std::string_view line) { file.lines[Record(line).position()] = line; });
    if (const auto line = file.lines.find(position); line != file.lines.end()) return &line->second;
  }
  return nullptr;
}

void Wreck::each_line(const LineVisitor& visit) {
  Position end = acknowledged_.value_or(Position{});
  std::optional<RecordReader> records;
  if (database_.is_open()) {
    records.emplace(database_);
    until_damage([&] { end = std::max(end, last_position(database_)); });
  }
  if (!acknowledged_) {
    survey();
    for (const File& file : *files_) end = std::max(end, file.last);
  }
  bool is_damaged = !fault_.empty();
  // The head is only a lower bound, so where there is damage, the files may go on past what is known.
  for (Position at{1}; at <= end || is_damaged; at = at + 1) {
    std::string_view line;
    const std::string fault = records ? until_damage([&] { line = records->checked_line(at); }) : "";
    if (line.empty()) {
      if (const std::string* found = carved(at)) line = *found;
      if (at > end && line.empty()) return;
      if (fault_.empty()) fault_ = fault;
      is_damaged = true;
    }
    if (!line.empty()) visit(line);
  }
}

void Wreck::each_listed(const std::function<void(std::string_view, Position)>& visit) const {
  Database whole(path_, env_);
  until_damage([&] { whole.open_read_only(); });
  for (const std::string_view prefix : {kOlderRunPrefix, kNewestRunPrefix}) {
    if (!whole.is_open()) return;
    until_damage([&] {
      whole.scan(Family::kIndex, prefix, std::string(prefix) + '\xFF',
                 [&](std::string_view key, std::string_view value) {
                   for (const Position position : decode_run(value).positions)
                     visit(key.substr(1, key.find('\0', 2) - 1), position);
                   return true;
                 });
    });
  }
}

}  // namespace donelog::store
