#pragma once

#include <exception>
#include <vector>

#include "cli/owner/handlers/serve.h"
#include "cli/owner/handlers/task_grants.h"
#include "projections/secrets/key_watch.h"
#include "projections/secrets/masking.h"
#include "projections/tasks/task_service.h"

namespace donelog {

// Serves routes with the sealed keys masked in requests, and in replies and errors too, since the log may
// hold text from before a key was named. A request is held to its grant.
struct Masked {
  http::Router& router;
  KeyWatch& keys;
  TaskService& tasks;

  template <Method kMethod, class Request, class Reply, class Handler>
  void serve_call(const Route<kMethod, Request, Reply>& route, Handler handler) const {
    donelog::serve_call(router, route, [&watch = keys, handler](http::Call& call) {
      const std::shared_ptr<const Secrets> secrets = watch.secrets();
      with_masked_error(*secrets, [&] { answer<Reply>(call.response, handler(call, *secrets), *secrets); });
    });
  }

  template <Method kMethod, class Request, class Reply, class Handler>
  void serve(const Route<kMethod, Request, Reply>& route, Handler handler) const {
    serve_call(route, [*this, route, handler](http::Call& call, const Secrets& secrets) {
      return handler(admit(call.request(), call.arguments, route, secrets));
    });
  }

  // For requests that are each about one task. Those that are ready share a sync: `execute` is given them,
  // and the jobs that carry them out.
  template <class Request, class Reply, class Execute>
  void serve_together(const Route<kPost, Request, Reply>& route, Execute execute) const {
    const auto handler = [*this, route, execute](std::span<http::Exchange* const> group) {
      const std::shared_ptr<const Secrets> secrets = keys.secrets();
      std::vector<Request> requests;
      requests.reserve(group.size());
      std::vector<TaskJob> jobs;
      for (http::Exchange* exchange : group) {
        const auto fail = [&, exchange] {
          try {
            with_masked_error(*secrets, [] { throw; });
          } catch (const std::exception&) {
            exchange->failure = std::current_exception();
          }
        };
        try {
          requests.push_back(admit(exchange->request, exchange->arguments, route, *secrets));
          jobs.push_back(job_for(
              requests.back(),
              [&, exchange](Reply reply) { answer(exchange->response, std::move(reply), *secrets); }, fail));
        } catch (const std::exception&) {
          fail();
        }
      }
      with_masked_error(*secrets, [&] { execute(std::span(requests), jobs); });
    };
    router.add_grouped(std::string(name_of(kPost)), route.path, http::Thread::kWorker, handler);
  }

 private:
  template <Method kMethod, class Request, class Reply>
  Request admit(const http::Request& sent, std::span<const std::string> arguments,
                const Route<kMethod, Request, Reply>& route, const Secrets& secrets) const {
    if constexpr (requires(Request request) { request.task; })
      secrets.refuse_in(arguments[0], "the task's id");
    Request request = request_of(sent, arguments, route);
    mask_text(request, secrets);
    confine(request, grant_of(sent), tasks);
    return request;
  }

  template <class Reply>
  static void answer(http::Response& response, Reply reply, const Secrets& secrets) {
    mask_text(reply, secrets);
    set_json(response, json::encode(reply));
  }

  template <class Work>
  static void with_masked_error(const Secrets& secrets, const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      if (secrets.found_in(error.what()) || secrets.found_in(error.hint())) throw secrets.mask(error);
      throw;
    }
  }
};

}  // namespace donelog
