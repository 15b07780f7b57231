#include "cli/protocol/long_work.h"

#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>

#include "cli/protocol/remedies.h"
#include "engine/base/file.h"
#include "engine/base/on_exit.h"
#include "engine/base/text.h"
#include "engine/http/call.h"
#include "engine/json/codec.h"

namespace donelog {
namespace {

constexpr Duration kTick = 100ms;
constexpr int kMostQuietTicks = 10;
constexpr std::size_t kRowBytesPerWrite = 64 * 1024;
// Work that kills its owner each time would otherwise be tried for ever.
constexpr int kMostStarts = 3;

struct Stage {
  std::string stage;
  std::uint64_t done = 0;
  std::uint64_t total = 0;
  bool operator==(const Stage&) const = default;
};
BOOST_DESCRIBE_STRUCT(Stage, (), (stage, done, total))

std::string wrapped(std::string_view name, std::string_view value) {
  return json::Object().add(name, json::View(value)).text() + '\n';
}

std::string error_line(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  return error != nullptr ? http::error_response(with_command_for_remedy(*error)).body
                          : http::error_response(failure).body;
}

// The answer so far. The work's thread adds to it, while another tells the client how far the work is.
class Answer {
 public:
  explicit Answer(http::Call& call) : call_(call) {}

  void set_stage(Stage stage) {
    if (call_.stop().stop_requested()) throw http::Refusal(503, "the owner is leaving");
    const std::scoped_lock lock(stage_mutex_);
    stage_ = std::move(stage);
  }

  void add(std::string_view line, std::size_t send_at_bytes = 0) {
    const std::scoped_lock lock(write_mutex_);
    unsent_ += line;
    if (unsent_.size() < send_at_bytes) return;
    has_begun_ = true;
    call_.write(std::exchange(unsent_, {}));
  }

  void tick_until(const std::stop_token& stop) {
    std::condition_variable_any timer;
    Stage told;
    for (int quiet_ticks = 1;; ++quiet_ticks) {
      std::unique_lock lock(stage_mutex_);
      if (timer.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); })) return;
      if (stage_ == told && quiet_ticks < kMostQuietTicks) continue;
      told = stage_;
      quiet_ticks = 0;
      lock.unlock();
      try {
        add(wrapped("progress", json::encode(told)));
      } catch (const Error&) {
        return;  // The client is gone, which the work learns from the call's stop.
      }
    }
  }

  // Call it only after the thread that reports progress has ended.
  bool is_blank() const { return !has_begun_ && unsent_.empty(); }

 private:
  http::Call& call_;
  std::mutex stage_mutex_;
  Stage stage_;
  std::mutex write_mutex_;
  std::string unsent_;
  bool has_begun_ = false;
};

Error cut_short(const std::string& cause) {
  return {Code::kUnavailable, cause + " before the work was done", "Run the command again."};
}

struct Listener {
  const Progress& progress;
  const RowSink& take_row;
  std::string last_line;  // The result or the error.
  bool has_heard = false;
  bool has_rows = false;

  bool take(http::Response& so_far) {
    const std::size_t whole = so_far.body.rfind('\n') + 1;
    for (const std::string_view line : split(std::string_view(so_far.body).substr(0, whole), '\n')) {
      if (!line.empty()) take_line(line);
    }
    so_far.body.erase(0, whole);
    return true;
  }

  std::string result() const {
    if (const auto error = http::parse_error_json(last_line)) throw Error(*error);
    const json::View result = json::View(last_line)["result"];
    if (result.kind() == json::Kind::kAbsent) throw cut_short("donelogd's answer ended");
    return std::string(result.text());
  }

  void take_line(std::string_view line) {
    has_heard = true;
    json::Items member{json::View(line)};
    member.next();
    if (member.name() == "progress") {
      const auto stage = json::decode<Stage>(member.value());
      if (!stage.stage.empty()) progress(stage.stage, stage.done, stage.total);
    } else if (member.name() == "row") {
      has_rows = true;
      if (take_row) take_row(member.value().text());
    } else {
      last_line = line;
    }
  }
};

}  // namespace

void serve_long_work(http::Call& call, const LongWork& work) {
  call.response.fields.add("content-type", "application/x-ndjson");
  Answer answer(call);
  std::string last_line;
  try {
    const std::jthread ticker([&](const std::stop_token& stop) { answer.tick_until(stop); });
    const auto progress = [&](std::string_view stage, std::uint64_t done, std::uint64_t total) {
      answer.set_stage({std::string(stage), done, total});
    };
    const auto add_row = [&](std::string_view row) { answer.add(wrapped("row", row), kRowBytesPerWrite); };
    last_line = wrapped("result", work(progress, add_row));
  } catch (const std::exception& failure) {
    if (answer.is_blank()) throw;
    last_line = error_line(failure);
  }
  answer.add(last_line);
}

std::string await_long_work(Connection& connection, const http::Request& request, const Progress& progress,
                            const RowSink& take_row) {
  Listener listener{progress, take_row};
  int starts = 0;
  try {
    connection.persist(Purpose::kWait, [&](const Connection::Exchange& exchange) {
      if (!listener.last_line.empty()) return;
      if (std::exchange(listener.has_heard, false)) ++starts;
      if (listener.has_rows || starts == kMostStarts) throw cut_short("the owner went away");
      exchange(request, {.sink = [&](http::Response& so_far) { return listener.take(so_far); }});
    });
  } catch (const Error& error) {
    if (error.code() == Code::kStopped) throw cut_short(error.what());
    throw;
  }
  return listener.result();
}

void print_long_work(const std::function<std::string(const Progress&)>& work) {
  const auto print = [](std::string_view line) {
    if (!write_all(STDOUT_FILENO, line)) throw system_error("cannot report to the client");
  };
  try {
    print(wrapped("result", work([&](std::string_view stage, std::uint64_t done, std::uint64_t total) {
                    print(wrapped("progress", json::encode(Stage{std::string(stage), done, total})));
                  })));
  } catch (const std::exception& failure) {
    print(error_line(failure));
  }
}

std::string await_long_work(std::span<const std::string> argv, const Progress& progress) {
  std::string command = "exec";
  for (const std::string& word : argv) command += ' ' + shell_word(word);
  FILE* output = popen(command.c_str(), "re");
  if (output == nullptr) throw system_error("cannot run " + argv[0]);
  const OnExit reap([&] { pclose(output); });
  const RowSink no_rows;
  Listener listener{progress, no_rows};
  http::Response so_far;
  std::array<char, 4096> block{};
  while (const std::size_t size = read_some(fileno(output), argv[0], block)) {
    so_far.body.append(block.data(), size);
    listener.take(so_far);
  }
  return listener.result();
}

}  // namespace donelog
