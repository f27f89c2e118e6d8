// What a TestSetup or a BenchSetup holds.
#pragma once

#include <iron/setup.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "measure/timing/compare.h"
#include "requests/parts.h"

namespace iron::device {
struct TracedKernel;
}

namespace iron::detail {

template <class Setting>
using ByKey = std::map<std::string, Setting>;

struct View {
  std::string buffer;
  std::size_t byte_offset = 0;
  std::size_t width = 0;  ///< Of a texture
  std::size_t height = 0;
  std::size_t slices = 1;
  std::optional<std::size_t> byte_length = {};
  std::optional<std::vector<std::size_t>> shape = {};  ///< Of a Metal tensor
};

struct LaunchData {
  Kernel kernel;
  Constants constants = {};
  std::function<Grid(const Constants&)> grid = {};
  ByKey<View> views = {};
  ByKey<View> textures = {};
  ByKey<Sampler> samplers = {};
  ByKey<ThreadgroupBytes> threadgroup_memory = {};
  std::shared_ptr<const device::TracedKernel> traced = {};  ///< If that could not wait
};

inline constexpr std::string_view reference_name = "reference";

struct Rival {
  std::string name;
  std::shared_ptr<const SetupData> setup;
  bool shares_launch = false;
};

struct SetupData {
  std::vector<LaunchData> launches;
  std::vector<BufferSource> buffers;
  std::vector<BufferSource> expected;
  std::optional<measure::Tolerance> tolerance;
  std::string shape;
  std::optional<std::uint64_t> bytes_moved;
  std::optional<std::uint64_t> flops;
  requests::Policies policies;
  std::optional<std::size_t> cases;
  std::vector<FindingKind> allowed;
  bool allows_weak_check = false;
  std::set<std::string, std::less<>> skipped_on;  ///< Kinds of device
  std::set<std::string> outputs;
  std::vector<Rival> rivals;
  std::string baseline;
  std::optional<HostCallback> callback;  ///< What a rival has in place of launches
};

/// Return the buffer with this name, or null
const BufferSource* find_buffer(const std::vector<BufferSource>& buffers, std::string_view name);

/// Return the size of all its buffers, and of those that it expects
std::size_t total_bytes(const SetupData& setup);

/// Return the shape that the author gave, or else the length of the longest buffer
std::string shape_of(const SetupData& setup);

}  // namespace iron::detail
