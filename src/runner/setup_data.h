// What a TestSetup or a BenchSetup holds.
#pragma once

#include <iron/setup.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "measure/compare.h"

namespace iron::detail {

struct View {
  std::string key;
  std::string buffer;
  std::size_t byte_offset;
};

struct LaunchData {
  Kernel kernel;
  Constants constants = {};
  std::function<Grid(const Constants&)> grid = {};
  std::vector<View> views = {};
};

struct Iterations {
  unsigned warmups;
  unsigned samples;
};

struct SetupData {
  std::vector<LaunchData> launches;
  std::vector<BufferSource> buffers;
  std::vector<BufferSource> expected;
  std::optional<measure::Tolerance> tolerance;
  std::string shape;
  std::optional<std::uint64_t> bytes_moved;
  std::optional<std::uint64_t> flops;
  std::optional<Iterations> iterations;
};

/// Return the buffer with this name, or null
const BufferSource* find_buffer(const std::vector<BufferSource>& buffers, std::string_view name);

/// Return the shape that the author gave, or else the length of the longest buffer
std::string shape_of(const SetupData& setup);

}  // namespace iron::detail
