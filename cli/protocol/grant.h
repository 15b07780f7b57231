#pragma once

// `donelog serve` decides whether a token may use a route at all. What depends on a request's content is left
// to the owner, which alone parses it, and which is told in a field of the request what the token allows.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/http/message.h"

namespace donelog {

inline constexpr std::string_view kGrantField = "donelog-grant";

// What one request may do. An empty list sets no limit, so a request on the owner's own socket may do
// anything.
struct Grant {
  std::string token;  // Its name.
  std::vector<std::string> stream_prefixes;
  std::vector<std::string> tasks;
  std::vector<std::string> teams;
  bool may_read = true;  // If not, its conditions must keep to its streams, or they would tell of others.
  bool has_any_cursor = true;

  // Each of these throws kForbidden.
  void require_stream(std::string_view stream) const;
  void require_task(const std::string& task) const;
  // The teams that a request for `asked` gets, where none means all.
  std::vector<std::string> teams_for(std::vector<std::string> asked) const;
  // For a request that `does` something that only a process on the store's machine may.
  void require_local(std::string_view does) const;

  // "the token NAME may not …"
  Error refusal(std::string_view what, std::string hint = {}) const;
};
BOOST_DESCRIBE_STRUCT(Grant, (), (token, stream_prefixes, tasks, teams, may_read, has_any_cursor))

Grant grant_of(const http::Request& request);

}  // namespace donelog
