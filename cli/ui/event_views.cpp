#include "cli/ui/event_views.h"

#include <algorithm>

#include "engine/base/unicode.h"
#include "engine/log/tags.h"
#include "projections/tasks/views/board/text_forms.h"

namespace donelog::ui {
namespace {

constexpr std::uint64_t kEventsOnPage = 50;
constexpr std::uint64_t kNamesOnPage = 30;
constexpr std::size_t kPreviewCharacters = 200;

struct EventRow {
  Position position{};
  std::string stream;
  Version version{};
  std::string type;
  Time recorded;
  std::string preview;  // The start of its data.
};
BOOST_DESCRIBE_STRUCT(EventRow, (), (position, stream, version, type, recorded, preview))

struct EventsView {
  When when;
  std::vector<EventRow> rows;
  bool has_older = false;
  bool has_newer = false;
};
BOOST_DESCRIBE_STRUCT(EventsView, (), (when, rows, has_older, has_newer))

struct NamesView {
  std::vector<StreamRow> streams;
  std::vector<TypeRow> types;
  std::uint64_t limit = kNamesOnPage;  // A list has one more if there is another page.
};
BOOST_DESCRIBE_STRUCT(NamesView, (), (streams, types, limit))

struct RecordView {
  EventRow event;
  std::string line;                // As text, since a browser's parser would respell its numbers.
  std::vector<std::string> texts;  // Those of a task's fact that JSON makes hard to read.
  bool is_of_task = false;
};
BOOST_DESCRIBE_STRUCT(RecordView, (), (event, line, texts, is_of_task))

void refuse_if(bool is_left_out) {
  if (is_left_out)
    throw Error(Code::kForbidden, "this page shows only tasks",
                "To see events, run donelog ui without --tasks-only.");
}

// Stream names are left as they are, since a click asks for them again. No name holds a control character.
EventRow row_of(const Record& record, const Secrets& secrets) {
  const std::string data = secrets.mask_json(record.event()["data"].text());
  return {record.position(), record.stream(),   record.version(),
          record.type(),     record.recorded(), printable(shorten(data, kPreviewCharacters))};
}

Filter filter_of(const http::Parameters& parameters) {
  Filter filter{parameters.text("stream").value_or(""), parameters.all("type"),
                parameters.text("prefix").value_or(""), parameters.all("tag")};
  if (const auto query = parameters.text("query")) filter.query = parse_query(*query);
  check_filter(filter);
  return filter;
}

}  // namespace

std::string events_view(PageRequest& request) {
  refuse_if(request.tasks_only);
  const http::Parameters parameters(request.call.request().target,
                                    {"stream", "prefix", "type", "tag", "query", "before", "after", "at"});
  EventsView view{.when = request.when(parameters)};
  const Filter filter = filter_of(parameters);
  const auto read = [&](Position from, Position to, std::uint64_t limit, Order order) {
    std::vector<EventRow> rows;
    const Query query{.filter = filter,
                      .from = from,
                      .to = std::min(to, view.when.position),
                      .limit = limit,
                      .corrected = true,
                      .order = order,
                      .archive = ArchiveUse::kOptional};
    if (query.from <= query.to)
      for_each_record(request.log, query,
                      [&](const Record& record) { rows.push_back(row_of(record, *request.secrets)); });
    return rows;
  };
  Position last = view.when.position;
  if (const auto before = parameters.number("before"))
    last = std::min(last, Position{std::max<std::uint64_t>(*before, 1) - 1});
  if (const auto after = parameters.number("after", number(kLastPosition) - 1)) {
    const std::vector<EventRow> next = read(Position{*after + 1}, last, kEventsOnPage, Order::kAscending);
    if (next.size() == kEventsOnPage) last = next.back().position;
  }
  view.rows = read(Position{1}, last, kEventsOnPage + 1, Order::kDescending);
  view.has_older = view.rows.size() > kEventsOnPage;
  if (view.has_older) view.rows.pop_back();
  view.has_newer = !read(last + 1, kLastPosition, 1, Order::kAscending).empty();
  return json::encode(view);
}

std::string names_view(PageRequest& request) {
  refuse_if(request.tasks_only);
  const http::Parameters parameters(request.call.request().target, {"prefix", "after_stream", "after_type"});
  const auto page_after = [&](std::string_view name) {
    return NamePage{parameters.text("prefix").value_or(""), parameters.text(name).value_or(""),
                    kNamesOnPage + 1};
  };
  return json::encode(NamesView{request.log.streams(page_after("after_stream")),
                                request.log.types(page_after("after_type"))});
}

std::string record_view(PageRequest& request) {
  const http::Parameters parameters(request.call.request().target, {"position"});
  const std::string line =
      line_at(request.log, Position{parameters.number("position").value_or(0)}, ArchiveUse::kOptional);
  const Record record(line);
  auto fact = to_fact(record);
  refuse_if(request.tasks_only && !fact);
  RecordView view{
      row_of(record, *request.secrets), printable(request.secrets->mask_json(line)), {}, fact.has_value()};
  if (fact) {
    edit_free_text(*fact, [&](const std::string& text) {
      if (text.size() > kPreviewCharacters || has_control(text))
        view.texts.push_back(readable_form(request.secrets->mask(text)));
    });
  }
  return json::encode(view);
}

}  // namespace donelog::ui
