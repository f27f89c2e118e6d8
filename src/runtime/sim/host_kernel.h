// Running a Metal kernel that iron-metal compiled for this machine: checked for `sim`, or unchecked
// for `cpu`.
#pragma once

#include <iron/error.h>
#include <iron/finding.h>
#include <iron/grid.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/code_store.h"
#include "runtime/msl/bindings.h"
#include "runtime/sim/happens_before/footprint.h"
#include "support/shared_library.h"

namespace iron::device::sim {

struct Image;

/// Which bytes of an allocation nothing has written yet. It lasts from one launch to the next.
struct Unwritten {
  const std::byte* start;
  std::vector<std::uint8_t> bytes;  ///< Nonzero for each that is unwritten
};

/// Memory that has an address of its own, which pointers in buffers can hold
struct Resident {
  std::uint64_t address;
  std::string name;
  BufferView view;
  Unwritten* unwritten = nullptr;
};

struct HostArguments : Bindings {
  /// For each parameter, that of the allocation which holds its data, if reads are checked
  std::vector<Unwritten*> unwritten;

  std::vector<Resident> residents = {};       ///< For a kernel that follows pointers
  std::vector<std::uint64_t> addresses = {};  ///< Of each parameter, for one that stores them
};

struct Options {
  std::uint64_t seed = 0;  ///< 0 runs groups and threads in order, and any other shuffles them
  std::vector<FindingKind> allowed = {};
  std::chrono::duration<double> group_time_limit{20};
  std::vector<std::string> known_fingerprints = {};

  /// Of a grid with more, only this many run: the first ones and the last
  std::uint64_t max_groups = ~std::uint64_t{0};

  const std::atomic<bool>* interruption = nullptr;  ///< While this is set, launches end early
  Footprint* footprint = nullptr;  ///< If there is one, what a launch touches is added to it

  bool is_interrupted() const { return interruption != nullptr && *interruption; }
  void throw_if_interrupted() const {
    if (is_interrupted()) throw Error(Error::Kind::timeout, "the launch was interrupted");
  }
};

struct Outcome {
  std::vector<Finding> findings;

  /// Why the launch stopped early: `Error::Kind::assertion` or `Error::Kind::timeout`
  std::optional<Error> failure;
};

class HostKernel {
 public:
  /// The store has the lines that findings quote
  HostKernel(SharedLibrary library, abi::MetalKernel reflection,
             std::shared_ptr<const CodeStore> store);

  const abi::MetalKernel& reflection() const;

  const std::vector<abi::host::Site>& sites() const;
  bool follows_pointers() const;
  bool stores_pointers() const;

  /// Return the threadgroup memory that the kernel's own variables take
  std::size_t static_threadgroup_bytes() const;

  /// Run to the end. Logs go to standard output.
  Outcome launch(const Grid& grid, const HostArguments& arguments, const Options& options) const;

  /// Return the `limit` findings for groups of this size, which need not be one that `Grid` allows
  ///
  /// `launch` includes them.
  std::vector<Finding> check_limits(Dim3 group, const HostArguments& arguments,
                                    const Options& options) const;

 private:
  std::shared_ptr<const Image> image_;
};

}  // namespace iron::device::sim
