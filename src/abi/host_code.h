// What a Metal kernel compiled for the host and the runtime in runtime/sim/ agree on.
//
// The library exports one function and an `Image` that describes it. The function runs one thread,
// or with `runs_in_loops` a whole group, for which one `Thread` then stands.
#pragma once

#include <iron/grid.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "abi/metal_resources.h"

namespace iron::abi::host {

inline constexpr const char* entry_symbol = "iron_thread";  ///< An `Entry`
inline constexpr const char* image_symbol = "iron_image";   ///< The `Image`, as CBOR
inline constexpr const char* image_size_symbol =
    "iron_image_size";                                       ///< A 64-bit count of its bytes
inline constexpr const char* tables_symbol = "iron_tables";  ///< The address of each constant table

// In checked code a pointer is a region's number and an offset, so no arithmetic on it can reach
// memory that the region does not own. Offsets start in the middle, to leave room for negative
// ones.
inline constexpr unsigned region_shift = 48;
inline constexpr std::size_t max_regions = (1 << (64 - region_shift)) - 1;

/// Regions below this are a launch's own. The rest are addresses that last as long as their memory.
inline constexpr std::size_t first_lasting_region = 1 << 14;

constexpr std::uint64_t region_start(std::size_t region) {
  // Staggered, so that an offset which is a power of two does not land in another's bytes.
  const std::uint64_t stagger = (region * 0x9E5 % 0x1000) << 33;
  return ((region + 1) << region_shift) | (std::uint64_t{1} << (region_shift - 1)) | stagger;
}

/// Return the start of a region that stands for host memory, and is as misaligned as that is
inline std::uint64_t region_start(std::size_t region, const void* data) {
  constexpr std::uint64_t most_alignment = 32;
  return region_start(region) + (reinterpret_cast<std::uintptr_t>(data) % most_alignment);
}

/// Return the region of a pointer. That of a null one is past the end of any list.
constexpr std::size_t region_of(std::uint64_t pointer) { return (pointer >> region_shift) - 1; }

/// In checked code each byte has an origin: 0 if it is defined, or else a number that the runtime
/// gave to the read that made it up. Origins follow values, so only those that matter are reported.
using Origin = std::uint8_t;

/// The bytes of what is undefined: NaN as any float, so that it shows
inline constexpr std::uint8_t undefined_byte = 0xFF;

inline constexpr std::size_t max_sites = 1 << 16;

struct Location {
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
};

/// A place in the source, and then the calls that lead there from the kernel
using Site = std::vector<Location>;

struct Region {
  enum class Kind : std::uint8_t { parameter, threadgroup, table, variable };

  Kind kind = Kind::parameter;
  std::string name;
  std::uint64_t place = 0;  ///< An offset in threadgroup memory or the frame, or a table's number
  std::uint64_t bytes = 0;
  std::uint64_t element_bytes = 1;
  std::vector<std::uint64_t> extents = {};  ///< Of an array, from the outside in
  std::vector<std::uint32_t> padding = {};  ///< The bytes of an element that hold nothing
  std::uint32_t site = 0;                   ///< Where a variable is declared
  bool is_written = false;                  ///< For certain. Others may be too.
};

/// A variable that has no value until it is assigned one
struct Variable {
  std::string name;
  std::uint32_t site = 0;
  bool has_ended = false;  ///< Whether this stands for it after its scope
};

/// Why Metal does not say what a result is. It is in the order of `__iron_unspecified`.
enum class Unspecified : std::uint8_t {
  reversed_clamp,
  bit_field,
  wide_mul24,
  fast_tanh,
  fast_hyperbolic,
  fast_pow,
  fast_atan2,
  nan_test,
  division_by_zero,
  division_overflow,
  float_past_integer,
  missing_return,
};
inline constexpr std::size_t unspecified_reasons = 12;

/// A point where a thread waits for others
struct Step {
  enum class Kind : std::uint8_t {
    threadgroup_barrier,  ///< flags, and in checked code a hash of the turns of its loops
    simdgroup_barrier,    ///< flags
    shuffle,              ///< bits, lane
    ballot,               ///< condition
    reduce,               ///< bits
    together,
    multiply,  ///< Two elements of each of a, b and c
    latch,     ///< The end of a turn of a loop, so that lanes of different turns never meet
  };
  enum class Reduction : std::uint8_t { sum, product, min, max, bit_and, bit_or, bit_xor };
  enum class Type : std::uint8_t { f32, f16, i32, u32 };
  enum class Range : std::uint8_t { all, below, up_to };

