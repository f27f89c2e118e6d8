#include "runtime/compile.h"

#include <algorithm>

#include "compiler/ir/tiles.h"
#include "compiler/trace/trace.h"
#include "runtime/cuda/file_program.h"
#include "runtime/specializing_program.h"
#include "support/text.h"

namespace iron::device {
namespace {

passes::ExampleLaunch example_of(const TracedKernel& traced, const Grid& grid) {
  passes::ExampleLaunch example = passes::usual_launch(*traced.function);
  if (grid.group_count().volume() > 0) example.groups = grid.group_count();
  const auto& parameters = traced.function->parameters;
  for (const auto& [name, value] : traced.constants.entries()) {
    const auto found = std::ranges::find(parameters, name, &ir::Parameter::name);
    if (found == parameters.end() || !value.fits(found->dtype)) continue;
    example.parameters[static_cast<std::size_t>(found - parameters.begin())] =
        value.bits(found->dtype);
  }
  return example;
}

}  // namespace

bool is_in_file(const Kernel& kernel) {
  return detail::Access::metal_source(kernel) != nullptr ||
         detail::Access::cuda_source(kernel) != nullptr;
}

std::string dtype_label(const Kernel& kernel) {
  const std::string first(to_string(kernel.dtype()));
  return detail::Access::definition(kernel).has_u
             ? formatted("{},{}", first, to_string(detail::Access::instance(kernel).u))
             : first;
}

TracedKernel trace_kernel(const Kernel& kernel, const Constants& constants) {
  if (is_in_file(kernel)) return {kernel, constants};
  dsl::Traced traced = dsl::trace(kernel, constants);
  return {kernel, constants, std::make_shared<const ir::Function>(std::move(traced.function)),
          std::move(traced.warnings)};
}

Specialization specialize(const TracedKernel& traced, const Grid& grid) {
  // Tiles need whole groups, and so take an exact count of threads only if it makes them.
  const bool partial_groups =
      ir::uses_tiles(*traced.function) ? grid.has_partial_groups() : grid.is_exact();
  return {.constants = traced.constants,
          .group = grid.group_size(),
          .partial_groups = partial_groups,
          .traced = traced.function};
}

Compiled compile(const std::shared_ptr<Backend>& backend, const TracedKernel& traced,
                 const Grid& grid, detail::PlanRole role) {
  if (const detail::MetalSource* source = detail::Access::metal_source(traced.kernel))
    return {backend->load_metal(*source, traced.constants)};
  if (const detail::CudaSource* source = detail::Access::cuda_source(traced.kernel))
    return {backend->load_cuda(*source, traced.constants)};
  Specialization specialization = specialize(traced, grid);
  specialization.passes.role = role;
  if (backend->specializes()) specialization.example = example_of(traced, grid);
  const Generated generated = backend->generate(specialization);
  return {load_specialized(backend, specialization, generated), generated.source.plan,
          generated.source.remarks};
}

}  // namespace iron::device
