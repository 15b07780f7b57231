#include <algorithm>
#include <deque>
#include <map>
#include <random>

#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "engine/proof/redaction.h"
#include "tests/engine/store/test_store.h"

namespace donelog::testing {
namespace {

using Names = std::vector<std::string>;

// The rules over again, on a plain list. It shares no matching code with the store.
struct Model {
  struct Row {
    std::uint64_t position = 0;
    std::uint64_t version = 0;
    std::string stream;
    std::string type;
    Names tags;
  };

  static bool passes(const Row& row, const Alternative& terms) {
    const auto has_type = [&](const std::string& glob) {
      return glob.ends_with('*') ? row.type.starts_with(glob.substr(0, glob.size() - 1)) : row.type == glob;
    };
    const auto has_tag = [&](const std::string& tag) { return std::ranges::count(row.tags, tag) > 0; };
    return (terms.stream.empty() || row.stream == terms.stream) &&
           row.stream.starts_with(terms.stream_prefix) &&
           (terms.types.empty() || std::ranges::any_of(terms.types, has_type)) &&
           std::ranges::all_of(terms.tags, has_tag);
  }

  std::vector<std::uint64_t> find(const Query& query) const {
    const Filter& filter = query.filter;
    std::vector<std::uint64_t> found;
    for (const Row& row : rows) {
      const bool is_within = Position{row.position} >= query.from && Position{row.position} <= query.to &&
                             Version{row.version} >= query.from_version.value_or(Version{}) &&
                             Version{row.version} <= query.to_version.value_or(Version{UINT64_MAX});
      if (is_within && passes(row, {filter.stream, filter.types, filter.stream_prefix, filter.tags}) &&
          (filter.query.empty() ||
           std::ranges::any_of(filter.query, [&](const auto& each) { return passes(row, each); })))
        found.push_back(row.position);
    }
    if (query.last && *query.last < found.size())
      found.erase(found.begin(), found.end() - static_cast<long>(*query.last));
    if (query.order == Order::kDescending) std::ranges::reverse(found);
    if (query.limit && *query.limit < found.size()) found.resize(*query.limit);
    return found;
  }

  void add(const std::string& stream, const std::string& type, Names tags) {
    rows.push_back({rows.size() + 1, ++versions[stream], stream, type, std::move(tags)});
    ++counts[type];
  }

  std::vector<Row> rows;
  std::map<std::string, std::uint64_t> versions;
  std::map<std::string, std::uint64_t> counts;
};

struct Queries : ::testing::Test {
  std::uint64_t below(std::uint64_t n) { return random() % n; }
  std::string one_of(const Names& names) { return names[below(names.size())]; }

  std::string stream() {
    return below(3) == 0
               ? "long"
               : one_of({"order-", "order-eu-", "orders/", "7-", "주문-"}) + std::to_string(below(40));
  }

  Names tags() {
    Names some;
    if (below(2) == 0) some.emplace_back("common");
    if (below(3) == 0) some.push_back("c:" + std::to_string(below(6)));
    if (below(9) == 0) some.push_back("name:" + std::to_string(below(150)));
    return some;
  }

  Alternative alternative() {
    Alternative terms;
    if (below(4) == 0) terms.stream = stream();
    if (below(3) == 0)
      terms.stream_prefix = one_of(
          {"order-", "order-eu-", "order-1", "order-eu-3", "ord", "orders/", "7", "l", "주문-", "none-"});
    for (std::uint64_t n = below(3); n > 0; --n)
      terms.types.push_back(one_of({"a.0", "a.1", "a.*", "rare", "r*", "none"}));
    if (below(2) == 0) terms.tags = tags();
    return terms;
  }

  Filter filter() {
    Alternative own = below(3) == 0 ? Alternative{} : alternative();
    Filter chosen{own.stream, own.types, own.stream_prefix, own.tags};
    for (std::uint64_t n = below(2) * below(4); n > 0; --n) chosen.query.push_back(alternative());
    return chosen;
  }

  // One commit of several batches, of which some have conditions.
  void append() {
    std::deque<std::vector<Event>> events;
    std::deque<Condition> conditions;
    std::vector<Batch> batches;
    std::vector<std::uint64_t> refusals;
    for (std::uint64_t n = below(5) + 1; n > 0; --n) {
      const Condition& condition = conditions.emplace_back(Condition{
          filter(),
          Position{model.rows.size() - std::min(below(below(3) == 0 ? 2000 : 6), model.rows.size())}});
      const bool has_condition = below(2) == 0;
      const auto matches = model.find({.filter = condition.unless, .from = condition.after + 1});
      refusals.push_back(has_condition && !matches.empty() ? matches[0] : 0);
      std::vector<Event>& batch = events.emplace_back();
      for (std::uint64_t size = below(below(8) == 0 ? 60 : 4) + 1; size > 0; --size) {
        const Draft draft{.id = random_hex(8),
                          .source = "ci",
                          .type = below(150) == 0 ? "rare" : one_of({"a.0", "a.1", "b"}),
                          .subject = stream(),
                          .tags = tags()};
        batch.emplace_back(draft);
        if (refusals.back() == 0) model.add(*draft.subject, draft.type, draft.tags);
      }
      batches.push_back({batch, {}, has_condition ? &condition : nullptr});
    }
    t.log().append_each(batches);
    for (std::size_t i = 0; i < batches.size(); ++i)
      ASSERT_EQ(batches[i].error ? number(batches[i].error->conflict().value().position) : 0, refusals[i]);
  }

