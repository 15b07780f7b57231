#include "cli/owner/cursor_options.h"

#include <unistd.h>

#include "engine/client/remote_cursors.h"
#include "engine/process/lock.h"
#include "projections/fleet/relay/health.h"
#include "projections/fleet/relay/local_endpoint.h"
#include "projections/secrets/key_watch.h"
#include "projections/tasks/task_service.h"
#include "projections/wakes/due/pickup_cursor.h"

namespace donelog {

CursorOptions cursor_options(const std::string& directory, TaskService& tasks, relay::LocalEndpoint& endpoint,
                             KeyWatch& keys) {
  std::vector<BuiltIn> built_ins = tasks.subscribers();
  built_ins.push_back(pickup_cursor(tasks));
  for (BuiltIn& cursor : endpoint.cursors(directory)) {
    // Outside a fleet their lag would only grow, but what is parked still needs to be seen.
    cursor.is_listed = [&tasks, directory, exists = std::move(cursor.is_listed), parked = cursor.parked] {
      return exists() && (relay::relay_health(directory).link != relay::Link::kStopped ||
                          Membership(tasks).fleet().role || !parked({}, 1).empty());
    };
    built_ins.push_back(std::move(cursor));
  }
  return {.built_ins = std::move(built_ins),
          .is_locked =
              [directory](const std::string& name, bool or_shared) {
                const std::string path = cursor_lock_path(directory, name);
                return access(path.c_str(), F_OK) == 0 &&
                       !(or_shared ? FileLock::try_acquire(path) : FileLock::try_share(path));
              },
          .mask = [&keys](std::string_view error) { return keys.secrets()->mask(error); }};
}

}  // namespace donelog
