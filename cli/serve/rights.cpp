#include "cli/serve/rights.h"

#include <algorithm>

#include <fmt/core.h>

#include "cli/protocol/grant.h"
#include "cli/protocol/import_routes.h"
#include "cli/protocol/maintenance_routes.h"
#include "cli/protocol/owner_routes.h"
#include "cli/protocol/proof_routes.h"
#include "cli/protocol/task_routes.h"
#include "cli/protocol/version.h"
#include "engine/base/unicode.h"
#include "engine/client/cursor_routes.h"
#include "engine/client/log_routes.h"
#include "engine/client/owner_discovery.h"
#include "projections/secrets/secrets.h"

namespace donelog::serve {
namespace {

struct Right {
  Scope scope;
  std::string_view method;
  std::vector<std::string> segments;
};

// Admin has all of these. A route that is not here is closed to every token.
std::vector<Right> all_rights() {
  std::vector<Right> rights;
  const auto add = [&]<Method kMethod, class Request, class Reply>(
                       Scope scope, const Route<kMethod, Request, Reply>& route) {
    const std::vector<std::string_view> segments = split(route.path.substr(1), '/');
    rights.push_back({scope, name_of(kMethod), {segments.begin(), segments.end()}});
  };
  const auto allow = [&](Scope scope, const auto&... routes) { (add(scope, routes), ...); };
  allow(Scope::kAppend, kAppendRoute, kImportRoute, kSharedRowsRoute);
  allow(Scope::kRead, kReadRoute, kWaitRoute, kHeadRoute, kStreamsRoute, kTypesRoute, kCheckpointRoute,
        kProofRoute, kAuditRoute, kComparisonRoute, kMetricsRoute);
  allow(Scope::kRead, kListCursorsRoute, kOpenCursorRoute, kDropCursorRoute, kFetchRoute, kAckRoute,
        kNackRoute, kReleaseRoute, kParkedRoute, kRetryRoute, kSeekRoute);
  for (const Scope scope : {Scope::kRead, Scope::kCollector})
    allow(scope, kStatusRoute, kTaskRoute, kHistoryRoute, kSummaryRoute, kActivityRoute);
  allow(Scope::kExecutor, kStartRoute, kBeatRoute, kObserveRoute, kFinishRoute, kExitRoute);
  allow(Scope::kCollector, kAcknowledgeRoute, kRequeueRoute);
  allow(Scope::kAdmin, kVerifyRoute, kRedactRoute);
  return rights;
}

// Where two of a token's scopes name a route, the first in the table counts, which is the wider.
Scope scope_for(const Token& token, const http::Request& request) {
  static const std::vector<Right> rights = all_rights();
  const std::vector<std::string> path = http::path_segments(request.target);
  const std::string_view method = request.method == "HEAD" ? "GET" : std::string_view(request.method);
  std::vector<std::string> needed;
  for (const Right& right : rights) {
    if (right.method != method || !http::match_path(right.segments, path)) continue;
    if (token.has(Scope::kAdmin)) return Scope::kAdmin;
    if (token.has(right.scope)) return right.scope;
    needed.emplace_back(name_of(right.scope));
  }
  Secrets secrets;
  secrets.add_tokens();
  throw Grant{token.name}.refusal(
      fmt::format("use {} {}", shorten(request.method, 16),
                  in_quotes(secrets.mask(http::path_of(request.target)))),
      needed.empty() ? "No token may. If there is such a route, it is only on the store's own socket."
                     : fmt::format("That takes the scope {}.", join(needed, " or ")));
}

// Any other could speak to the owner in the server's name, or bring it the token.
bool is_passed_on(std::string_view field) {
  return field.starts_with("ce-") || field == "content-type" || field == "accept" || field == "last-event-id";
}

}  // namespace

http::Fields admit(const Token& token, const http::Request& request) {
  const Scope scope = scope_for(token, request);
  Grant grant{
      .token = token.name, .may_read = token.has(Scope::kRead), .has_any_cursor = scope == Scope::kAdmin};
  if (scope == Scope::kAppend) grant.stream_prefixes = token.stream_prefixes;
  if (scope == Scope::kExecutor) grant.tasks = token.tasks;
  if (scope == Scope::kCollector) grant.teams = token.teams;

  http::Fields fields;
  request.fields.for_each([&](std::string_view name, std::string_view value) {
    if (is_passed_on(name)) fields.add(name, value);
  });
  fields.add(kGrantField, json::encode(grant, json::Empty::kOmit));
  // An older owner would not heed the grant. This makes it leave.
  fields.add(kVersionField, program_version());
  return fields;
}

}  // namespace donelog::serve