  void redact() {
    std::vector<Erasure> erasures;
    // Now and then a whole run goes, or all that has a tag.
    const std::uint64_t first = below(model.rows.size());
    for (Model::Row& row :
         std::span(model.rows)
             .subspan(first, std::min(below(2) == 0 ? 330 : below(4) + 1, model.rows.size() - first))) {
      if (row.type == kRedactionType) continue;
      erasures.push_back({Position{row.position}});
      row.tags.clear();
    }
    const Position before = t.log().head();
    t.store->redact(erasures, "a test");
    for_each_record(t.log(), {.from = before + 1}, [&](const Record& record) {
      model.add(record.stream(), std::string(kRedactionType), {});
    });
  }

  std::pair<std::vector<std::uint64_t>, Position> read(const Query& query) {
    std::vector<std::uint64_t> found;
    const Position through = for_each_record(
        t.log(), query, [&](const Record& record) { found.push_back(number(record.position())); });
    return {found, through};
  }

  void check_a_query() {
    const std::uint64_t size = model.rows.size();
    Query query{.filter = filter()};
    if (below(2) == 0) query.from = Position{below(size + 3) + 1};
    SCOPED_TRACE(describe(query.filter));
    ASSERT_EQ(t.log().count(query.filter, query.from - 1), model.find(query).size());
    // What the store remembers of one filter's counts must outlast appends, and not redactions.
    const Query lag{.filter = {.types = {"a.*"}, .tags = {"common"}}, .from = Position{below(size + 3) + 1}};
    ASSERT_EQ(t.log().count(lag.filter, lag.from - 1), model.find(lag).size());
    if (below(3) == 0) query.to = Position{below(size + 3)};
    if (below(4) == 0) query.last = below(below(2) == 0 ? 4 : 300);
    if (below(3) == 0) query.limit = below(below(2) == 0 ? 4 : 300);
    if (below(2) == 0) query.order = Order::kDescending;
    if (!query.filter.stream.empty()) {
      const std::uint64_t version =
          model.versions.contains(query.filter.stream) ? model.versions[query.filter.stream] : 0;
      if (below(2) == 0) query.from_version = Version{below(version + 3)};
      if (below(2) == 0) query.to_version = Version{below(version + 3)};
    }
    const auto [found, through] = read(query);
    ASSERT_EQ(found, model.find(query));
    const Query resolved = t.log().resolve(query);
    ASSERT_EQ(read(resolved).first, found);
    if (query.order == Order::kDescending) return;
    // No match is left between the last that was given and where the read says that it looked.
    for (const Position end : {through, resolved.to}) {
      ASSERT_TRUE(
          found.empty() ||
          model.find({.filter = query.filter, .from = Position{found.back() + 1}, .to = end}).empty());
    }
  }

  void check_listings() {
    std::map<std::string, std::uint64_t> versions;
    for (NamePage page{.limit = below(90) + 1};;) {
      const auto rows = t.log().streams(page);
      if (rows.empty()) break;
      for (const StreamRow& row : rows) ASSERT_TRUE(versions.emplace(row.stream, number(row.version)).second);
      page.after = rows.back().stream;
    }
    ASSERT_EQ(versions, model.versions);
    std::map<std::string, std::uint64_t> counts;
    for (const TypeRow& row : t.log().types({})) counts[row.type] = row.count;
    ASSERT_EQ(counts, model.counts);
  }

  std::mt19937_64 random{seed_or(1)};
  TestStore t;
  Model model;
};

TEST_F(Queries, EqualAPlainScanThroughSealsRestartsAndRedactions) {
  for (int step = 0; step < 220 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    append();
    if (below(25) == 0) t.reopen();
    if (step > 10 && below(25) == 0) redact();
    if (below(20) == 0) check_listings();
    for (int i = 0; i < 5 && !HasFailure(); ++i) check_a_query();
  }
  EXPECT_GT(model.versions["long"], 3 * 128U);
  EXPECT_GT(t.store->verify(no_progress).stubs, 0U);
}

TEST(Tags, AreTheWordsOfAnAttributeAndTheLinks) {
  const auto tags_in = [](const std::string& attributes) {
    return Event(R"({"specversion":"1.0","id":"1","source":"ci","type":"t",)" + attributes + "}").tags();
  };
  EXPECT_EQ(tags_in(R"("tags":" b  a\tb ")"), (Names{"a", "b"}));
  EXPECT_EQ(tags_in(R"("correlationid":"x y","causationid":7,"data":{"tags":"no"})"),
            (Names{"causationid:7", "correlationid:x y"}));
  // What 0.1.0 may have stored.
  EXPECT_EQ(tags_in(R"("tags":["a"],"correlationid":"\u0000")"), Names{});
  EXPECT_EQ(tags_in(R"("tags":"a )" + std::string(600, 'x') + '"'), Names{"a"});
}

}  // namespace
}  // namespace donelog::testing