  Kind kind = Kind::latch;
  std::uint32_t site = 0;
  Reduction reduction = Reduction::sum;
  Type type = Type::f32;
  Range range = Range::all;
  unsigned width = 0;
};

struct Image {
  bool is_checked = false;
  bool has_fences = false;
  bool stores_pointers = false;   ///< In device memory
  bool follows_pointers = false;  ///< That it read from memory, or made from integers
  bool runs_in_loops = false;
  std::vector<Site> sites;
  std::vector<Region> regions;  ///< The parameters come first
  std::vector<Variable> variables;
  std::vector<Step> steps;  ///< In source order, which is the order that waiting lanes go on in
  std::uint64_t threadgroup_bytes = 0;
  /// A thread's variables, which their origins follow. In loops, all that a SIMD-group keeps.
  std::uint64_t frame_bytes = 0;
  std::uint64_t stack_bytes = 0;
  std::uint64_t largest_access = 0;
};

std::string to_cbor(const Image& image);
Image parse_image(std::string_view cbor);

enum class AccessKind : std::uint8_t { load, store, atomic_load, atomic_store, atomic_update };
inline constexpr std::size_t access_kinds = 5;

/// What the code says of an access, besides its pointer. It is passed as one integer.
struct Access {
  std::uint16_t wrapped_product;  ///< The site of one that its address comes from, or 0
  std::uint16_t site;
  std::uint32_t alignment : 8;
  std::uint32_t bytes : 24;
};

/// Where an access really goes
struct Place {
  std::byte* data;
  Origin* origins;
};

/// The most origins that fit a register. It stands for a wider value, and is 0 only if that is
/// defined.
using Origins = std::uint64_t;

struct Thread;

struct Hooks {
  std::array<Place (*)(Thread*, std::uint64_t pointer, Access, Origins of_pointer, Origins stored),
             access_kinds>
      access;
  void (*copy)(Thread*, std::uint64_t to, std::uint64_t from, std::uint64_t bytes, Access write,
               Access read, Origins of_operands);
  void (*fill)(Thread*, std::uint64_t to, std::uint32_t byte, std::uint64_t bytes, Access,
               Origins of_operands, Origins of_byte);
  Origins (*declare)(Thread*, std::uint32_t variable);
  Origins (*unspecified)(Thread*, std::uint32_t reason, std::uint32_t site);
  void (*branch_on_undefined)(Thread*, Origins, std::uint32_t site);
  void (*index_outside)(Thread*, std::int64_t index, std::uint64_t length, std::uint32_t site);
  void (*misaligned_vector)(Thread*, std::uint64_t pointer, std::uint32_t alignment,
                            std::uint32_t site);
  /// A pointer as two views of one buffer would share it, and as it would stay after the launch
  std::uint64_t (*comparable)(Thread*, std::uint64_t pointer);
  std::uint64_t (*lasting)(Thread*, std::uint64_t pointer);

  void (*wait)(Thread*, std::uint32_t step);
  void (*rest)(Thread*, std::uint32_t site);  ///< When the fuel is spent
  void (*fence)(Thread*, std::uint32_t flags, std::uint32_t scope, std::uint32_t site);
  void (*texel_outside)(Thread*, std::uint64_t texels, std::uint32_t x, std::uint32_t y,
                        std::uint32_t slice, std::uint32_t site);
  void (*log_argument)(Thread*, std::uint64_t bits, std::uint32_t type, std::uint32_t site);
  void (*log)(Thread*, std::uint64_t format, std::uint32_t is_error, std::uint32_t site);
  void (*assertion_failed)(Thread*, std::uint64_t condition, std::uint32_t site);
  /// For `IRON_CHECK_BOUNDS`. The regions differ if the kernel chooses between pointers.
  void (*outside)(Thread*, std::uint32_t region, std::uint32_t other, std::uint32_t site);
};

using Triple = std::array<std::uint32_t, 3>;

inline constexpr std::size_t argument_words = std::tuple_size_v<ArgumentWords>;

using EachLane = std::array<std::uint32_t, simd_size>;

struct alignas(64) SimdGroup {
  std::array<EachLane, 3> positions;  ///< By axis
  std::uint32_t exists;               ///< A bit for each lane that is a thread
};

struct Group {
  Hooks hooks;
  const std::uint64_t* arguments;
  std::byte* threadgroup_memory;
  Triple position;
  Triple size;
  Triple dispatch_size;  ///< Of a group that is not at an edge
  Triple grid_groups;
  Triple grid_threads;
  std::uint32_t simd_group_count = 0;  ///< These two are only for loops
  const SimdGroup* simd_groups = nullptr;
};

inline constexpr std::size_t max_operands = 6;

struct Thread {
  const Group* group;
  std::byte* frame;
  std::int32_t fuel;  ///< Each turn of a loop spends some
  std::uint32_t index;
  Triple position;
  std::array<std::uint32_t, max_operands> operands;  ///< Of a step, and afterwards its results
  std::array<std::uint32_t, max_operands> origins;
};

using Entry = void (*)(Thread*);

/// The fuel that a thread gets at a time, and what a loop that may be waiting for another spends
inline constexpr std::int32_t full_fuel = 1 << 16;
inline constexpr std::int32_t polling_cost = 1 << 12;

}  // namespace iron::abi::host
