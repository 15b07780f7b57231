#include "cli/client/pickup/collector_calls.h"

#include <algorithm>

#include "cli/client/args/settings.h"
#include "cli/terminal/environment.h"
#include "projections/wakes/runner/enable_file.h"

namespace donelog::cli {
namespace {

std::uint32_t count_of(const Invocation& call, std::string_view flag, std::uint64_t least) {
  return static_cast<std::uint32_t>(*call.count(flag, least, 1'000'000));
}

PickupSettings settings_of(const Invocation& call) {
  call.duration("escalate-after");  // Its reader leaves a bad value to be named here.
  return {.store = call.store(),
          .policy = WakePolicy{.batch = count_of(call, "batch", 1),
                               .max = count_of(call, "max", 1),
                               .wakes_per_hour = count_of(call, "wakes-per-hour", 0),
                               .remind = *call.duration("remind"),
                               .executor = executor(),
                               .gather = *call.duration("gather"),
                               .in_flight = count_of(call, "in-flight", 0)},
          .retries = count_of(call, "retries", 0),
          .backoff = *call.duration("backoff"),
          .timeout = call.positive_duration("timeout"),
          .prompts_have_output = call.is_on("output")};
}

// An escalation on the command line counts as if it ended the settings.
std::vector<Collector> collectors_of(const Invocation& pickup) {
  std::vector<IniLine> lines = read_settings_lines(pickup.store());
  for (const Given& given : pickup.input().flags) {
    if (given.origin.empty() && given.flag.starts_with("escalate-"))
      lines.push_back(
          {IniLine::Kind::kSetting, 0, std::string(kDefaultCollector), given.flag, given.text, given.text});
  }
  CollectorSettings read = read_collectors(lines, settings_path(pickup.store()));
  if (!read.faults.empty()) throw Error(read.faults.front());
  return std::move(read.collectors);
}

}  // namespace

std::vector<CollectorCall> collector_calls(Invocation& pickup) {
  const Command& command = command_named("pickup");
  std::vector<Collector> collectors = collectors_of(pickup);
  std::map<std::string, CommandInput> sections = read_settings(command, pickup.store()).collectors;
  CommandInput pace;
  std::ranges::copy_if(pickup.input().flags, std::back_inserter(pace.flags), [](const Given& given) {
    return given.origin.empty() && std::ranges::count(kPacingKeys, given.flag) > 0;
  });
  std::vector<CollectorCall> calls;
  for (Collector& collector : collectors) {
    CommandInput input = calls.empty() ? pickup.input() : sections[collector.name];
    input.fall_back_on(pace);
    auto call = std::make_unique<Invocation>(command, std::move(input), pickup.store(), pickup.out());
    PickupSettings settings = settings_of(*call);
    settings.enable_file = pickup.path("enable-file").value_or(pickup.store() + '/' + kEnableFile);
    settings.policy.collector = collector.name;
    collector.remind = settings.policy.remind;
    calls.push_back({std::move(call), std::move(settings)});
  }
  for (CollectorCall& each : calls) {
    if (collectors.size() > 1) each.settings.policy.collectors = collectors;
  }
  return calls;
}

}  // namespace donelog::cli
