#include "cli/ui/site.h"

#include <algorithm>
#include <array>

#include "cli/protocol/local_connection.h"
#include "cli/ui/actions.h"
#include "cli/ui/event_views.h"
#include "cli/ui/loopback_auth.h"
#include "cli/ui/page_files.h"
#include "cli/ui/store_views.h"
#include "cli/ui/task_views.h"
#include "engine/client/owner_discovery.h"

namespace donelog::ui {
namespace {

// An operator would rather hear of a hung owner than wait for it.
constexpr Duration kPatience = 10s;

struct Endpoint {
  const char* method;
  const char* name;
  std::string (*answer)(PageRequest&);
};

constexpr auto kEndpoints = std::to_array<Endpoint>({
    {"GET", "news", news_view},
    {"GET", "when", when_view},
    {"GET", "store", store_view},
    {"GET", "parked", parked_view},
    {"GET", "list", list_view},
    {"GET", "choice", choice_view},
    {"GET", "task", task_view},
    {"GET", "charts", chart_view},
    {"GET", "events", events_view},
    {"GET", "names", names_view},
    {"GET", "record", record_view},
    {"POST", "ack", acknowledge},
    {"POST", "wake", wake},
    {"POST", "reopen", reopen},
    {"POST", "cancel", cancel},
    {"POST", "retry", retry},
});

void serve_file(http::Call& call) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kTypes{{
      {".html", "text/html; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".svg", "image/svg+xml"},
  }};
  const std::string name = call.arguments[1].empty() ? "index.html" : call.arguments[1];
  const auto* type =
      std::ranges::find_if(kTypes, [&](const auto& each) { return name.ends_with(each.first); });
  call.response.body = page_file(name);
  if (call.response.body.empty() || type == kTypes.end())
    throw Error(Code::kNotFound, "there is no such file");
  call.response.fields.add("content-type", type->second);
  add_protections(call.response);
}

void serve_endpoint(Site& site, const Endpoint& endpoint, http::Call& call) {
  const std::shared_ptr<const Secrets> secrets = site.keys.secrets();
  try {
    if (!site.has_store && endpoint.answer == store_view) {
      set_json(call.response, missing_store_view(site.store));
    } else {
      if (!site.has_store) throw Error(Code::kNotFound, "there is no store yet");
      // After `donelog stop` this program is about to end, and must not start the owner again.
      if (stop_mark(site.store) != site.first_stop_mark) throw Error(Code::kStopped, "the owner was stopped");
      LocalConnection connection(site.store, IfMissing::kRefuse, kPatience);
      connection.persist(Purpose::kWait, [](const Connection::Exchange& /*exchange*/) {});
      PageRequest request{call, site.store, site.tasks_only, site.board, secrets, connection};
      set_json(call.response, secrets->mask_json(endpoint.answer(request)));
    }
  } catch (const Error& error) {
    call.response = http::error_response(secrets->mask(error));
  }
  add_protections(call.response);
}

}  // namespace

http::Router router_for(Site& site, const LoopbackAuth& auth) {
  http::Router router;
  router.add_screen([&auth](const http::Request& request) { auth.admit(request); });
  router.add("GET", "/{token}/{file}", serve_file);
  for (const Endpoint& endpoint : kEndpoints) {
    router.add(endpoint.method, std::string("/{token}/api/") + endpoint.name,
               [&](http::Call& call) { serve_endpoint(site, endpoint, call); });
  }
  return router;
}

}  // namespace donelog::ui
