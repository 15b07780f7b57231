#include "projections/care/place.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include <fmt/core.h>

#include "engine/base/unicode.h"
#include "engine/json/state_file.h"

namespace donelog {
namespace {

struct Place {
  std::string path;
  std::string head;  // What tells the head file from a copy of it.
};
BOOST_DESCRIBE_STRUCT(Place, (), (path, head))

std::string path_of_record(const std::string& store) {
  return (store + '/').append(kPlaceFile);
}

// A device's number can change at a boot, and a host's name in a container, but not a file's birth.
std::optional<Place> place_of(const std::string& store) {
  struct statx head{};
  std::error_code failure;
  const std::string path = std::filesystem::canonical(store, failure);
  if (failure || statx(AT_FDCWD, (store + "/head").c_str(), 0, STATX_BTIME | STATX_INO, &head) != 0)
    return std::nullopt;
  const bool has_birth = (head.stx_mask & STATX_BTIME) != 0;
  return Place{repair_utf8(path), has_birth
                                      ? fmt::format("{}.{:09}", head.stx_btime.tv_sec, head.stx_btime.tv_nsec)
                                      : std::to_string(head.stx_ino)};
}

}  // namespace

void accept_place(const std::string& store) {
  if (const auto place = place_of(store))
    replace_file(path_of_record(store), json::encode(*place) + '\n', Durability::kLazy);
}

void record_place(const std::string& store) {
  try {
    if (!json::read_state_file<Place>(path_of_record(store))) accept_place(store);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next start tries again.
  }
}

std::optional<Displacement> displacement_of(const std::string& store) {
  const auto then = json::read_state_file<Place>(path_of_record(store));
  const auto now = then ? place_of(store) : std::nullopt;
  if (!now || (now->path == then->path && now->head == then->head)) return std::nullopt;
  return Displacement{then->path, now->head != then->head};
}

}  // namespace donelog
