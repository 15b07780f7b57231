#include "engine/log/event.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <utility>
#include <vector>

#include <boost/url/parse.hpp>
#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/json/cut_characters.h"
#include "engine/log/attributes.h"
#include "engine/log/tags.h"

namespace donelog {
namespace {

constexpr auto kUsualNames =
    std::to_array<std::string_view>({"specversion", "id", "source", "type", "subject", "time", "data"});

[[noreturn]] void refuse(const std::string& message) {
  throw Error(Code::kInvalid, message,
              R"(An event looks like {"specversion":"1.0","id":"1","source":"ci","type":"build.passed",)"
              R"("subject":"main","data":{}}.)");
}

[[noreturn]] void refuse_twice(std::string_view name) {
  refuse(fmt::format("the event has {} twice", in_quotes(name)));
}

std::string text_of(std::string_view name, json::View value) {
  if (value.kind() != json::Kind::kString) refuse(fmt::format("the event's {} must be a string", name));
  std::string text = value.string();
  check_name(name == "subject" ? "stream (subject)" : name, text);
  return text;
}

void check_source(const std::string& source) {
  // Most events have the source of the one before.
  thread_local std::string known_good;
  if (source == known_good) return;
  if (!boost::urls::parse_uri_reference(source)) {
    throw Error(
        Code::kInvalid, fmt::format("the source {} is not a URI reference", in_quotes(source)),
        "Use a name such as ci/nightly or urn:fleet:dev1, and percent-encode spaces and non-ASCII text.");
  }
  known_good = source;
}

bool is_base64(std::string_view text) {
  const std::size_t padding = text.size() - (text.find_last_not_of('=') + 1);
  return text.size() % 4 == 0 && padding <= 2 &&
         std::ranges::all_of(text.substr(0, text.size() - padding),
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '/'; });
}

void check_other_attribute(std::string_view name, json::View value) {
  if (name == "time") {
    const std::string time = text_of(name, value);
    if (!parse_rfc3339(time)) {
      refuse(fmt::format("the event's time {} is not like 2026-07-03T14:05:00Z (RFC 3339)", in_quotes(time)));
    }
  } else if (name == "datacontenttype") {
    text_of(name, value);
  } else if (name == "dataschema") {
    if (!boost::urls::parse_uri(text_of(name, value)))
      refuse("the event's dataschema is not an absolute URI");
  } else if (name == "data_base64") {
    if (value.kind() != json::Kind::kString || !is_base64(value.string())) {
      refuse("the event's data_base64 is not base64");
    }
  } else {
    check_attribute_name(name);
  }
}

std::string text_of(const Draft& draft) {
  json::Object event;
  event.add("specversion", "1.0");
  const auto add = [&](std::string_view name, std::string_view value) {
    // Checked before it is quoted, which would mend bad UTF-8 and so make two ids one.
    check_name(name == "subject" ? "stream" : name, value);
    event.add(name, value);
  };
  add("id", draft.id);
  add("source", draft.source);
  add("type", draft.type);
  if (draft.subject) add("subject", *draft.subject);
  if (draft.time) event.add("time", *draft.time);
  if (!draft.tags.empty()) {
    const std::string words = join(draft.tags, " ");
    std::ranges::for_each(draft.tags, check_tag);
    check_new_tags(words);
    event.add("tags", words);
  }
  if (!draft.extensions.text.empty()) event.add_all(json::View(draft.extensions.text));
  if (!draft.data.text.empty()) event.add("data", draft.data);
  return event.text();
}

}  // namespace

void check_name(std::string_view what, std::string_view name) {
  if (name.empty()) {
    throw Error(Code::kInvalid, fmt::format("the {} is empty", what),
                "If it came from a shell variable, check that the variable is set.");
  }
  if (name.size() > kMaxNameBytes) {
    throw Error(
        Code::kInvalid,
        fmt::format("the {} is {} bytes long, over the limit of {}", what, name.size(), kMaxNameBytes),
        "Use a shorter name, and put the rest in the event's data.");
  }
  if (std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; })) return;
  if (!is_utf8(name) || has_control(name)) {
    throw Error(Code::kInvalid,
                fmt::format("the {} {} {}", what, in_quotes(name),
                            is_utf8(name) ? "holds a control character" : "is not UTF-8"),
                "A name is one line of UTF-8 text.");
  }
}

Event Event::parse(std::string_view text) {
  auto [compact, has_cut_character] = json::compact_unmended(text, /*envelope=*/1);
  if (json::View(compact).kind() == json::Kind::kObject) check_new_attributes(json::View(compact));
  return Event(has_cut_character ? json::compact(compact, /*envelope=*/1) : std::move(compact));
}

Event::Event(const Draft& draft) : Event(text_of(draft)) {}

Event::Event(std::string compact_text) : text_(std::move(compact_text)) {
  if (text_.size() > kMaxEventBytes) {
    throw Error(Code::kInvalid, fmt::format("the event is {} bytes, over the limit of 1 MiB", text_.size()),
                "Keep a large payload in a file, and record the file's path.");
  }
  const json::View event(text_);
  if (event.kind() != json::Kind::kObject) refuse("an event must be a JSON object");

  std::bitset<kUsualNames.size()> usual;
  std::vector<std::string> names;  // The others.
  bool has_version = false;
  int payloads = 0;
  for (json::Items member(event); member.next();) {
    const std::string_view name = member.name();
    const auto index = static_cast<std::size_t>(std::ranges::find(kUsualNames, name) - kUsualNames.begin());
    if (index == usual.size()) {
      names.emplace_back(name);
    } else if (usual[index]) {
      refuse_twice(name);
    } else {
      usual.set(index);
    }
    if (!member.value()) continue;  // CloudEvents treats null as unset.
    has_version = has_version || name == "specversion";
    payloads += static_cast<int>(name == "data" || name == "data_base64");
    read_attribute(name, member.value());
  }
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) refuse_twice(*twice);
  if (payloads > 1) refuse("the event has both data and data_base64");
  if (!has_version) refuse("the event has no specversion");
  if (id_.empty()) refuse("the event has no id");
  if (source_.empty()) refuse("the event has no source");
  if (type_.empty()) refuse("the event has no type");
}

void Event::read_attribute(std::string_view name, json::View value) {
  if (name == "id") {
    id_ = text_of(name, value);
  } else if (name == "source") {
    source_ = text_of(name, value);
    check_source(source_);
  } else if (name == "type") {
    type_ = text_of(name, value);
  } else if (name == "subject") {
    subject_ = text_of(name, value);
  } else if (name == "specversion") {
    if (value.string() != "1.0") refuse(R"(the event's specversion must be "1.0")");
  } else {
    check_other_attribute(name, value);
    add_tags(name, value, tags_);
  }
}

}  // namespace donelog
