#include "cli/client/mcp/server.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>
#include <mutex>
#include <utility>

#include "cli/client/mcp/tools.h"
#include "cli/protocol/version.h"
#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/json/json.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kMaxMessageBytes = 4 * 1024 * 1024;
constexpr std::size_t kMostCalls = 32;
constexpr auto kVersions =
    std::to_array<std::string_view>({"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"});

// JSON-RPC's codes.
constexpr int kParseError = -32700;
constexpr int kInvalidRequest = -32600;
constexpr int kNoSuchMethod = -32601;
constexpr int kInvalidParameters = -32602;
constexpr int kInternalError = -32603;

// Null unless `object` is one and has it.
Document member(const Document& object, const char* name) {
  return object.is_object() ? object.value(name, Document()) : Document();
}

Document greeting(const Document& parameters) {
  const Document asked = member(parameters, "protocolVersion");
  const bool is_known = asked.is_string() && std::ranges::count(kVersions, asked.get<std::string>()) > 0;
  return {{"protocolVersion", is_known ? asked : Document(kVersions[0])},
          {"capabilities", {{"tools", Document::object()}}},
          {"serverInfo", {{"name", "donelog"}, {"version", program_version()}}},
          {"instructions",
           "donelog records how tasks end. An executor ends its task with finish. A collector reads the "
           "inbox, asks why "
           "where it must, and acknowledges each ending once it is handled."}};
}

class Server {
 public:
  explicit Server(std::vector<std::string> store_flags) : store_flags_(std::move(store_flags)) {}

  void take(std::string_view line) {
    if (trim(line).empty()) return;
    Document message;
    try {
      message = Document::parse(json::compact(line));  // The latter bounds its depth.
    } catch (const std::exception&) {
      return refuse(nullptr, kParseError, "the line is not JSON");
    }
    const Document id = member(message, "id");
    const Document method = member(message, "method");
    if (!method.is_string()) return refuse(id, kInvalidRequest, "the message has no method");
    if (id.is_null()) return;  // A notification.
    if (method == "initialize") return answer(id, greeting(member(message, "params")));
    if (method == "ping") return answer(id, Document::object());
    if (method == "tools/list") return answer(id, list_tools());
    if (method != "tools/call") return refuse(id, kNoSuchMethod, "there is no such method");
    std::erase_if(
        calls_, [](const std::future<void>& each) { return each.wait_for(0s) == std::future_status::ready; });
    if (calls_.size() >= kMostCalls) return refuse(id, kInternalError, "too many calls are under way");
    calls_.push_back(std::async(std::launch::async, &Server::call, this, id, member(message, "params")));
  }

  void refuse(const Document& id, int code, const char* message) {
    send({{"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", code}, {"message", message}}}});
  }

 private:
  void call(const Document& id, const Document& parameters) {
    const Document name = member(parameters, "name");
    const Document arguments = member(parameters, "arguments");
    const auto result = call_tool(name.is_string() ? name.get<std::string>() : "",
                                  arguments.is_null() ? Document::object() : arguments, store_flags_);
    result ? answer(id, *result) : refuse(id, kInvalidParameters, "there is no such tool");
  }

  void answer(const Document& id, const Document& result) {
    send({{"jsonrpc", "2.0"}, {"id", id}, {"result", result}});
  }

  void send(const Document& message) {
    const std::scoped_lock lock(writing_);
    std::ignore =
        write_all(STDOUT_FILENO, line_of(message) + '\n');  // A client that has gone closes stdin too.
  }

  std::vector<std::string> store_flags_;
  std::mutex writing_;
  std::vector<std::future<void>> calls_;  // Last, so that they end before the rest is destroyed.
};

}  // namespace

void serve_mcp(const std::vector<std::string>& store_flags) {
  Server server(store_flags);
  std::string line;
  bool is_too_long = false;
  std::vector<char> block(64 * 1024);
  while (const std::size_t size = read_some(STDIN_FILENO, "stdin", block)) {
    const auto pieces = split({block.data(), size}, '\n');
    for (const std::string_view& piece : pieces) {
      if (!is_too_long && line.size() + piece.size() > kMaxMessageBytes) {
        is_too_long = true;
        server.refuse(nullptr, kInvalidRequest, "a message may have at most 4 MiB");
      }
      is_too_long ? line.clear() : void(line.append(piece));
      if (&piece == &pieces.back()) break;
      server.take(std::exchange(line, {}));
      is_too_long = false;
    }
  }
  server.take(line);
}

}  // namespace donelog::cli
