#include <fmt/core.h>

#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/request_limits.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "engine/log/moment.h"
#include "engine/store/store.h"
#include "projections/secrets/key_watch.h"
#include "projections/secrets/masking.h"
#include "projections/tasks/task_service.h"
#include "projections/tasks/unrecorded.h"

namespace donelog {
namespace {

// A call on a task route, with the keys that must neither go in nor come out.
struct Guarded {
  http::Call& call;
  const Secrets& secrets;

  template <class Request>
  Request body_of(std::size_t envelope = 1) const {
    const http::Parameters none(call.request().target, {});
    const std::string text = checked_body(call.request().body, envelope);
    auto request = json::decode<Request>(json::View(text), json::Unknown::kRefuse);
    mask_task_text(request, secrets);
    return request;
  }

  // The log may hold text from before a key was named.
  template <class Reply>
  void answer(Reply reply) const {
    mask_task_text(reply, secrets);
    set_json(call.response, json::encode(reply));
  }
};

void add(http::Router& router, const Backend& backend, std::string method, std::string_view path,
         std::function<void(const Guarded&)> handler) {
  router.add(std::move(method), path, [&backend, handler = std::move(handler)](http::Call& call) {
    const std::shared_ptr<const Secrets> secrets = backend.keys.secrets();
    try {
      handler({call, *secrets});
    } catch (const Error& error) {
      if (secrets->found_in(error.what()) || secrets->found_in(error.hint())) throw secrets->mask(error);
      throw;
    }
  });
}

// The path names it, and the body need not.
void take_from_path(const http::Call& call, std::string& member) {
  const std::string& named = call.arguments[0];
  if (!member.empty() && member != named) {
    throw Error(Code::kInvalid,
                fmt::format("the path names {}, but the body {}", in_quotes(named), in_quotes(member)));
  }
  member = named;
}

// A request about the task that the path names.
template <class Request>
Request command_of(const Guarded& in) {
  in.secrets.refuse_in(in.call.arguments[0], "the task's id");
  auto request = in.body_of<Request>();
  take_from_path(in.call, request.task);
  return request;
}

void read_count(const http::Parameters& parameters, std::string_view name, std::uint32_t& count) {
  count = static_cast<std::uint32_t>(parameters.number(name, UINT32_MAX).value_or(count));
}

std::optional<Position> as_of_in(const http::Parameters& parameters, Log& log) {
  const auto text = parameters.text("as_of");
  if (!text) return std::nullopt;
  if (const auto position = parse_number(*text)) return Position{*position};
  if (const auto time = parse_rfc3339(*text)) return moment_at(log, last_instant_of(*text, *time)).position;
  throw Error(Code::kInvalid,
              fmt::format("as_of must be a position or an RFC 3339 time, not {}", in_quotes(*text)),
              "Write a time as 2026-07-03T14:05:00Z, and the + of an offset as %2B.");
}

StatusQuery status_query_of(const http::Request& request, Log& log) {
  const http::Parameters parameters(
      request.target, {"task", "inbox", "skip_adopted", "state", "after", "limit", "as_of", "endings"});
  StatusQuery query{.tasks = parameters.all("task"),
                    .inbox = parameters.flag("inbox"),
                    .skip_adopted = parameters.flag("skip_adopted"),
                    .after = parameters.text("after").value_or(""),
                    .as_of = as_of_in(parameters, log)};
  if (const auto state = parameters.text("state")) query.state = parse_state(*state);
  read_count(parameters, "limit", query.limit);
  if (parameters.text("endings")) read_count(parameters, "endings", query.endings.emplace());
  return query;
}

WakePolicy policy_of(const http::Request& request) {
  const http::Parameters parameters(request.target, {"batch", "max", "wakes_per_hour", "remind", "executor"});
  WakePolicy policy{.executor = parameters.text("executor").value_or("")};
  read_count(parameters, "batch", policy.batch);
  read_count(parameters, "max", policy.max);
  read_count(parameters, "wakes_per_hour", policy.wakes_per_hour);
  policy.remind = parameters.duration("remind").value_or(policy.remind);
  return policy;
}

template <class Reply, class Request>
void add_task_command(http::Router& router, std::string_view verb, const Backend& backend,
                      Reply (Tasks::*method)(const Request&)) {
  add(router, backend, "POST", fmt::format("/v1/tasks/{{task}}/{}", verb),
      [&backend, method](const Guarded& in) {
        const auto request = command_of<Request>(in);
        // What was saved came first, and an exit must not count as a death before it.
        record_unrecorded(backend.directory, backend.tasks, *backend.keys.secrets());
        in.answer((backend.tasks.*method)(request));
      });
}

void add_routes(http::Router& router, const Backend& backend) {
  Tasks& tasks = backend.tasks;
  Log& log = backend.store.log();
  add(router, backend, "GET", "/v1/tasks",
      [&](const Guarded& in) { in.answer(tasks.query(status_query_of(in.call.request(), log))); });
  add(router, backend, "GET", "/v1/tasks/{task}", [&](const Guarded& in) {
    const http::Parameters parameters(in.call.request().target, {"as_of"});
    const StatusPage page = tasks.query({.tasks = in.call.arguments, .as_of = as_of_in(parameters, log)});
    if (page.tasks.empty())
      throw Error(Code::kNotFound, "there is no task " + in_quotes(in.call.arguments[0]));
    in.answer(page.tasks[0]);
  });
  add(router, backend, "GET", "/v1/tasks/{task}/history", [&](const Guarded& in) {
    const http::Parameters none(in.call.request().target, {});
    in.answer(tasks.history(in.call.arguments[0]));
  });
  add(router, backend, "GET", "/v1/summary", [&](const Guarded& in) {
    const http::Parameters none(in.call.request().target, {});
    in.answer(tasks.summary());
  });
  add(router, backend, "POST", "/v1/tasks/{task}/start", [&](const Guarded& in) {
    auto start = command_of<Start>(in);
    if (start.process) start.process = with_kernel_boot(*start.process);
    in.answer(tasks.start(start));
    await_file_clock();  // So that no marker of this attempt looks older than its start.
  });
  add(router, backend, "POST", "/v1/tasks/{task}/attach", [&](const Guarded& in) {
    auto attach = command_of<Attach>(in);
    attach.process = with_kernel_boot(attach.process);
    record_unrecorded(backend.directory, tasks, in.secrets);
    in.answer(tasks.attach(attach));
  });
  add_task_command(router, "exit", backend, &Tasks::exited);
  add_task_command(router, "finish", backend, &Tasks::finish);
  add(router, backend, "POST", "/v1/files", [&](const Guarded& in) {
    auto ingest = in.body_of<Ingest>(/*envelope=*/3);
    // To refuse one file would hold up the others, and leave its ending unseen.
    for (FileReport& file : ingest.files) file.task = in.secrets.mask(file.task);
    in.answer(tasks.ingest(ingest));
  });
  add(router, backend, "POST", "/v1/acks",
      [&](const Guarded& in) { in.answer(tasks.acknowledge(in.body_of<Acknowledge>())); });
  add(router, backend, "POST", "/v1/requeues",
      [&](const Guarded& in) { in.answer(tasks.requeue(in.body_of<Requeue>())); });

  add(router, backend, "GET", "/v1/agenda",
      [&](const Guarded& in) { in.answer(tasks.due(policy_of(in.call.request()))); });
  add(router, backend, "POST", "/v1/wakes",
      [&](const Guarded& in) { in.answer(tasks.begin(in.body_of<BeginWake>())); });
  add(router, backend, "POST", "/v1/wakes/{wake}/outcome", [&](const Guarded& in) {
    auto report = in.body_of<WakeReport>();
    take_from_path(in.call, report.wake);
    tasks.report(report);
    set_json(in.call.response, "{}");
  });
}

const RouteGroup kGroup(add_routes);

}  // namespace
}  // namespace donelog
