#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "engine/base/time.h"

namespace donelog {

// Writes metrics in Prometheus's text format, or as a line of JSON for each sample.
class Exposition {
 public:
  enum class Format { kText, kJson };
  enum class Type { kGauge, kCounter, kHistogram };
  struct Label {
    std::string_view name;
    std::string_view value;  // Any UTF-8.
  };
  using Labels = std::initializer_list<Label>;

  explicit Exposition(Format format) : format_(format) {}

  // Starts the metric `donelog_NAME`, whose samples follow. `help` is one line with no backslash.
  Exposition& metric(std::string_view name, Type type, std::string_view help);
  // `suffix` is for the series of a histogram.
  void sample(std::uint64_t value, Labels labels = {}, std::string_view suffix = {});
  void sample(Duration value, Labels labels = {}, std::string_view suffix = {});

  // Whether the rest could be read from an owner. Every answer starts with it.
  void add_up(bool is_up);

  const std::string& text() const { return text_; }

 private:
  void add(std::string_view value, Labels labels, std::string_view suffix);

  Format format_;
  std::string name_;
  std::string text_;
};

// As Prometheus spells a time: `0.0025`.
std::string in_seconds(Duration duration);

}  // namespace donelog
