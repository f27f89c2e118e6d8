// Running a Metal kernel that iron-metal compiled for this machine: checked for `sim`, or unchecked
// for `cpu`.
#pragma once

#include <iron/error.h>
#include <iron/finding.h>
#include <iron/grid.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "abi/metal.h"
#include "support/shared_library.h"

namespace iron::device::sim {

struct Image;

/// Which bytes of an allocation nothing has written yet. It lasts from one launch to the next.
struct Unwritten {
  const std::byte* start;
  std::vector<std::uint8_t> bytes;  ///< Nonzero for each that is unwritten
};

/// What one parameter gets. A built-in, or one that the kernel does not use, needs nothing.
struct HostArgument {
  std::byte* data = nullptr;       ///< A buffer's or a texture's. Several may overlap.
  std::size_t bytes = 0;           ///< Those, or the length of a threadgroup argument
  Unwritten* unwritten = nullptr;  ///< For the allocation that holds `data`, if reads are checked

  std::uint32_t width = 0;  ///< Of a texture, whose rows are packed
  std::uint32_t height = 0;
  std::uint32_t channels = 0;
  DType texel = f32;  ///< At most 32 bits

  std::array<std::uint8_t, 8> sampler = {};  ///< As `__iron_sampler` in the standard library
};

struct Options {
  std::uint64_t seed = 0;  ///< 0 runs groups and threads in order, and any other shuffles them
  std::vector<FindingKind> allowed = {};
  std::chrono::duration<double> group_time_limit{20};
};

struct Outcome {
  std::vector<Finding> findings;

  /// Why the launch stopped early: `Error::Kind::assertion` or `Error::Kind::timeout`
  std::optional<Error> failure;
};

class HostKernel {
 public:
  HostKernel(SharedLibrary library, abi::MetalKernel reflection);

  const abi::MetalKernel& reflection() const;

  /// Run to the end, with an argument for each reflected parameter. Logs go to standard output.
  Outcome launch(const Grid& grid, std::span<const HostArgument> arguments,
                 const Options& options) const;

  /// Return the `limit` findings for groups of this size, which need not be one that `Grid` allows
  ///
  /// `launch` includes them.
  std::vector<Finding> check_limits(Dim3 group, std::span<const HostArgument> arguments,
                                    const Options& options) const;

 private:
  std::shared_ptr<const Image> image_;
};

}  // namespace iron::device::sim
