#include <algorithm>
#include <memory>
#include <mutex>

#include <fmt/core.h>

#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/serve.h"
#include "cli/owner/handlers/shared_rows.h"
#include "cli/protocol/grant.h"
#include "cli/protocol/import_routes.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/remedies.h"
#include "engine/base/text.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "engine/store/store.h"
#include "projections/secrets/key_watch.h"
#include "projections/tasks/model/fact.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {
namespace {

std::vector<std::string_view> lines_of(std::string_view body) {
  std::vector<std::string_view> lines;
  while (!body.empty() && lines.size() < kMaxImportLines) lines.push_back(take_line(body));
  if (body.empty()) return lines;
  throw http::Refusal(413, fmt::format("the request is over the limit of {} lines", kMaxImportLines),
                      "Send it in smaller parts.");
}

// An event that the log holds is a duplicate, even if it would be refused today.
Event event_of(LocalLog& log, std::string_view line) {
  try {
    return Event::parse(line);
  } catch (const Error&) {
    Event stored(json::compact(line, /*envelope=*/1));
    if (!log.find(stored.source(), stored.id())) throw;
    return stored;
  }
}

// Each line is an append of its own, and all share one sync.
ImportReply import_lines(const Backend& backend, const http::Request& request, std::mutex& turn) {
  const std::vector<std::string_view> lines = lines_of(request.body);
  const Grant grant = grant_of(request);
  const auto secrets = backend.keys.secrets();
  ImportReply reply;
  const auto reject = [&](std::size_t index, const Error& error) {
    if (error.code() != Code::kInvalid && error.code() != Code::kConflict) throw Error(error);
    reply.rejected.push_back({index + 1, error.code(), error.what(), with_command_for_remedy(error).hint()});
  };
  std::vector<Event> events;
  std::vector<std::size_t> origins;
  events.reserve(lines.size());
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (trim(lines[i]).empty()) continue;
    try {
      Event event = event_of(backend.store.log(), lines[i]);
      secrets->refuse_in(event);
      refuse_reserved(event);
      grant.require_stream(event.stream());
      events.push_back(std::move(event));
      origins.push_back(i);
    } catch (const Error& error) {
      reject(i, secrets->mask(error));
    }
  }
  std::vector<Batch> batches;
  batches.reserve(events.size());
  for (const Event& event : events) batches.push_back({.events = {&event, 1}});
  if (!batches.empty()) {
    // Two files must not share a commit, which is how `settle_shared_rows` tells them apart.
    const std::scoped_lock lock(turn);
    backend.store.log().append_each(batches);
  }
  for (std::size_t i = 0; i < batches.size(); ++i) {
    if (const auto& error = batches[i].error) {
      reject(origins[i], *error);
    } else {
      ++(batches[i].receipts[0].duplicate ? reply.duplicates : reply.added);
      relay::extend(reply.spans, batches[i].receipts[0].position);
    }
  }
  std::ranges::sort(reply.rejected, {}, &RejectedLine::line);
  return reply;
}

}  // namespace

void serve_imports(http::Router& router, const Backend& backend) {
  serve_call(router, kImportRoute, [&, turn = std::make_shared<std::mutex>()](http::Call& call) {
    parameters_of<Nothing>(call);
    set_json(call.response, json::encode(import_lines(backend, call.request(), *turn)));
  });
  serve_call(router, kSharedRowsRoute, [&](http::Call& call) {
    parameters_of<Nothing>(call);
    // A file may have more spans than other requests may have items.
    const std::string text = json::compact(call.request().body);
    const auto request = json::decode<SharedRowsRequest>(json::View(text), json::Unknown::kRefuse);
    // Adding copies records, which may be of any stream.
    if (const Grant grant = grant_of(call.request()); request.add && !grant.stream_prefixes.empty())
      throw grant.refusal("add shared rows", "That takes a token with no --stream-prefix.");
    serve_long_work(call, [&](const Progress& progress, const RowSink& /*add_row*/) {
      return json::encode(settle_shared_rows(backend.store.log(), request, progress));
    });
  });
}

}  // namespace donelog
