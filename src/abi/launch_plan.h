// How the author's grid and parameters become the real ones of a compiled kernel.
#pragma once

#include <iron/dtype.h>
#include <iron/grid.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "abi/tensor_map.h"

namespace iron::abi {

struct Parameter {
  std::string name;
  DType dtype = f32;
  bool is_tensor = false;
  bool is_used = false;
  bool is_written = false;
  bool is_read = false;
  bool may_alias = false;  ///< Whether it may overlap another that may
};

/// A parameter that follows the author's
enum class Hidden : std::uint8_t {
  grid_size,    ///< Three u32: the threads of the author's grid
  failure,      ///< A pointer to a zeroed `Failure`
  tensor_maps,  ///< A `CUtensorMap` for each in the plan, then a u32 with a bit for each usable
                ///< one, padded to one more
  workspace,    ///< Null, or `workspace_counter_bytes` and then each real group's bytes
  precomputed,  ///< The u32 that the host has computed for this launch
};

/// The start of a workspace holds zeros, and a kernel leaves it so: a u32 for each tile that could
/// be saved in the rest, which holds anything.
inline constexpr std::size_t workspace_counter_bytes = 64 << 10;

std::string_view to_string(Hidden hidden);

/// Where the first thread to fail an assertion says so
struct Failure {
  std::uint32_t assertion;  ///< One more than its index in `LaunchPlan::assertions`
  std::array<std::uint32_t, 3> program_id;
};

/// Return the message for an assertion that this thread of the grid failed
std::string describe_assertion(std::string_view text, std::string_view kernel,
                               const std::array<std::uint32_t, 3>& program_id);

struct LaunchPlan {
  std::string entry;
  std::vector<Parameter> parameters;
  std::vector<Hidden> hidden;
  std::vector<std::string> assertions;

  /// The author's group size, if the code is for only one. Real groups are then one row of threads.
  std::optional<Dim3> group;
  std::uint32_t real_group_threads = 0;
  bool partial_groups = true;
  unsigned coarsening = 1;

  /// Whether to launch only the groups that fit on the GPU at once, along x. They share out the
  /// grid.
  bool persistent = false;
  unsigned cluster = 1;    ///< The real groups along x are a multiple of this
  unsigned max_parts = 1;  ///< The most real groups that may split the work of one of the author's
  std::size_t workspace_group_bytes = 0;
  std::vector<TensorMap> tensor_maps;
  std::uint32_t required_maps = 0;  ///< A bit for each that the code cannot do without

  /// Whether it waits for the kernel before it, and so may be launched before that has ended
  bool awaits_predecessor = false;

  std::size_t shared_bytes = 0;
  bool shared_is_dynamic = false;  ///< Whether the launch has to ask for `shared_bytes`

  /// Return the groups to launch for the author's grid, with any workspace, on a GPU that holds
  /// `resident` at once
  Dim3 real_groups(const Grid& grid, std::uint64_t resident = 0) const;

  /// Return the size of the workspace for so many real groups, or 0 if it takes none
  std::size_t workspace_bytes(std::uint64_t groups) const;

  /// Return the message for a failure that has an assertion
  std::string describe(const Failure& failure) const;
};

/// Return the plan as the JSON document that `iron build` writes
std::string to_json(const LaunchPlan& plan);

/// The entry point of a kernel compiled for the CPU. It runs the groups from `first` up to `end`.
///
/// `arguments` points to each parameter's value. `sizes` is the author's threads and then the
/// groups, along x, y and z. `state` is the calling thread's own: as many bytes as the `size_t`
/// named by the entry and `cpu_state_suffix` says, aligned to `cpu_state_alignment`.
using CpuEntry = void (*)(void* const* arguments, const std::uint32_t* sizes, std::uint64_t first,
                          std::uint64_t end, void* state, Failure* failure);
inline constexpr const char* cpu_state_suffix = "_state_bytes";
inline constexpr std::size_t cpu_state_alignment = 128;

}  // namespace iron::abi
