#include "engine/log/filter.h"

#include <fnmatch.h>

#include <algorithm>
#include <iterator>
#include <set>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/log/tags.h"

namespace donelog {
namespace {

// `Terms` is an Alternative, or the same members of a Filter. `tags` are sorted.
template <class Terms>
bool passes(const Terms& terms, const std::string& stream, const std::string& type,
            const std::vector<std::string>& tags) {
  return (terms.stream.empty() || terms.stream == stream) && stream.starts_with(terms.stream_prefix) &&
         std::ranges::all_of(terms.tags,
                             [&](const std::string& tag) { return std::ranges::binary_search(tags, tag); }) &&
         (terms.types.empty() || std::ranges::any_of(terms.types, [&](const std::string& glob) {
            return matches_glob(glob, type);
          }));
}

bool passes_all(const Filter& filter, const std::string& stream, const std::string& type,
                const std::vector<std::string>& tags) {
  return passes(filter, stream, type, tags) &&
         (filter.query.empty() || std::ranges::any_of(filter.query, [&](const Alternative& each) {
            return passes(each, stream, type, tags);
          }));
}

template <class Terms>
std::size_t checked_terms(const Terms& terms) {
  if (!terms.stream.empty()) check_name("stream", terms.stream);
  if (!terms.stream_prefix.empty()) check_name("stream prefix", terms.stream_prefix);
  for (const std::string& type : terms.types) check_name("type", type);
  std::ranges::for_each(terms.tags, check_tag);
  return terms.types.size() + terms.tags.size();
}

template <class Terms>
std::string words_for(const Terms& terms, const std::string& more) {
  std::vector<std::string> parts;
  if (!terms.stream.empty()) parts.push_back("stream " + terms.stream);
  if (!terms.stream_prefix.empty()) parts.push_back("streams that start " + terms.stream_prefix);
  if (!terms.types.empty()) parts.push_back("type " + join(terms.types, " or "));
  if (!terms.tags.empty()) parts.push_back("tag " + join(terms.tags, " and "));
  if (!more.empty()) parts.push_back(more);
  return parts.empty() ? "every record" : join(parts, ", ");
}

}  // namespace

bool Filter::matches(const Event& event) const {
  return passes_all(*this, event.stream(), event.type(), event.tags());
}

bool Filter::matches(const Record& record) const {
  const bool needs_tags =
      !tags.empty() || std::ranges::any_of(query, [](const Alternative& each) { return !each.tags.empty(); });
  return passes_all(*this, record.stream(), record.type(),
                    needs_tags ? tags_of(record.event()) : std::vector<std::string>());
}

bool matches_glob(const std::string& glob, const std::string& type) {
  return glob == type || fnmatch(glob.c_str(), type.c_str(), 0) == 0;
}

std::vector<Alternative> parse_query(std::string_view text) {
  constexpr const char* kHint =
      R"(A query looks like [{"types":["seat.taken"],"tags":["course:c1"]},{"stream_prefix":"order-"}].)";
  if (text.size() > kMaxQueryBytes) {
    throw Error(Code::kInvalid, fmt::format("the query is {} bytes, over the limit of 32 KiB", text.size()),
                "Give the events a tag in common, and ask for that.");
  }
  Filter filter;
  try {
    const std::string compact = json::compact(text);
    if (json::View(compact).kind() != json::Kind::kArray) throw Error(Code::kInvalid, "it is not an array");
    for (json::Items each{json::View(compact)}; each.next();) {
      // Each of these would match every record, which is not what an unset variable meant.
      if (!each.value()) throw Error(Code::kInvalid, "an alternative is null");
      if (each.value()["stream"].text() == R"("")") check_name("stream", "");
      filter.query.push_back(json::decode<Alternative>(each.value(), json::Unknown::kRefuse));
      std::set<std::string> names;
      for (json::Items member(each.value()); member.next();) {
        if (!names.emplace(member.name()).second)
          throw Error(Code::kInvalid, fmt::format("an alternative has `{}` twice", member.name()));
      }
    }
  } catch (const Error& error) {
    throw Error(Code::kInvalid, fmt::format("the query cannot be read: {}", error.what()), kHint);
  }
  check_filter(filter);
  return std::move(filter.query);
}

void check_filter(const Filter& filter) {
  std::size_t terms = checked_terms(filter);
  for (const Alternative& each : filter.query) terms += 1 + checked_terms(each);
  if (terms <= kMaxFilterTerms) return;
  throw Error(Code::kInvalid,
              fmt::format("the query has {} alternatives, types and tags, over the limit of {}", terms,
                          kMaxFilterTerms),
              "Give the events a tag in common, and ask for that.");
}

std::string describe(const Filter& filter) {
  std::vector<std::string> alternatives;
  std::ranges::transform(filter.query, std::back_inserter(alternatives),
                         [](const Alternative& each) { return '(' + words_for(each, {}) + ')'; });
  return words_for(filter, join(alternatives, " or "));
}

}  // namespace donelog
