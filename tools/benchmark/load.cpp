// The benchmark's load generator. Each mode prints {"rate","p50","p99","most"}, in items a second and
// seconds.
//
//   load events SEED COUNT                          prints the events instead
//   load append SEED COUNT SERVER SOCKET CLIENTS    each client waits for its answer before its next append
//   load finish SEED COUNT SOCKET CLIENTS           the same, each of a task of its own
//   load aggregate SEED COUNT SOCKET CLIENTS N      a read of one of N streams, and an append at its version
//   load follow SEED COUNT SERVER SOCKET            from an append being sent to a subscriber having it
//   load floor SEED COUNT FILE                      a write and an fdatasync of each
//   load pipeline FILE SOCKET                       into Redis, which is sent more while it works
//   load sqlite FILE DATABASE                       into SQLite, 1,000 to a transaction
//   load unless SEED COUNT SOCKET CLIENTS           conditional appends
//   load attempts COUNT SOCKET                      starts and finishes of one task
//   load spawn COUNT CMD…                           whole processes; {} in a word becomes a random name

#include <fcntl.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <thread>
#include <vector>

#include <fmt/core.h>
#include <sqlite3.h>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"
#include "tools/benchmark/events.h"
#include "tools/benchmark/wire.h"

namespace donelog::bench {
namespace {

using Steady = std::chrono::steady_clock;
using Words = std::span<const std::string>;

constexpr std::size_t kBatch = 1000;

class Stopwatch {
 public:
  void lap(Steady::time_point since, std::size_t items = 1) {
    laps_.push_back(std::chrono::duration<double>(Steady::now() - since).count());
    items_ += items;
  }
  void print() {
    const double seconds = std::chrono::duration<double>(Steady::now() - start_).count();
    std::ranges::sort(laps_);
    fmt::print("{{\"rate\":{},\"p50\":{},\"p99\":{},\"most\":{}}}\n", static_cast<double>(items_) / seconds,
               laps_.at(laps_.size() / 2), laps_.at(laps_.size() * 99 / 100), laps_.back());
  }

