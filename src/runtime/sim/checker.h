// What checked code calls for each access to memory.
#pragma once

#include "runtime/sim/races.h"
#include "runtime/sim/undefined.h"

namespace iron::device::sim {

class Checker {
 public:
  Checker(Launch& launch, unsigned worker, std::byte* threadgroup_memory);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker() = default;

  Reporter& reporter() { return reporter_; }
  Footprint& footprint() { return footprint_; }
  RaceDetector& races() { return races_; }
  UndefinedValues& undefined() { return undefined_; }

  /// Return the pointer that a parameter gets
  std::uint64_t pointer_to(std::size_t parameter) const { return regions_[parameter].start; }

  void begin_group(std::uint64_t rank, std::uint64_t group, std::uint32_t threads);
  Event event(std::uint32_t thread, std::uint32_t site, unsigned uses = 0) const {
    return {group_, thread, site, uses};
  }

  /// Return the time that this group has spent waiting for earlier ones
  std::chrono::steady_clock::duration time_waited() const {
    return waited_.value_or(std::chrono::seconds(0));
  }

  /// Return where an access goes. One that is out of bounds reads zeros, and writes nowhere.
  template <host::AccessKind Kind>
  host::Place access(const host::Thread& thread, std::uint64_t pointer, host::Access access,
                     host::Origins of_pointer, host::Origins stored) {
    // Most accesses are to memory that no other thread can change, and only need to fit.
    const std::size_t number = host::region_of(pointer);
    if (number < regions_.size() && (of_pointer | access.wrapped_product) == 0 &&
        (pointer & (access.alignment - 1U)) == 0) {
      const Region& region = regions_[number];
      const std::uint64_t offset = pointer - region.start;
      if (region.holds(offset, access.bytes)) {
        if (region.space == Space::variable) return in_frame(thread, region.place + offset);
        if (Kind == host::AccessKind::load && region.is_settled)
          return {region.data + offset, reinterpret_cast<host::Origin*>(zeros_.data())};
      }
    }
    return access_with_care<Kind>(thread, pointer, access, of_pointer, stored);
  }

  void copy(const host::Thread& thread, std::uint64_t to, std::uint64_t from, std::uint64_t bytes,
            host::Access write, host::Access read, host::Origins of_operands);
  void fill(const host::Thread& thread, std::uint64_t to, std::uint32_t byte, std::uint64_t bytes,
            host::Access write, host::Origins of_operands, host::Origins of_byte);
  void texel_outside(const host::Thread& thread, std::uint64_t texels, std::uint32_t x,
                     std::uint32_t y, std::uint32_t slice, std::uint32_t site);
  void misaligned_vector(const host::Thread& thread, std::uint64_t pointer, std::uint32_t alignment,
                         std::uint32_t site);

  /// Return a pointer as it would compare with one into another view of its buffer
  std::uint64_t comparable(const host::Thread& thread, std::uint64_t pointer) const;

  /// Return a pointer as a later launch could follow it
  std::uint64_t lasting(const host::Thread& thread, std::uint64_t pointer) const;

  /// Return the string literal at a pointer, or "" if it is not in one
  std::string_view string_at(std::uint64_t pointer) const;

 private:
  struct Region {
    std::uint64_t start = 0;  // 0 for a number that no region has.
    std::uint64_t bytes = 0;
    Space space = Space::device;
    bool is_const = false;
    bool is_settled = false;  // All of it is defined, and nothing writes it.
    std::uint64_t place = 0;  // In threadgroup memory or the frame.
    std::byte* data = nullptr;
    Storage* storage = nullptr;

    bool holds(std::uint64_t offset, std::uint64_t size) const {
      return offset < bytes && size <= bytes - offset;
    }
  };

  Region region_for(std::size_t number) const;
  void attach(Region& region, std::size_t number, std::byte* data, std::uint64_t bytes) const;
  bool is_region(std::size_t number) const {
    return number < regions_.size() && regions_[number].start != 0;
  }

  host::Place in_frame(const host::Thread& thread, std::uint64_t place) const {
    return {thread.frame + place,
            reinterpret_cast<host::Origin*>(thread.frame + place + frame_bytes_)};
  }

  template <host::AccessKind Kind>
  host::Place access_with_care(const host::Thread& thread, std::uint64_t pointer,
                               host::Access access, host::Origins of_pointer, host::Origins stored);

  // Checks an access. Its data is null if it goes nowhere, and its origins if none is kept there.
  template <host::AccessKind Kind>
  host::Place resolve(const host::Thread& thread, std::uint64_t pointer, std::uint64_t bytes,
                      host::Access access, host::Origins of_pointer);
  template <host::AccessKind Kind>
  host::Origin* in_threadgroup(const Event& event, const Extent& extent, std::uint64_t place);
  template <host::AccessKind Kind>
  host::Origin* in_device(const Event& event, const Extent& extent, const Region& region,
                          const std::byte* data);

  host::Origin* with_new_origins(const Event& event, const Extent& extent,
                                 const std::uint8_t* bytes, bool are_origins);
  void await_turn();

  Launch* launch_;
  unsigned worker_;
  std::uint64_t frame_bytes_;
  std::uint64_t group_ = 0;
  std::optional<std::chrono::steady_clock::duration> waited_;
  Reporter reporter_;
  RaceDetector races_;
  UndefinedValues undefined_;
  Footprint footprint_;
  std::vector<Region> regions_;
  std::byte* threadgroup_memory_;
  std::vector<host::Origin> threadgroup_origins_;
  std::vector<host::Origin> first_threadgroup_origins_;
  std::vector<host::Origin> new_origins_;

  // Where reads of nothing come from, and writes to nothing go.
  struct alignas(16) Word {
    std::array<std::byte, 16> bytes;
  };
  std::vector<Word> zeros_;
  std::vector<Word> sink_;
  std::vector<host::Origin> origin_sink_;
};

}  // namespace iron::device::sim
