#include <iron/detail/compiled_plan.h>

#include <boost/container/small_vector.hpp>

#include "runtime/plan/stream_arenas.h"
#include "runtime/program.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::detail {

ScratchPool::ScratchPool(const Device& device)
    : arenas_(std::make_shared<device::StreamArenas>(device)) {}

CompiledPlan::Operand CompiledPlan::add_parameter() {
  operands_.emplace_back(parameter_count_++);
  return {operands_.size() - 1};
}

CompiledPlan::Operand CompiledPlan::add_scratch(std::size_t length, DType dtype,
                                                Contents contents) {
  constexpr std::size_t alignment = 256;  // What CUDA gives an allocation of its own.
  std::size_t& end = contents == Contents::zeros ? zeros_bytes_ : garbage_bytes_;
  const std::size_t bytes = checked_bytes(length, dtype);
  operands_.emplace_back(Scratch{contents, end, length, dtype});
  end += (bytes + alignment - 1) / alignment * alignment;
  return {operands_.size() - 1};
}

void CompiledPlan::add_launch(const CompiledKernel& kernel, const Grid& grid,
                              const std::vector<Binding>& bindings) {
  Launch launch{Access::program(kernel), grid};
  for (const Binding& binding : bindings) {
    if (const auto* operand = std::get_if<Operand>(&binding)) {
      launch.operands.emplace_back(launch.arguments.size(), *operand);
      launch.arguments.emplace_back();
    } else {
      launch.arguments.push_back(std::get<Argument>(binding));
    }
  }
  launches_.push_back(std::move(launch));
}

Argument CompiledPlan::argument_for(const Operand& operand, const Memory& memory) const {
  const auto rest_of = [&](const BufferView& whole) {
    return whole.slice(operand.first, whole.size() - operand.first);
  };
  const auto& source = operands_.at(operand.number);
  if (const auto* scratch = std::get_if<Scratch>(&source)) {
    void* start = scratch->contents == Contents::zeros ? memory.zeros : memory.garbage;
    return rest_of(
        {static_cast<std::byte*>(start) + scratch->offset, scratch->length, scratch->dtype});
  }
  const Argument& given = memory.parameters[std::get<std::size_t>(source)];
  const std::optional<BufferView>& buffer = given.buffer();
  return buffer ? rest_of(*buffer) : given;
}

void CompiledPlan::launch_all(const Memory& memory, Stream stream) const {
  boost::container::small_vector<Argument, ir::max_parameters> bound;
  for (const Launch& launch : launches_) {
    std::span<const Argument> arguments = launch.arguments;
    if (!launch.operands.empty()) {
      bound.assign(launch.arguments.begin(), launch.arguments.end());
      for (const auto& [place, operand] : launch.operands)
        bound[place] = argument_for(operand, memory);
      arguments = {bound.data(), bound.size()};
    }
    launch.program->submit(launch.grid, arguments, stream);
  }
}

void CompiledPlan::run(std::span<const Argument> parameters, Stream stream) const {
  if (parameters.size() != parameter_count_) {
    throw usage_error("a plan takes {}, and was given {}", counted(parameter_count_, "argument"),
                      parameters.size());
  }
  if (garbage_bytes_ + zeros_bytes_ == 0) return launch_all({parameters}, stream);

  const Device& device = pool_.arenas_->device();
  auto& [mutex, garbage, zeros] = pool_.arenas_->of(stream);
  const std::scoped_lock lock(mutex);
  const Memory memory{parameters, garbage.reserve(device, garbage_bytes_),
                      zeros.reserve(device, zeros_bytes_)};
  try {
    launch_all(memory, stream);
  } catch (...) {
    if (zeros_bytes_ > 0) zeros.abandon();
    throw;
  }
}

}  // namespace iron::detail
