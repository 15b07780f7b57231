// A watcher beside the store's other users. It ends once it has caught up.
//   watcher DIRECTORY
#include <iostream>
#include <stdexcept>

#include "engine/client/connect.h"
#include "engine/subscription/subscriber.h"

using namespace donelog;

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("name the store's directory");
  Connected store = connect(argv[1]);
  Cursors& cursors = store.cursors();
  cursors.open("builds", {.filter = Filter{.types = {"build.*"}}});

  Subscriber subscriber{.name = "builds", .retries = 2, .backoff = 100ms};
  subscriber.fetch.to = store.log().head();  // Without this, it follows the log.
  deliver(cursors, subscriber, [](const Record& record) {
    const json::View tests = record.event()["data"]["tests"];
    if (!tests) throw std::runtime_error("no count of tests");
    std::cout << number(record.position()) << ' ' << record.stream() << ' ' << tests.text() << '\n'
              << std::flush;
  });
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
