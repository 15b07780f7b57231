#include "projections/tasks/views/text_reader.h"

#include <algorithm>

#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog {
namespace {

// Nothing unless that record is a result of the task.
json::Raw data_in(const std::string& line, const std::string& task) {
  const Record record(line);
  const json::View data = record.event()["data"]["data"];
  const bool is_result = record.type() == "task.result_written" && record.stream() == task;
  // A remnant does not say whether it had any.
  if (is_result && record.is_remnant() && !record.archive_mark().is_redacted) return {R"("[archived]")"};
  return {is_result && data ? std::string(data.text()) : ""};
}

}  // namespace

Ending with_texts_located(const Task& task, Ending ending) {
  if (const Run* run = task.run_cited(ending.start, ending.attempt)) ending.started = run->position;
  const auto original =
      std::ranges::find_if(task.endings, [&](const Ending& each) { return each.ref == ending.reopens; });
  if (original != task.endings.end())
    std::tie(ending.text, ending.repeat) = std::tie(original->text, original->repeat);
  return ending;
}

json::Raw data_of_result(Log& log, Position position) {
  // One request records both.
  return position > Position{1} ? data_in(line_at(log, position - 1, ArchiveUse::kOptional),
                                          Record(line_at(log, position, ArchiveUse::kNone)).stream())
                                : json::Raw{};
}

std::string TextReader::line_of(Position position) const {
  const auto kept = ending_lines_.find(position);
  return kept != ending_lines_.end() ? kept->second : line_at(log_, position, ArchiveUse::kOptional);
}

bool TextReader::has_room(std::size_t bytes) {
  constexpr std::size_t kBytesInFull = 16 * 1024 * 1024;
  bytes_ += bytes;
  return bytes_ <= kBytesInFull;
}

EndingText TextReader::read(const Ending& ending) {
  constexpr std::size_t kCharactersOnceCut = 200;
  EndingText text{.details = {.team = ending.team, .group = ending.fan_out}};
  if (ending.duration) text.details.duration = to_seconds(*ending.duration);
  Position position = ending.position;
  if (ending.reopens) position = log_.find(ending.reopens->source, ending.reopens->id).value_or(position);
  ending_lines_.clear();
  if (!brief_) {
    // The record before may be another task's, so it is not worth a read of the archive.
    for_each_record(log_, {.from = position - 1, .to = position, .archive = ArchiveUse::kNone},
                    [&](const Record& record) {
                      if (!record.is_remnant()) ending_lines_[record.position()] = record.line();
                    });
  }
  if (ending.text != Position{} || ending.reopens) {
    const Position holder = ending.text != Position{} ? ending.text : position;
    const std::string line = line_of(holder);
    const json::View data = Record(line).event()["data"];
    const auto fitted = [&](const json::View value) {
      std::string whole = value.string();
      return has_room(whole.size()) ? whole : shorten(whole, kCharactersOnceCut);
    };
    text.reason = fitted(data["reason"]);
    if (const json::View report = data[holder == position ? "report" : "report_path"])
      text.report = fitted(report);
  }
  if (!brief_) read_details(ending, position, text.details);
  return text;
}

EndingDetails TextReader::read(const Run& run) {
  EndingDetails details{.team = run.team, .group = run.fan_out};

  if (!brief_) read_start(run.position, details);
  return details;
}

void TextReader::read_start(Position position, EndingDetails& details) {
  const std::string line = line_at(log_, position, ArchiveUse::kOptional);
  const json::View data = Record(line).event()["data"];
  details.title = data["title"].string();
  if (data["directory"]) details.directory = data["directory"].string();
}

void TextReader::read_details(const Ending& ending, Position position, EndingDetails& details) {
  const std::string line = line_of(position);
  const Record record(line);
  const json::View ended = record.event()["data"];
  details.directory = ended["directory"].string();
  if (ending.started != Position{}) read_start(ending.started, details);
  if (const json::View output = ended["output"]; output && has_room(output.text().size()))
    details.output = json::decode<LastOutput>(output);
  if (ended["sha256"].string().empty() || !has_room(0)) return;  // It has no result.
  if (position > Position{1}) details.data = data_in(line_of(position - 1), record.stream());
  if (details.data.text.empty() && ending.repeat != Position{})
    details.data = data_in(line_of(ending.repeat), record.stream());
  if (!has_room(details.data.text.size())) details.data = {};
}

}  // namespace donelog
