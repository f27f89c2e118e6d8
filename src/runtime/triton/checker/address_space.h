// The memory that a launch may reach.
#pragma once

#include <iron/detail/triton.h>

#include <set>

namespace iron::device::triton_checker {

using Storage = detail::TritonStorage;

/// Whether all of these bytes are in a storage
inline bool holds(Storage storage, std::uintptr_t address, std::size_t bytes) {
  return storage.bytes >= bytes && address - storage.start <= storage.bytes - bytes;
}

/// Return the arguments, with the storage that each integer which stands for a pointer is in
std::vector<detail::TritonArgument> with_storages(std::span<const detail::TritonArgument> arguments,
                                                  const detail::TritonSimulation& simulation);

class AddressSpace {
 public:
  AddressSpace(std::span<const detail::TritonArgument> arguments,
               const detail::TritonSimulation& simulation);

  /// Return the storage of an argument, or else of any living tensor, that has these bytes
  std::optional<Storage> find(std::uintptr_t address, std::size_t bytes);

  /// Call this before writing to a storage, if the launch may have to be undone
  void back_up(Storage storage);

  void undo();

 private:
  std::vector<Storage> of_arguments_;
  const detail::TritonSimulation* simulation_;
  std::optional<std::vector<Storage>> living_;  // In order, and with no overlaps.
  std::set<std::pair<std::uintptr_t, std::size_t>> backed_up_;
  std::vector<std::pair<std::byte*, std::vector<std::byte>>> backups_;
};

}  // namespace iron::device::triton_checker
