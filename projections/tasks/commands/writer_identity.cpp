#include "projections/tasks/commands/writer_identity.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/log/own_source.h"

namespace donelog {
namespace {

constexpr std::string_view kKey = "writers";
constexpr std::size_t kEpochDigits = 12;

}  // namespace

WriterIdentity::WriterIdentity(LocalLog& log, StateStore& state) : log_(log), state_(state) {
  const std::string stored = state.get(kKey).value_or(own_source(log.id()));
  for (const std::string_view writer : split(stored, ' ')) writers_.emplace_back(writer);
}

void WriterIdentity::begin_epoch() {
  std::vector<std::string> writers{source()};
  for_each_record(
      log_, {.filter = {source(), {std::string(kRestoredType)}}, .archive = ArchiveUse::kNone},
      [&](const Record& record) {
        if (record.event()["source"].string() != source()) return;
        writers.push_back(source() + kEpochMark + record.event()["id"].string().substr(0, kEpochDigits));
      });
  state_.write({{std::string(kKey), join(writers, " ")}}, Durability::kSynced);
  writers_ = std::move(writers);
}

Ref ref_in_request(std::string_view writer, std::string_view request, std::size_t index) {
  const std::string_view source = source_of(writer);
  return {std::string(source), fmt::format("{}.{}{}", request, index + 1, writer.substr(source.size()))};
}

}  // namespace donelog
