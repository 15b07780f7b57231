#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <optional>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/variables_map.hpp>
#include <fmt/core.h>
#ifdef DONELOG_TCMALLOC
#include <gperftools/malloc_extension.h>
#endif

#include "cli/owner/owner.h"
#include "cli/owner/store/checkpoint_opening.h"
#include "cli/owner/store/copies.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/remedies.h"
#include "cli/protocol/version.h"
#include "cli/terminal/exit.h"
#include "engine/base/enums.h"
#include "engine/base/unicode.h"
#include "engine/client/owner_discovery.h"
#include "engine/http/message.h"
#include "engine/json/codec.h"
#include "engine/process/detach.h"

namespace donelog {
namespace {

namespace po = boost::program_options;

constexpr Duration kStartedIdle = 10min;

constexpr std::string_view kHelp = R"(Usage: donelogd --store DIR [--idle DURATION]

Owns a donelog store, and serves it over HTTP on DIR/donelog.sock.
donelog starts it when needed. Run it yourself to keep it in the foreground.

  --store DIR      The store, which is created if it is missing (default: DONELOG_STORE)
  --idle DURATION  Leave after so long with no connection (default: DONELOG_IDLE, else never)
  --version        Print the version
  -h, --help       Print this

Example:
  donelogd --store ~/.local/share/donelog
)";

po::variables_map parse_flags(int count, char** words) {
  po::options_description known;
  known.add_options()("help,h", "")("version", "")("open-checkpoint", "")("salvage", "")("replace", "");
  for (const char* name : {"store", "idle", "started-by", "restore"})
    known.add_options()(name, po::value<std::string>());
  known.add_options()("fill", po::value<std::vector<std::string>>()->default_value({}, ""));
  po::variables_map flags;
  try {
    const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    po::store(po::command_line_parser(count, words).options(known).positional({}).style(style).run(), flags);
  } catch (const po::error& failure) {
    throw Error(Code::kInvalid, failure.what(), "See donelogd --help.");
  }
  return flags;
}

std::optional<std::string> setting(const po::variables_map& flags, const char* name, const char* variable) {
  if (flags.contains(name)) return flags[name].as<std::string>();
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

OwnerOptions options_of(const po::variables_map& flags, Duration default_idle) {
  OwnerOptions options{.directory = setting(flags, "store", "DONELOG_STORE").value_or("")};
  if (options.directory.empty())
    throw Error(Code::kInvalid, "no store is named", "Run donelogd --store DIR.");
  const auto idle = setting(flags, "idle", kIdleVariable);
  try {
    options.idle = idle ? parse_duration(*idle) : default_idle;
  } catch (const Error& error) {
    // A client may be waiting with an ending, which a stray variable must not cost.
    options.idle = default_idle;
    if (flags.contains("started-by")) return options;
    throw error.with_message(fmt::format("--idle or {}: {}", kIdleVariable, error.what()));
  }
  return options;
}

void run_in_foreground(const po::variables_map& flags) {
  OwnerOptions options = options_of(flags, 0s);
  options.on_ready = [](const std::string& socket) {
    std::fputs(fmt::format("donelogd: serving on {}\n", printable(socket)).c_str(), stderr);
  };
  run_owner(options, SystemClock());
}

// The starter's soft limits were meant for the starter alone.
void raise_limits() {
  constexpr rlim_t kStackBytes = 8 * 1024 * 1024;
  for (const auto resource : {RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU, RLIMIT_NPROC, RLIMIT_STACK}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
  // The C library has already sized new threads' stacks by the old limit.
  pthread_attr_t threads;
  pthread_attr_init(&threads);
  pthread_attr_setstacksize(&threads, kStackBytes);
  pthread_setattr_default_np(&threads);
  pthread_attr_destroy(&threads);
}

void run_for_client(const po::variables_map& flags) {
  raise_limits();
  leave_starter();
  // Else the client would replace this owner with itself, for ever.
  if (const auto& client = flags["started-by"].as<std::string>(); is_newer(client, program_version())) {
    throw Error(
        Code::kUnavailable,
        fmt::format("donelog is version {}, but the donelogd beside it is {}", client, program_version()),
        "Install both programs from the same build.");
  }
  OwnerOptions options = options_of(flags, kStartedIdle);
  const char* confinement = std::getenv(kConfinementVariable);
  options.starter = {
      confinement != nullptr ? parse_confinement(confinement) : measure_confinement(options.directory),
      flags.contains("replace")};
  options.on_ready = [](const std::string&) {
    std::fwrite(kReadyLine.data(), 1, kReadyLine.size(), stderr);
    close_starter_pipe();
  };
  run_owner(options, SystemClock());
}

int report(const Error& failure, bool to_client) {
  const Error error = with_command_for_remedy(failure);
  std::string text = http::error_json(error) + "\n";
  if (!to_client) {
    text = fmt::format("donelogd: {}\n", printable(error.what()));
    if (!error.hint().empty()) text += fmt::format("hint: {}\n", printable(error.hint()));
  }
  std::fputs(text.c_str(), stderr);
  return number(cli::exit_for(error.code()));
}

int run(int count, char** words) {
  bool is_for_client = false;
  try {
    const po::variables_map flags = parse_flags(count, words);
    is_for_client = flags.contains("started-by") || flags.contains("open-checkpoint");
    if (flags.contains("help")) {
      fmt::print("{}", kHelp);
    } else if (flags.contains("version")) {
      fmt::print("donelogd {}\n", program_version());
    } else if (flags.contains("open-checkpoint")) {
      open_checkpoint_for_client();
    } else if (flags.contains("restore")) {
      print_long_work([&](const Progress& progress) {
        const RestoreRequest request{flags["restore"].as<std::string>(), flags.contains("salvage"),
                                     flags["fill"].as<std::vector<std::string>>()};
        return json::encode(restore(request, options_of(flags, 0s).directory, progress));
      });
    } else {
      is_for_client ? run_for_client(flags) : run_in_foreground(flags);
    }
    return 0;
  } catch (const Error& error) {
    return report(error, is_for_client);
  } catch (const std::exception& failure) {
    return report(Error(Code::kUnavailable, failure.what()), is_for_client);
  }
}

}  // namespace
}  // namespace donelog

int main(int count, char** words) {
#ifdef DONELOG_TCMALLOC
  // By default threads keep 32 MiB of freed memory for themselves, which gains no speed here.
  MallocExtension::instance()->SetNumericProperty("tcmalloc.max_total_thread_cache_bytes", 4 * 1024 * 1024);
#endif
  return donelog::run(count, words);
}
