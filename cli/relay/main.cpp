// donelog-relay: what `donelog relay` becomes, so that the client need not link libnats.

#include <csignal>

#include <fmt/core.h>

#include "cli/protocol/fleet_routes.h"
#include "cli/protocol/local_connection.h"
#include "cli/protocol/owner_routes.h"
#include "cli/protocol/remote_endpoint.h"
#include "cli/relay/nats_options.h"
#include "cli/relay/nats_stream.h"
#include "cli/terminal/document.h"
#include "cli/terminal/exit.h"
#include "cli/terminal/output.h"
#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/process/service_notifier.h"
#include "engine/process/stop_signals.h"
#include "projections/fleet/relay/health.h"
#include "projections/fleet/relay/relay.h"

namespace donelog::cli {
namespace {

// Nothing announces that the lock is free.
constexpr Duration kStandbyCheck = 100ms;

// Tells people, the store's health file and systemd how the relay fares.
class Reporter {
 public:
  Reporter(const RelaySettings& settings, const relay::RelayLock& lock, Output& out,
           ServiceNotifier& notifier)
      : settings_(settings),
        lock_(lock),
        out_(out),
        notifier_(notifier),
        health_{.fleet = settings.fleet, .url = join(settings.urls, ",")} {
    report(relay::Link::kDisconnected, "it has yet to connect");
  }

  // Joining stops the store's own wakes, so a relay that never reaches a server must not do it.
  relay::Observer observer(Connection& owner) {
    return {.on_reached = [this, &owner] { ask(owner, kJoinRoute, {settings_.fleet, settings_.machine}); },
            .on_connected = [this] { connected(); },
            .on_level = [this, &owner] { tell_if_none_sends(ask(owner, kFleetRoute, {}).role); },
            .on_trouble = [this](const Error& error) { troubled(error); },
            .on_loss =
                [this](std::uint64_t sequence) {
                  out_.warn({Code::kUnavailable,
                             fmt::format("the stream has lost messages, so it is read again from message {}",
                                         sequence + 1),
                             "The stores publish what it lacks. Nothing needs doing."});
                },
            .on_parked =
                [this](std::string_view cursor, std::uint64_t count) {
                  has_parked_ = true;
                  out_.warn({Code::kInvalid, "parked " + counted(count, "event"),
                             fmt::format("See why: {} cursors parked {}", settings_.program, cursor)});
                },
            .on_step =
                [this](Duration allowance) {
                  notifier_.expect(allowance);
                  lock_.expect(allowance);
                }};
  }

  bool has_parked() const { return has_parked_; }

 private:
  void connected() {
    report(relay::Link::kConnected, "");
    out_.line(out_.json() ? json::encode(health_)
                          : fmt::format("Relaying for the fleet {} through {}", health_.fleet, health_.url));
    out_.flush();
  }

  void tell_if_none_sends(const std::optional<Role>& role) {
    if (!role || role->standing == Standing::kSender || role->standing == Standing::kStandby) return;
    out_.warn(
        {Code::kConflict, "no wake goes out: " + role->text,
         fmt::format("To send from this machine: `{0} sender {1}`. To leave the fleet {2}, end the relay "
                     "and run `{0} sender --leave`.",
                     settings_.program, shell_word(role->machine), settings_.fleet)});
  }

  void troubled(const Error& error) {
    if (health_.error == error.what()) return;
    report(relay::Link::kDisconnected, error.what());
    out_.warn({error.code(), error.what(), std::string(trim(error.hint() + " The relay keeps trying."))});
  }

  void report(relay::Link link, std::string error) {
    if (std::exchange(health_.link, link) != link) health_.since = SystemClock().now();
    health_.error = std::move(error);
    lock_.report(health_);
  }

