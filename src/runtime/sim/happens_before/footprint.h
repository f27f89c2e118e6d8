// The bytes of device memory that a launch touched, for finding hazards between launches.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "abi/host_code.h"
#include "runtime/sim/happens_before/ordering.h"

namespace iron::device::sim {

class Footprint {
 public:
  static constexpr std::uintptr_t page_bytes = 4096;
  static constexpr std::size_t word_bits = 64;

  /// A byte, how it was used, and the first site that so used its page
  struct Byte {
    std::uintptr_t address;
    Use use;
    std::uint32_t site;
  };

  Footprint() = default;
  Footprint(Footprint&&) = default;
  Footprint& operator=(Footprint&&) = default;

  /// An atomic read is left out, since hosts poll with them
  void add(std::uintptr_t address, std::uint64_t bytes, Use use, std::uint32_t site);
  void merge(const Footprint& other);
  void erase(std::uintptr_t address, std::uint64_t bytes);

  /// Return one of these bytes whose uses here and there race, as each of the two used it
  std::optional<std::pair<Byte, Byte>> find_conflict(const Footprint& other,
                                                     std::uintptr_t address = 0,
                                                     std::uint64_t bytes = UINTPTR_MAX) const;

  /// Return the first of these bytes that was used in one of these ways
  std::optional<Byte> find(std::uintptr_t address, std::uint64_t bytes, unsigned uses) const;

  /// Return the start of each page that it touches, and the uses there
  std::map<std::uintptr_t, unsigned> pages() const;

 private:
  struct Page {
    std::array<std::uint64_t, page_bytes / word_bits> bits = {};
    std::uint32_t site = 0;
  };
  using Key = std::pair<std::uintptr_t, Use>;

  std::map<Key, Page> pages_;
  std::array<std::pair<const Key, Page>*, 61> recent_ = {};
};

}  // namespace iron::device::sim
