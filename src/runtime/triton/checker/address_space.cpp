#include "runtime/triton/checker/address_space.h"

#include <algorithm>
#include <bit>

namespace iron::device::triton_checker {
namespace {

// Storages overlap where they wrap parts of one array of another library's.
std::vector<Storage> merged(std::vector<Storage> storages) {
  std::ranges::sort(storages, {}, &Storage::start);
  std::vector<Storage> apart;
  for (const Storage& next : storages) {
    if (apart.empty() || !holds(apart.back(), next.start, 1)) {
      apart.push_back(next);
    } else {
      Storage& last = apart.back();
      last.bytes = std::max(last.bytes, next.start - last.start + next.bytes);
    }
  }
  return apart;
}

}  // namespace

std::vector<detail::TritonArgument> with_storages(std::span<const detail::TritonArgument> arguments,
                                                  const detail::TritonSimulation& simulation) {
  AddressSpace memory(arguments, simulation);
  std::vector<detail::TritonArgument> all(arguments.begin(), arguments.end());
  for (auto& [number, address, start, bytes] : all) {
    if (start != 0 || bytes == 0) continue;
    const auto found = address != 0 ? memory.find(address, 1) : std::nullopt;
    start = found ? found->start : address;
    bytes = found ? found->bytes : 0;
  }
  return all;
}

AddressSpace::AddressSpace(std::span<const detail::TritonArgument> arguments,
                           const detail::TritonSimulation& simulation)
    : simulation_(&simulation) {
  for (const detail::TritonArgument& argument : arguments) {
    if (argument.storage != 0) of_arguments_.push_back({argument.storage, argument.storage_bytes});
  }
}

std::optional<Storage> AddressSpace::find(std::uintptr_t address, std::size_t bytes) {
  for (const Storage& storage : of_arguments_) {
    if (holds(storage, address, bytes)) return storage;
  }
  if (!simulation_->list_storages) return std::nullopt;
  if (!living_) living_ = merged(simulation_->list_storages());
  const auto after = std::ranges::upper_bound(*living_, address, {}, &Storage::start);
  if (after == living_->begin() || !holds(after[-1], address, bytes)) return std::nullopt;
  return after[-1];
}

void AddressSpace::back_up(Storage storage) {
  if (!simulation_->runs_lowering || !backed_up_.emplace(storage.start, storage.bytes).second)
    return;
  auto* start = std::bit_cast<std::byte*>(storage.start);
  backups_.emplace_back(start, std::vector(start, start + storage.bytes));
}

void AddressSpace::undo() {
  for (; !backups_.empty(); backups_.pop_back())
    std::ranges::copy(backups_.back().second, backups_.back().first);
}

}  // namespace iron::device::triton_checker