 private:
  Steady::time_point start_ = Steady::now();
  std::vector<double> laps_;
  std::size_t items_ = 0;
};

std::uint64_t number_in(const std::string& word) {
  return parse_number(word).value();
}

Server server_in(const std::string& word) {
  return word == "redis" ? Server::kRedis : Server::kDonelog;
}

// Made before the clock starts.
template <class Wrap>
std::vector<std::string> prepared(Words words, Wrap wrap) {
  std::vector<std::string> items(number_in(words[1]));
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = wrap(event_at(number_in(words[0]), i));
  return items;
}

void print_events(Words words) {
  const std::uint64_t seed = number_in(words[0]);
  for (std::uint64_t i = 0, count = number_in(words[1]); i < count; ++i) std::puts(event_at(seed, i).c_str());
}

// Each client works on one item at a time. `step` is given the reply to the item's last request, or nothing,
// and sends the next or returns false.
using Step = std::function<bool(Wire& wire, std::size_t item, std::string_view reply)>;

void work_through(Server server, const std::string& socket, std::size_t clients, std::size_t items,
                  const Step& step) {
  const Fd poller(epoll_create1(0));
  std::vector<Wire> wires;
  std::vector<std::pair<std::size_t, Steady::time_point>> begun(std::min(clients, items));
  for (std::size_t i = 0; i < begun.size(); ++i) {
    epoll_event wanted{.events = EPOLLIN, .data = {.u64 = i}};
    epoll_ctl(poller.get(), EPOLL_CTL_ADD, wires.emplace_back(server, socket).fd(), &wanted);
  }
  Stopwatch watch;
  std::size_t next = 0;
  const auto begin_next = [&](std::size_t client) {
    begun[client] = {next, Steady::now()};
    if (next < items) step(wires[client], next++, {});
  };
  for (std::size_t client = 0; client < wires.size(); ++client) begin_next(client);
  std::array<epoll_event, 64> ready{};
  for (std::size_t done = 0; done < items;) {
    const int count = epoll_wait(poller.get(), ready.data(), ready.size(), -1);
    for (const epoll_event& event : std::span(ready).first(static_cast<std::size_t>(std::max(count, 0)))) {
      const std::size_t client = event.data.u64;
      Wire& wire = wires[client];
      if (wire.receive() == 0 ||
          step(wire, begun[client].first, server == Server::kRedis ? "+" : wire.reply()))
        continue;
      ++done;
      watch.lap(begun[client].second);
      begin_next(client);
    }
  }
  watch.print();
}

void send_all(Server server, const std::string& socket, std::size_t clients,
              const std::vector<std::string>& requests) {
  work_through(server, socket, clients, requests.size(),
               [&](Wire& wire, std::size_t item, std::string_view reply) {
                 if (reply.empty()) wire.send(requests[item]);
                 return reply.empty();
               });
}

void append(Words words) {
  const Server server = server_in(words[2]);
  send_all(server, words[3], number_in(words[4]),
           prepared(words, [&](const std::string& event) { return append_request(server, event); }));
}

// One in eight fails.
void finish(Words words) {
  std::uint64_t index = 0;
  const auto request_for = [&](const std::string& event) {
    const json::View made(event);
    json::Object body;
    body.add("id", made["id"]).add("state", index % 8 == 7 ? "failed" : "done");
    body.add("reason", made["data"]["summary"]).add("team", made["data"]["team"]);
    return post_request(fmt::format("/v1/tasks/job-{}-{}/finish", words[0], index++), body.text());
  };
  send_all(Server::kDonelog, words[2], number_in(words[3]), prepared(words, request_for));
}

// The streams take turns, so no two clients have the same one at once.
void load_and_append(Words words) {
  const std::uint64_t streams = number_in(words[4]);
  const auto stream_of = [&](std::size_t item) { return fmt::format("order-{}", item % streams); };
  std::size_t index = 0;
  const auto events = prepared(words, [&](std::string event) {
    const std::string_view subject = json::View(event)["subject"].text();
    return event.replace(event.find(subject), subject.size(), json::quote(stream_of(index++)));
  });
  const auto step = [&](Wire& wire, std::size_t item, std::string_view reply) {
    constexpr std::string_view kVersion = R"(,"version":)";
    if (reply.starts_with("HTTP/1.1 201")) return false;
    if (reply.empty()) {
      wire.send(fmt::format("GET /v1/events?stream={} HTTP/1.1\r\nhost: x\r\n\r\n", stream_of(item)));
      return true;
    }
    const std::size_t last = reply.rfind(kVersion);
    const std::string_view rest = last == std::string_view::npos ? "0" : reply.substr(last + kVersion.size());
    wire.send(post_request(fmt::format("/v1/events?expect={}", rest.substr(0, rest.find(','))), events[item],
                           "application/cloudevents+json"));
    return true;
  };
  work_through(Server::kDonelog, words[2], number_in(words[3]), events.size(), step);
}

// Each event takes a name of its own, on the condition that no record at all has that tag.
void append_unless(Words words) {
  std::uint64_t names = 0;
  const auto request_for = [&](std::string event) {
    const std::string tag = fmt::format("name:{}-{}", words[0], ++names);
    std::string target = "/v1/events";
    http::add_parameter(target, "unless",
                        fmt::format(R"([{{"types":["step.started"],"tags":["{}"]}}])", tag));
    return post_request(target, event.insert(1, fmt::format(R"("tags":"{}",)", tag)),
                        "application/cloudevents+json");
  };
  send_all(Server::kDonelog, words[2], number_in(words[3]), prepared(words, request_for));
}

void follow(Words words) {
  const Server server = server_in(words[2]);
  Wire writer(server, words[3]);
  Wire reader(server, words[3]);
  if (server == Server::kDonelog) {
    reader.send(follow_request(server));
    reader.await("\r\n\r\n");
  }
  Stopwatch watch;
  for (const std::string& event : prepared(words, std::identity())) {
    if (server == Server::kRedis) {
      reader.send(follow_request(server));
      reader.await("+PONG\r\n");
    }
    const std::string request = append_request(server, event);
    std::this_thread::sleep_for(500us);  // So that the subscriber is blocked, as it is in real use.
    const auto start = Steady::now();
    writer.send(request);
    reader.await(event);
    watch.lap(start);
    writer.receive(1);
  }
  watch.print();
}

void write_and_sync(Words words) {
  const auto lines = prepared(words, [](const std::string& event) { return event + '\n'; });
  const Fd file(open(words[2].c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600));
  Stopwatch watch;
  for (const std::string& line : lines) {
    const auto start = Steady::now();
    if (!write_all(file.get(), line) || fdatasync(file.get()) != 0) throw system_error("cannot write");
    watch.lap(start);
  }
  watch.print();
}

void in_batches(
    const std::string& path, const std::function<void(Words)>& load,
    const std::function<void()>& end = [] {}) {
  std::ifstream file(path);
  std::vector<std::string> batch(kBatch);
  Stopwatch watch;
  for (std::size_t size = kBatch; size == kBatch;) {
    const auto start = Steady::now();
    for (size = 0; size < kBatch && std::getline(file, batch[size]);) ++size;
    if (size == 0) break;
    load(std::span(batch).first(size));
    watch.lap(start, size);
  }
  end();
  watch.print();
}

// As `redis-cli --pipe` does, it waits only for the last reply. Redis keeps the others until they are read.
void pipeline(Words words) {
  Wire wire(Server::kRedis, words[1]);
  std::size_t sent = 0;
  in_batches(
      words[0],
      [&](Words events) {
        std::string requests;
        for (const std::string& event : events) requests += append_request(Server::kRedis, event);
        wire.send(requests);
        sent += events.size();
      },
      [&] { wire.receive(sent); });
}

void fill_sqlite(Words words) {
  sqlite3* db = nullptr;
  sqlite3_stmt* insert = nullptr;
  const auto check = [&](int status) {
    if (status != SQLITE_OK && status != SQLITE_DONE) throw std::runtime_error(sqlite3_errmsg(db));
  };
  const auto run = [&](const char* sql) { check(sqlite3_exec(db, sql, nullptr, nullptr, nullptr)); };
  check(sqlite3_open(words[1].c_str(), &db));
  run("pragma synchronous = full; pragma cache_size = -65536");
  check(sqlite3_prepare_v2(db,
                           "insert into events (id, stream, version, event) values (?1, ?2, 1 + "
                           "coalesce((select max(version) from events where stream = ?2), 0), ?3)",
                           -1, &insert, nullptr));
  in_batches(words[0], [&](Words events) {
    run("begin");
    for (const std::string& event : events) {
      const std::array values{json::View(event)["id"].string(), json::View(event)["subject"].string(), event};
      int column = 0;
      for (const std::string& value : values)
        check(sqlite3_bind_text(insert, ++column, value.c_str(), -1, nullptr));
      check(sqlite3_step(insert));
      check(sqlite3_reset(insert));
    }
    run("commit");
  });
  sqlite3_finalize(insert);
  check(sqlite3_close(db));
}

// Each is a start and a finish of the same task. The caller counts the endings afterwards.
void attempts(Words words) {
  Wire wire(Server::kDonelog, words[1]);
  Stopwatch watch;
  for (std::uint64_t left = number_in(words[0]); left > 0; --left) {
    const auto start = Steady::now();
    for (const std::string& request : {post_request("/v1/tasks/job/start", "{}"),
                                       post_request("/v1/tasks/job/finish", R"({"state":"done"})")}) {
      wire.send(request);
      wire.receive(1);
    }
    watch.lap(start);
  }
  watch.print();
}

void spawn(Words words) {
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  for (const int fd : {0, 1, 2}) posix_spawn_file_actions_addopen(&quiet, fd, "/dev/null", O_RDWR, 0);
  Stopwatch watch;
  for (std::uint64_t left = number_in(words[0]); left > 0; --left) {
    std::vector<std::string> command(words.begin() + 1, words.end());
    std::vector<char*> argv;
    for (std::string& word : command) {
      for (std::size_t at = 0; (at = word.find("{}")) != std::string::npos;)
        word.replace(at, 2, random_hex(8));
      argv.push_back(word.data());
    }
    argv.push_back(nullptr);
    const auto start = Steady::now();
    pid_t pid = 0;
    int status = 1;
    if (posix_spawn(&pid, argv[0], &quiet, nullptr, argv.data(), environ) == 0) waitpid(pid, &status, 0);
    watch.lap(start);
    if (status != 0) throw std::runtime_error("this failed: " + join(command, " "));
  }
  watch.print();
}

struct Mode {
  std::string_view name;
  std::size_t words;
  void (*run)(Words);
};
constexpr std::array<Mode, 11> kModes{{{"events", 2, print_events},
                                       {"append", 5, append},
                                       {"finish", 4, finish},
                                       {"aggregate", 5, load_and_append},
                                       {"unless", 4, append_unless},
                                       {"follow", 4, follow},
                                       {"floor", 3, write_and_sync},
                                       {"pipeline", 2, pipeline},
                                       {"sqlite", 2, fill_sqlite},
                                       {"attempts", 2, attempts},
                                       {"spawn", 2, spawn}}};

}  // namespace
}  // namespace donelog::bench

int main(int count, char** argv) {
  using donelog::bench::kModes;
  try {
    const std::vector<std::string> words(argv + 1, argv + count);
    const auto* mode = std::ranges::find(kModes, words.empty() ? "" : words[0], &donelog::bench::Mode::name);
    if (mode == kModes.end() || words.size() <= mode->words)
      throw std::runtime_error("tools/bench runs this program");
    mode->run(std::span(words).subspan(1));
    return 0;
  } catch (const std::exception& failure) {
    std::fputs(failure.what(), stderr);
    return 1;
  }
}
