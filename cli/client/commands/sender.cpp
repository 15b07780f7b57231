#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/render/table.h"
#include "cli/protocol/fleet_routes.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "projections/fleet/relay/health.h"

namespace donelog::cli {
namespace {

Cell cell_for(const Member& member) {
  if (member.sends) return {"sends", Colour::kGreen};
  return member.claims ? Cell{"claims", Colour::kYellow} : Cell{};
}

void print(Invocation& call, const FleetView& view) {
  Output& out = call.out();
  if (!view.role) return out.line("This store is in no fleet, so it sends its own wakes.");
  const Role& role = *view.role;
  out.line(fmt::format("Fleet {}: {}.\n", printable(role.fleet), role.text));
  Table table(out, {"MACHINE", "STORE", "JOINED", "WAKES"});
  for (const Member& member : view.members) {
    table.add({{member.machine + (member.is_self ? " (this)" : "")},
               {member.store, Colour::kFaint},
               {format_local_time(member.joined)},
               cell_for(member)});
  }
  table.flush();
  if (role.standing == Standing::kUnchosen || role.standing == Standing::kContested) {
    out.note(
        fmt::format("To send from this machine: {} sender {}", call.program(), shell_word(role.machine)));
  }
  if (relay::relay_health(call.store()).link != relay::Link::kConnected) {
    out.note(
        fmt::format("This machine's relay is not connected. If the fleet is gone for good, end the relay and "
                    "run: {} sender --leave",
                    call.program()));
  }
}

void tell_of_uncertain(Invocation& call) {
  const std::uint64_t endings =
      count_in(ask(call.owner(IfMissing::kRefuse), kSummaryRoute), Pickup::kUncertain);
  if (endings == 0) return;
  call.out().note(
      fmt::format("Wakes for {0} may have gone out, and are not repeated unasked. See `{1} inbox`, then "
                  "`{1} wake TASK`.",
                  counted(endings, "ending"), call.program()));
}

Exit run(Invocation& call) {
  const bool chooses = !call.arguments().empty();
  const bool leaves = call.is_on("leave");
  if (leaves && (chooses || call.is_on("force")))
    throw Error(Code::kInvalid, "--leave takes no machine and no --force",
                "Run it on the machine that is to leave.");
  if (!chooses && call.is_on("force"))
    throw Error(Code::kInvalid, "--force needs a machine", "Name this machine, which is to take over.");
  Connection& owner = call.owner(IfMissing::kRefuse);
  const FleetView view = leaves    ? ask(owner, kLeaveRoute)
                         : chooses ? ask(owner, kChooseSenderRoute,
                                         {.machine = call.arguments()[0], .force = call.is_on("force")})
                                   : ask(owner, kFleetRoute);
  call.out().json() ? call.out().line(json::encode(view)) : print(call, view);
  if (leaves) tell_of_uncertain(call);
  return Exit::kOk;
}

const Command kCommand{
    .name = "sender",
    .group = Group::kCare,
    .summary = "Show or choose the machine that sends a fleet's wakes",
    .description =
        "In a fleet, only the chosen machine sends wakes. Make the first choice on the machine that is to "
        "send. It "
        "takes effect once its relay has read the claim back, and met no rival.\n\n"
        "To move the sending, name the next machine on the one that sends now. If that is lost, name the "
        "next "
        "machine on "
        "that machine itself, with --force. Nobody knows what the lost one sent last, so the wakes that are "
        "owed "
        "become uncertain.\n\n"
        "A choice needs the stream. If that is gone, or the store joined by mistake, end the relay and use "
        "--leave. The store "
        "then sends its own wakes, and those that another machine may have sent become uncertain.",
    .arguments = {{"MACHINE", "The name, or the store's id, of the machine that is to send",
                   Arity::kOptional}},
    .flags = {{.name = "force", .help = "Take over without a hand-over, or settle rival claims"},
              {.name = "leave", .help = "Leave the fleet, and send this store's own wakes"}},
    .json = "the store's `role` (its `fleet`, `machine`, `standing` and the `sender`), and the `members`.",
    .examples = {{"Who sends?", "donelog sender"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
