#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/time.h"
#include "engine/json/json.h"

namespace donelog {

inline constexpr std::size_t kMaxEventBytes = 1024 * 1024;
inline constexpr std::size_t kMaxNameBytes = 512;
// Followed by a store's id, the source of that store's own events.
inline constexpr std::string_view kOwnSourcePrefix = "urn:donelog:";

// Throws kInvalid unless `name` can be an id, a source, a type, a stream or a cursor: 1 to kMaxNameBytes of
// UTF-8 with no control character. The message calls it `what`.
void check_name(std::string_view what, std::string_view name);

// The makings of an event.
struct Draft {
  std::string id;
  std::string source;
  std::string type;
  std::optional<std::string> subject;
  std::optional<Time> time;
  json::Raw data;
  json::Raw extensions;           // An object of further attributes.
  std::vector<std::string> tags;  // For its `tags` attribute.
};

// A valid CloudEvent 1.0 within the limits. Each way to make one throws kInvalid and names the cause.
class Event {
 public:
  // From JSON as someone wrote it.
  static Event parse(std::string_view text);
  // From text that `json::compact` has passed.
  explicit Event(std::string compact_text);
  explicit Event(const Draft& draft);

  // The JSON as given, less the white space between tokens.
  const std::string& text() const { return text_; }
  const std::string& id() const { return id_; }
  const std::string& source() const { return source_; }
  const std::string& type() const { return type_; }
  // The subject, or the source if there is none.
  const std::string& stream() const { return subject_.empty() ? source_ : subject_; }
  // As tags.h has them.
  const std::vector<std::string>& tags() const { return tags_; }

 private:
  void read_attribute(std::string_view name, json::View value);

  std::string text_;
  std::string id_;
  std::string source_;
  std::string type_;
  std::string subject_;
  std::vector<std::string> tags_;
};

}  // namespace donelog
