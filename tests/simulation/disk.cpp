#include "tests/simulation/disk.h"

#include <algorithm>
#include <set>

namespace donelog::simulation {
namespace {

constexpr std::size_t kPageBytes = 4096;

std::string parent_of(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

void set_entry(std::map<std::string, Disk::Ref>& entries, const std::string& name, const Disk::Ref& node) {
  node ? void(entries[name] = node) : void(entries.erase(name));
}

// Each page is old, new, or new up to some byte. Where the file has grown, old means zeros.
std::string torn(std::string old, const std::string& written, Dice& dice) {
  old.resize(written.size());
  for (std::size_t at = 0; at < written.size(); at += kPageBytes) {
    const std::string page = written.substr(at, kPageBytes);
    if (old.compare(at, page.size(), page) == 0 || dice.one_in(4)) continue;
    // The tear falls among the first bytes that differ, which is where a short overwrite is.
    const auto same = std::ranges::mismatch(page, std::string_view(old).substr(at)).in1 - page.begin();
    const std::size_t kept = dice.one_in(3) ? page.size() : static_cast<std::size_t>(same) + dice.below(64);
    old.replace(at, std::min(kept, page.size()), page, 0, kept);
  }
  return old;
}

std::string surviving(const Disk::Node& file, Dice& dice) {
  if (dice.one_in(3)) return file.synced_bytes;
  if (dice.one_in(3)) return file.bytes;
  const bool only_grew = file.bytes.starts_with(file.synced_bytes);
  if (!only_grew || dice.one_in(2)) return torn(file.synced_bytes, file.bytes, dice);
  const std::size_t synced = file.synced_bytes.size();
  return file.bytes.substr(0, synced + dice.below(file.bytes.size() - synced));
}

void forget_unsynced(Disk::Node& folder, Dice& dice) {
  folder.entries = folder.synced_entries;
  for (const auto& [name, node] : folder.entries) {
    if (node->is_folder) forget_unsynced(*node, dice);
    if (node->bytes != node->synced_bytes) node->bytes = node->synced_bytes = surviving(*node, dice);
  }
}

}  // namespace

Disk::Ref Disk::find(const std::string& path) const {
  Ref node = root_;
  for (std::size_t at = 0, end = 0; at < path.size(); at = end + 1) {
    end = std::min(path.find('/', at), path.size());
    if (end == at) continue;
    const auto entry = node->entries.find(path.substr(at, end - at));
    if (entry == node->entries.end()) return nullptr;
    node = entry->second;
  }
  return node;
}

Disk::Entry Disk::entry_at(const std::string& path, Ref node) const {
  return {find(parent_of(path)), path.substr(path.rfind('/') + 1), std::move(node)};
}

bool Disk::make(const Change& change) {
  if (!std::ranges::all_of(change, [](const Entry& entry) { return entry.folder != nullptr; })) return false;
  for (const Entry& entry : change) set_entry(entry.folder->entries, entry.name, entry.node);
  unsynced_.push_back(change);
  return true;
}

void Disk::keep(const Change& change) {
  for (const Entry& entry : change) set_entry(entry.folder->synced_entries, entry.name, entry.node);
}

Disk::Ref Disk::create(const std::string& path, bool is_folder) {
  Ref node = std::make_shared<Node>(Node{.is_folder = is_folder});
  return make({entry_at(path, node)}) ? node : nullptr;
}

bool Disk::rename(const std::string& from, const std::string& to) {
  const Ref node = find(from);
  return node && make({entry_at(from, nullptr), entry_at(to, node)});
}

bool Disk::remove(const std::string& path) {
  return find(path) && make({entry_at(path, nullptr)});
}

void Disk::sync(const Ref& node) {
  node->synced_bytes = node->bytes;
  if (!node->is_folder) return;
  // A rename between two folders takes the earlier changes of both with it.
  std::set<Ref> folders{node};
  std::vector<Change> kept;
  for (auto change = unsynced_.end(); change != unsynced_.begin();) {
    --change;
    if (!folders.contains(change->front().folder) && !folders.contains(change->back().folder)) continue;
    folders.insert({change->front().folder, change->back().folder});
    kept.push_back(std::move(*change));
    change = unsynced_.erase(change);
  }
  std::for_each(kept.rbegin(), kept.rend(), keep);
}

void Disk::cut_power(Dice& dice) {
  const std::uint64_t odds = 1 + dice.below(6);
  std::set<Ref> stopped;
  for (const Change& change : unsynced_) {
    if (stopped.contains(change.front().folder) || stopped.contains(change.back().folder) ||
        dice.one_in(odds)) {
      stopped.insert({change.front().folder, change.back().folder});
    } else {
      keep(change);
    }
  }
  unsynced_.clear();
  forget_unsynced(*root_, dice);
}

void Disk::make_folders(const std::string& path) {
  if (find(path)) return;
  make_folders(parent_of(path));
  create(path, /*is_folder=*/true);
  sync(find(parent_of(path)));
}

Files Disk::files_in(const std::string& folder) const {
  Files files;
  for (const auto& [name, node] : find(folder)->entries) {
    const std::string path = std::string(folder).append(1, '/').append(name);
    node->is_folder ? files.merge(files_in(path)) : void(files[path] = node->bytes);
  }
  return files;
}

void Disk::load(const Files& files) {
  for (const auto& [path, bytes] : files) {
    make_folders(parent_of(path));
    const Ref file = create(path, /*is_folder=*/false);
    file->bytes = file->synced_bytes = bytes;
    sync(find(parent_of(path)));
  }
}

}  // namespace donelog::simulation
