#include "cli/protocol/exposition.h"

#include <array>
#include <vector>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/json/codec.h"

namespace donelog {
namespace {

std::string escaped(std::string_view value) {
  std::string text;
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text;
}

}  // namespace

Exposition& Exposition::metric(std::string_view name, Type type, std::string_view help) {
  constexpr std::array kTypes{"gauge", "counter", "histogram"};
  name_ = fmt::format("donelog_{}", name);
  if (format_ == Format::kText) {
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                         kTypes.at(static_cast<std::size_t>(type)));
  }
  return *this;
}

void Exposition::sample(std::uint64_t value, Labels labels, std::string_view suffix) {
  add(std::to_string(value), labels, suffix);
}

void Exposition::sample(Duration value, Labels labels, std::string_view suffix) {
  add(in_seconds(value), labels, suffix);
}

void Exposition::add_up(bool is_up) {
  metric("up", Type::kGauge, "Whether the store's owner answered.").sample(is_up ? 1U : 0U);
}

void Exposition::add(std::string_view value, Labels labels, std::string_view suffix) {
  const std::string name = name_ + std::string(suffix);
  if (format_ == Format::kJson) {
    json::Object set;
    for (const Label& label : labels) set.add(label.name, label.value);
    text_ += json::Object()
                 .add("name", name)
                 .add("labels", json::Raw{set.text()})
                 .add("value", json::View(value))
                 .text();
  } else {
    std::vector<std::string> pairs;
    for (const Label& label : labels)
      pairs.push_back(fmt::format(R"({}="{}")", label.name, escaped(label.value)));
    text_ += fmt::format("{}{} {}", name, pairs.empty() ? "" : '{' + join(pairs, ",") + '}', value);
  }
  text_ += '\n';
}

std::string in_seconds(Duration duration) {
  return fmt::format("{}", std::chrono::duration<double>(duration).count());
}

}  // namespace donelog
