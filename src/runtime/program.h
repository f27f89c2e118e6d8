#pragma once

#include <iron/device.h>
#include <iron/resources.h>

#include <span>

#include "compiler/generate.h"

namespace iron::device {

/// A kernel that a device has compiled and loaded. The harness casts from it.
class IRON_API Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  /// Throw an `Error` if the launch does not suit the kernel
  virtual void check(const Grid& grid, std::span<const Argument> arguments) const = 0;

  /// Check, and launch unless the grid is empty
  void submit(const Grid& grid, std::span<const Argument> arguments, Stream stream) const;

  /// Check and launch a grid that has threads
  virtual void launch(const Grid& grid, std::span<const Argument> arguments,
                      Stream stream) const = 0;

  /// Return what a DSL kernel on `cuda` takes of the GPU. This may compile it again.
  virtual std::optional<Resources> resources() const { return std::nullopt; }

  /// Return the working memory that the code gives each group
  virtual std::size_t group_bytes() const { return 0; }
};

/// Thrown, before anything runs, by specialised code that a launch turns out not to suit
struct UnmetAssumption {};

/// A DSL kernel in a device's own code, which takes its parameters as its launch plan says
class DslProgram : public Program {
 public:
  const abi::LaunchPlan& plan() const { return plan_; }
  std::size_t group_bytes() const override { return plan_.shared_bytes; }

  void check(const Grid& grid, std::span<const Argument> arguments) const override;

  /// Check and launch, without allocating
  void launch(const Grid& grid, std::span<const Argument> arguments, Stream stream) const override;

 protected:
  explicit DslProgram(const Generated& generated)
      : plan_(generated.source.plan),
        checks_(generated.checks),
        precomputation_(generated.precomputation) {}

  /// Launch. `values` points to each of the author's parameters, and has room for the hidden ones.
  virtual void run(const Grid& grid, std::span<const Argument> arguments, void** values,
                   Stream stream) const = 0;

  static void run_other(const DslProgram& other, const Grid& grid,
                        std::span<const Argument> arguments, void** values, Stream stream) {
    other.run(grid, arguments, values, stream);
  }

  /// Return the values that `run` was given, which lie side by side
  static std::span<const std::uint64_t> words_of(void** values, std::size_t count) {
    return {count == 0 ? nullptr : static_cast<const std::uint64_t*>(values[0]), count};
  }

  /// Return the hidden parameter of that name
  passes::Precomputation::Words precomputed(const Grid& grid, const Dim3& real_groups,
                                            bool has_workspace, void** values) const {
    return precomputation_.run({grid.thread_count(), real_groups.x, has_workspace,
                                words_of(values, precomputation_.function.parameters.size())});
  }

 private:
  abi::LaunchPlan plan_;
  passes::LaunchChecks checks_;
  passes::Precomputation precomputation_;
};

}  // namespace iron::device