  const RelaySettings& settings_;
  const relay::RelayLock& lock_;
  Output& out_;
  ServiceNotifier& notifier_;
  relay::Health health_;
  bool has_parked_ = false;
};

// Nothing on a stop.
std::optional<relay::RelayLock> await_lock(const RelaySettings& settings, relay::RelayEndpoint& endpoint,
                                           Output& out, ServiceNotifier& notifier,
                                           const std::stop_token& stop) {
  for (bool is_first = true; !stop.stop_requested(); is_first = false) {
    if (auto lock = relay::RelayLock::try_take(settings.store)) return lock;
    if (settings.once)
      throw Error(Code::kConflict, "another relay runs for this store",
                  "See its lag: " + settings.program + " cursors");
    if (is_first) out.note("Another relay runs for this store. This one takes over when it ends.");
    notifier.expect(kStandbyCheck);
    endpoint.wait(std::nullopt, kStandbyCheck, stop);
  }
  return std::nullopt;
}

Exit describe(const RelaySettings& settings, Output& out) {
  const std::string url = join(settings.urls, ",");
  out.line(out.json()
               ? json::encode(relay::Health{.fleet = settings.fleet, .url = url})
               : fmt::format("It would relay for the fleet {} through the stream {} at {}{}.", settings.fleet,
                             stream_name(settings.fleet), url, settings.tls ? ", with TLS" : ""));
  return Exit::kOk;
}

Exit run(const RelaySettings& settings, Output& out) {
  ServiceNotifier notifier;
  const StopSignals signals;
  const std::stop_token stop = signals.source().get_token();
  nats_options(settings);  // A file that cannot be used is refused before anything is recorded.
  if (settings.dry_run) return describe(settings, out);

  LocalConnection connection(settings.store, IfMissing::kCreate);
  LocalConnection second(settings.store, IfMissing::kRefuse);
  RemoteEndpoint endpoint(connection);
  RemoteEndpoint lookout(second);
  const std::string store_id = ask(connection, kOwnerRoute).store;
  notifier.ready();
  const std::optional<relay::RelayLock> lock = await_lock(settings, endpoint, out, notifier, stop);
  if (!lock) return Exit::kOk;

  ask(connection, kJoinRoute, {.fleet = settings.fleet, .machine = settings.machine, .dry_run = true});
  endpoint.trail();  // So that its lag shows while the server is down.

  Reporter reporter(settings, *lock, out, notifier);
  const auto stream = nats_stream(settings, store_id);
  const relay::Totals totals =
      relay::Relay{endpoint, lookout, *stream, reporter.observer(connection), settings.once}.run(stop);
  notifier.stopping();
  out.line(out.json() ? cli::line_of({{"published", totals.published}, {"received", totals.received}})
                      : fmt::format("Published {}, and received {}.", counted(totals.published, "event"),
                                    totals.received));
  return settings.once && (stop.stop_requested() || reporter.has_parked()) ? Exit::kNegative : Exit::kOk;
}

Exit run_and_report(int argc, char** argv) {
  Output out;
  RelaySettings settings;
  try {
    if (argc != 2 || argv[1][0] != '{')
      throw Error(Code::kInvalid, "donelog-relay is started by `donelog relay`", "See: donelog help relay");
    settings = json::decode<RelaySettings>(json::View(json::compact(argv[1])), json::Unknown::kRefuse);
    out.set_json(settings.json);
    out.mask_keys_of(settings.store);
    const Exit status = run(settings, out);
    out.flush();
    return status;
  } catch (const OutputClosed&) {
    return Exit::kOk;
  } catch (const Error& error) {
    if (error.code() == Code::kStopped && !settings.once) return Exit::kOk;
    out.error(error);
    return exit_for(error.code());
  } catch (const std::exception& failure) {
    out.error(Error(Code::kUnavailable, fmt::format("unexpected failure: {}", failure.what())));
    return Exit::kUnavailable;
  }
}

}  // namespace
}  // namespace donelog::cli

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  return static_cast<int>(donelog::cli::run_and_report(argc, argv));
}
