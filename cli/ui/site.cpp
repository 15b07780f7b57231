#include "cli/ui/site.h"

#include <algorithm>
#include <array>

#include "cli/protocol/local_connection.h"
#include "cli/terminal/environment.h"
#include "cli/ui/page_files.h"
#include "cli/ui/store_views.h"
#include "cli/ui/task_views.h"
#include "engine/client/owner_discovery.h"
#include "engine/json/codec.h"
#include "projections/secrets/key_watch.h"

namespace donelog::ui {
namespace {

// An operator would rather hear of a hung owner than wait for it.
constexpr Duration kPatience = 10s;

struct Retry {
  std::string name;
  std::vector<Position> positions;  // None means all.
};
BOOST_DESCRIBE_STRUCT(Retry, (), (name, positions))

struct Target {
  std::string task;
  std::vector<Position> endings;
};
BOOST_DESCRIBE_STRUCT(Target, (), (task, endings))

template <class Body>
Body body_of(const PageRequest& request) {
  const std::string text = json::compact(request.call.request().body);
  return json::decode<Body>(json::View(text), json::Unknown::kRefuse);
}

std::string acknowledge(PageRequest& request) {
  const auto target = body_of<Target>(request);
  if (target.endings.empty())
    throw Error(Code::kInvalid, "an acknowledgement needs the positions of the endings that were seen");
  return json::encode(ask(request.owner, kAcknowledgeRoute,
                          {.tasks = {{.task = target.task, .only = target.endings}},
                           .executor = cli::executor(),
                           .by = cli::user_name() + " on the page"})
                          .at(0));
}

std::string wake(PageRequest& request) {
  return json::encode(ask(request.owner, kRequeueRoute,
                          {.tasks = {body_of<Target>(request).task}, .executor = cli::executor()})
                          .at(0));
}

std::string retry(PageRequest& request) {
  const auto retry = body_of<Retry>(request);
  return json::encode(request.cursors.retry(retry.name, retry.positions));
}

struct Action {
  const char* method;
  const char* name;
  std::string (*answer)(PageRequest&);
};

constexpr std::array kActions{
    Action{"GET", "news", news_view},     Action{"GET", "store", store_view},
    Action{"GET", "parked", parked_view}, Action{"GET", "list", list_view},
    Action{"GET", "task", task_view},     Action{"POST", "ack", acknowledge},
    Action{"POST", "wake", wake},         Action{"POST", "retry", retry},
};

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

}  // namespace

http::Router site_for(const std::string& store, const LoopbackAuth& auth, LiveBoard& board, KeyWatch& keys) {
  http::Router router;
  router.add_screen([&auth](const http::Request& request) { auth.admit(request); });
  router.add("GET", "/{token}/{file}", serve_file);
  for (const Action& action : kActions) {
    const auto handler = [&, &answer = action.answer, first_mark = stop_mark(store)](http::Call& call) {
      const std::shared_ptr<const Secrets> secrets = keys.secrets();
      try {
        // After `donelog stop` this program is about to end, and must not start the owner again.
        if (stop_mark(store) != first_mark) throw Error(Code::kStopped, "the owner was stopped");
        LocalConnection connection(store, IfMissing::kRefuse, kPatience);
        connection.persist(Purpose::kWait, [](const Connection::Exchange& /*exchange*/) {});
        PageRequest request{call, store, board, *secrets, connection};
        set_json(call.response, secrets->mask_json(answer(request)));
      } catch (const Error& error) {
        call.response = http::error_response(secrets->mask(error));
      }
      add_protections(call.response);
    };
    router.add(action.method, std::string("/{token}/api/") + action.name, handler);
  }
  return router;
}

}  // namespace donelog::ui
