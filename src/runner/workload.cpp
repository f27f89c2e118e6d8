#include "runner/workload.h"

#include <algorithm>

#include "support/errors.h"

namespace iron::runner {

Workload::Workload(detail::SetupData setup, std::shared_ptr<device::Backend> backend,
                   const Warn& warn)
    : setup_(std::move(setup)), backend_(std::move(backend)) {
  for (const detail::LaunchData& launch : setup_.launches) add_launch(launch, warn);
  for (const std::string& name : unbound_buffers(setup_)) {
    if (detail::find_buffer(setup_.expected, name) != nullptr) {
      throw usage_error("the test expects the buffer '{}', and no kernel has a parameter for it",
                        name);
    }
    warn(formatted("no kernel has a parameter for the buffer '{}'", name));
  }
}

void Workload::add_launch(const detail::LaunchData& launch, const Warn& warn) {
  std::ranges::for_each(unknown_keys(launch), warn);
  if (!launch.grid) {
    throw usage_error("the launch of {} has no grid: add .grid_1d, .grid_2d, .grid_3d or .threads",
                      launch.kernel.name());
  }
  const Grid grid = launch.grid(launch.constants);
  device::Generated generated = backend_->generate(
      launch.kernel, {launch.constants, grid.group_size(), grid.has_partial_groups()});
  std::ranges::for_each(generated.warnings, warn);
  std::vector<Binding> bindings = bind_parameters(setup_, launch, generated.source.plan);
  auto compile = [backend = backend_, generated = std::move(generated)] {
    return backend->load(generated);
  };
  launches_.push_back(
      {grid, std::move(bindings), std::async(std::launch::async, std::move(compile))});
}

void Workload::wait_for_compiler() {
  for (Launch& launch : launches_) launch.program = launch.compiling.get();
}

void Workload::add_buffer(const BufferSource& source, bool poisoned) {
  constexpr std::size_t piece_bytes = 4 << 20;
  const Buffer buffer = Device(backend_).buffer(source.size(), source.dtype());
  // Zeros are written too: untouched host pages would all be one page, and read unrealistically
  // fast.
  std::vector<std::byte> piece;
  for (std::size_t offset = 0; offset < source.size_bytes(); offset += piece_bytes) {
    piece.resize(std::min(piece_bytes, source.size_bytes() - offset));
    source.copy_to(piece, offset / size_of(source.dtype()));
    if (poisoned) measure::poison(piece, source.dtype());
    buffer.write(piece, offset);
  }
  buffers_.emplace(source.name(), buffer);
}

void Workload::allocate() {
  for (; !setup_.buffers.empty(); setup_.buffers.pop_back())
    add_buffer(setup_.buffers.back(), false);
  for (const BufferSource& expected : setup_.expected) {
    if (!buffers_.contains(expected.name())) add_buffer(expected, true);
  }
  for (Launch& launch : launches_) {
    for (const auto& [slice, number] : launch.bindings) {
      Argument& argument = launch.arguments.emplace_back();
      if (slice) argument = buffer(slice->buffer).slice(slice->first, slice->length);
      if (number) argument = *number;
    }
    launch.program->check(launch.grid, launch.arguments);
  }
}

void Workload::launch(Stream stream) const {
  for (const Launch& launch : launches_)
    launch.program->launch(launch.grid, launch.arguments, stream);
}

}  // namespace iron::runner
