#include "cli/owner/handlers/posted_events.h"

#include <algorithm>

#include <fmt/core.h>

#include "cli/owner/handlers/request_limits.h"
#include "cli/protocol/grant.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/client/log_routes.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "engine/json/cut_characters.h"
#include "engine/proof/base64.h"
#include "projections/tasks/model/fact.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {
namespace {

// What curl sends when it is given no type, so it says nothing about the body.
constexpr std::string_view kFormType = "application/x-www-form-urlencoded";

// The content of a quoted string, and any other value as it is.
std::string unquoted(std::string_view value) {
  std::string plain;
  std::size_t i = 1;
  if (!value.starts_with('"')) return std::string(value);
  for (; i + 1 < value.size() && value[i] != '"'; ++i) plain += value[value[i] == '\\' ? ++i : i];
  return i + 1 == value.size() && value[i] == '"' ? plain : std::string(value);
}

// Node and Java write a header's text in ISO 8859-1, as HTTP once asked.
std::string from_latin1(std::string_view bytes) {
  std::string text;
  for (const char c : bytes) {
    const auto code = static_cast<unsigned char>(c);
    if (code >= 0x80) text += static_cast<char>(0xC0 | (code >> 6));
    text += code >= 0x80 ? static_cast<char>(code & 0xBF) : c;
  }
  return text;
}

bool can_be_uri(std::string_view text) {
  return http::percent_decode(text) && std::ranges::all_of(text, [](char c) {
           return c > ' ' && c <= '~' && std::string_view("\"<>\\^`{|}").find(c) == std::string_view::npos;
         });
}

// The binding has a value unquoted first, and then percent-decoded. Most SDKs encode nothing, so a value
// that cannot have been encoded is kept as it was sent.
std::string attribute_of(std::string_view name, std::string_view value) {
  const std::string plain = unquoted(is_utf8(value) ? std::string(value) : from_latin1(value));
  const auto decoded = http::percent_decode(plain);
  const bool is_uri = name == "ce-source" || name == "ce-dataschema";
  return decoded && (is_uri ? can_be_uri(*decoded) : is_utf8(*decoded)) ? *decoded : plain;
}

std::optional<std::string> as_json(std::string_view body) {
  try {
    return json::compact(body);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Adds the members that hold a binary-mode body and its type.
void add_data(json::Object& event, const http::Request& request, const std::string& type) {
  const std::string& body = request.body;
  const bool is_untyped = type.empty() || type == kFormType;
  if (is_untyped && body.empty()) return;
  std::optional<std::string> data = is_untyped ? as_json(body) : std::nullopt;
  if (!data && !type.empty()) event.add("datacontenttype", *request.fields.find("content-type"));
  if (body.empty()) return;
  if (type.ends_with("/json") || type.ends_with("+json")) data = json::compact(body);
  const bool is_text =
      is_untyped || type.starts_with("text/") || type.ends_with("/xml") || type.ends_with("+xml");
  if (data) {
    event.add("data", json::View(*data));
  } else if (is_text && is_utf8(body)) {
    event.add("data", body);
  } else {
    event.add("data_base64", to_base64(body));
  }
}

std::optional<Event> binary_event(const http::Request& request, const std::string& type) {
  std::optional<json::Object> event;
  request.fields.for_each([&](std::string_view name, std::string_view value) {
    if (!name.starts_with("ce-")) return;
    if (name == "ce-data" || name == "ce-data_base64") {
      throw Error(Code::kInvalid, fmt::format("the header {} names no attribute", name),
                  "In binary mode, the data is the body.");
    }
    (event ? *event : event.emplace()).add(name.substr(3), attribute_of(name, value));
  });
  if (!event) return std::nullopt;
  add_data(*event, request, type);
  return Event::parse(event->text());
}

std::vector<Event> batch_events(std::string_view body) {
  const std::string text = json::compact_unmended(body, /*envelope=*/2).text;
  if (json::View(text).kind() != json::Kind::kArray)
    throw Error(Code::kInvalid, "a batch must be a JSON array");
  check_length(json::View(text), "the batch");
  std::vector<Event> events;
  for (json::Items item{json::View(text)}; item.next();) {
    try {
      Event event = Event::parse(item.value().text());
      refuse_reserved(event);
      events.push_back(std::move(event));
    } catch (const Error& error) {
      throw error.with_message(fmt::format("event {} of the batch: {}", events.size() + 1, error.what()));
    }
  }
  return events;
}

// What a query makes of a name that was put in it without being encoded.
std::string as_read_from_query(std::string name) {
  std::ranges::replace(name, '+', ' ');
  return http::percent_decode(name).value_or(name);
}

// A guard on another stream is allowed, but one that lost a character to the query would guard nothing.
void refuse_near_miss(const std::string& guarded, std::span<const Event> events) {
  if (std::ranges::find(events, guarded, &Event::stream) != events.end()) return;
  const std::string read = as_read_from_query(guarded);
  for (const Event& event : events) {
    if (as_read_from_query(event.stream()) != read) continue;
    throw Error(
        Code::kInvalid,
        fmt::format("expect guards the stream {}, but the event's is {}", in_quotes(guarded),
                    in_quotes(event.stream())),
        "In a query, write + as %2B and % as %25. For the events' one stream, expect=VERSION will do.");
  }
}

// STREAM@VERSION, or a bare VERSION for the events' one stream.
Expectation expectation_of(std::string_view text, std::span<const Event> events) {
  constexpr const char* kHint = "Write expect=VERSION, or expect=STREAM@VERSION. 0 means a new stream.";
  const std::size_t at = text.rfind('@');
  const auto version = parse_number(text.substr(at + 1));
  if (!version)
    throw Error(Code::kInvalid, fmt::format("expect={} names no version", in_quotes(text)), kHint);
  if (at != std::string_view::npos) {
    check_name("stream", text.substr(0, at));
    refuse_near_miss(std::string(text.substr(0, at)), events);
    return {std::string(text.substr(0, at)), Version{*version}};
  }
  if (events.empty() ||
      std::ranges::adjacent_find(events, std::not_equal_to(), &Event::stream) != events.end()) {
    throw Error(Code::kInvalid, "expect names no stream, and the batch is not for just one", kHint);
  }
  return {events[0].stream(), Version{*version}};
}

void require_streams(const Grant& grant, const PostedEvents& posted) {
  for (const Event& event : posted.events) grant.require_stream(event.stream());
  if (grant.may_read) return;
  for (const Expectation& expected : posted.expectations) grant.require_stream(expected.stream);
  if (!posted.condition) return;
  const std::vector<Alternative>& query = posted.condition->unless.query;
  if (query.empty()) grant.require_stream("");
  for (const Alternative& each : query)
    grant.require_stream(each.stream.empty() ? each.stream_prefix : each.stream);
}

}  // namespace

PostedEvents read_posted_events(const http::Request& request) {
  const std::string type = request.media_type();
  const bool names_mode = type.starts_with("application/cloudevents");
  if (names_mode && !type.ends_with("+json") && type.find('+') != std::string::npos) {
    throw http::Refusal(415, fmt::format("events in {} cannot be read", in_quotes(type)),
                        fmt::format("Send {}.", kStructuredType));
  }
  std::optional<Event> binary = names_mode ? std::nullopt : binary_event(request, type);
  PostedEvents posted;
  posted.is_batch = names_mode ? type.starts_with("application/cloudevents-batch")
                               : !binary && trim(without_bom(request.body)).starts_with('[');
  if (posted.is_batch) {
    posted.events = batch_events(request.body);
  } else {
    refuse_reserved(posted.events.emplace_back(binary ? std::move(*binary) : Event::parse(request.body)));
  }
  const http::Parameters parameters(request.target, {"expect", "unless", "after"});
  for (const std::string& text : parameters.all("expect"))
    posted.expectations.push_back(expectation_of(text, posted.events));
  const std::optional<std::uint64_t> after = parameters.number("after");
  if (const auto unless = parameters.text("unless")) {
    posted.condition = Condition{{.query = parse_query(*unless)}, Position{after.value_or(0)}};
  } else if (after) {
    throw Error(Code::kInvalid, "`after` is a part of a condition, and there is no `unless`",
                "Give the query that was read as `unless`.");
  }
  require_streams(grant_of(request), posted);
  return posted;
}

}  // namespace donelog
