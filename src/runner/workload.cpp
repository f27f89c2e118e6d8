#include "runner/workload.h"

#include <algorithm>

#include "runner/packing.h"
#include "runner/reference.h"
#include "runner/transfer.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

Error missing(const Signature& signature, const Slot& slot, const std::vector<std::string>& spare) {
  const auto needs = [&](std::string_view what, std::string_view call, std::string_view key) {
    return usage_error("{} needs {} '{}': add .{}(\"{}\", ...)", signature.name, what, slot.name,
                       call, key);
  };
  if (slot.kind == Slot::Kind::threadgroup)
    return needs("a length for", "threadgroup_memory", slot.name);
  if (slot.kind == Slot::Kind::texture) return needs("the texture", "texture", slot.name);
  if (slot.kind == Slot::Kind::sampler) return needs("the sampler", "sampler", slot.name);
  if (const auto parts = part_names(slot); slot.is_reference && !parts.empty()) {
    const bool is_scalar = slot.element == Slot::Element::scalar;
    return needs(is_scalar ? "a value for the scalar" : "a buffer or values for", "constant",
                 parts.front());
  }
  return usage_error(
      "{} needs a buffer named '{}'{}", signature.name, slot.name,
      spare.empty() ? "" : ", and has no parameter for '" + join(spare, "', '") + "'");
}

}  // namespace

Workload::Workload(detail::SetupData setup, std::shared_ptr<device::Backend> backend, Warn warn,
                   const Workload* model)
    : setup_(std::move(setup)),
      backend_(std::move(backend)),
      warn_(std::move(warn)),
      model_(model) {
  for (const detail::LaunchData& launch : setup_.launches) add_launch(launch);
  if (!setup_.reference) return;
  detail::SetupData reference = *setup_.reference;
  reference.buffers = setup_.buffers;
  reference_.reset(new Workload(std::move(reference), backend_, warn_, this));
}

void Workload::add_launch(const detail::LaunchData& launch) {
  const Launch* model = model_ != nullptr ? &model_->launches_.front() : nullptr;
  if (!launch.grid && model == nullptr) {
    throw usage_error("the launch of {} has no grid: add .grid_1d, .grid_2d, .grid_3d or .threads",
                      launch.kernel.name());
  }
  const Constants constants =
      model != nullptr ? inherited_constants(launch, model->data) : launch.constants;
  const Grid grid = launch.grid ? launch.grid(constants) : model->grid;
  const auto compile_file = [backend = backend_, kernel = launch.kernel, constants] {
    const auto program = backend->load_metal(*kernel.metal_source(), constants);
    return Compiled{program, signature_of(*program)};
  };
  launches_.push_back(
      {launch, grid,
       std::async(std::launch::async,
                  launch.kernel.metal_source() != nullptr ? compile_file : trace(launch, grid))});
}

std::function<Workload::Compiled()> Workload::trace(const detail::LaunchData& launch,
                                                    const Grid& grid) const {
  // These come first, since a misspelt constant also stops the tracing.
  std::ranges::for_each(unknown_keys(signature_of(launch.kernel), launch), warn_);
  device::Generated generated = backend_->generate(
      launch.kernel, {launch.constants, grid.group_size(), grid.has_partial_groups()});
  std::ranges::for_each(generated.warnings, warn_);
  return [backend = backend_, kernel = launch.kernel, generated = std::move(generated)] {
    return Compiled{backend->load(generated), signature_of(kernel, &generated.source.plan)};
  };
}

void Workload::wait_for_compiler() {
  for (Launch& launch : launches_) {
    launch.compiled = launch.compiling.get();
    const Signature& signature = launch.compiled.signature;
    if (!signature.is_dsl) std::ranges::for_each(unknown_keys(signature, launch.data), warn_);
  }
  if (reference_) reference_->wait_for_compiler();
}

void Workload::add_buffer(const BufferSource& source, bool poisoned) {
  const Buffer buffer = upload(source, Device(backend_), poisoned);
  if (poisoned) backend_->mark_unwritten(buffer);
  buffers_.emplace(source.name(), buffer);
}

std::set<std::string> Workload::bound_buffers(bool only_written) const {
  std::set<std::string> names;
  for (const Launch& launch : launches_) {
    const Signature& signature = launch.compiled.signature;
    for (const Slot& slot : signature.slots) {
      const auto view = source_of(signature, slot, launch.data, buffers_);
      if (view && !(only_written && slot.is_const)) names.insert(view->buffer);
    }
  }
  return names;
}

std::vector<std::string> Workload::unbound_buffers() const {
  const std::set<std::string> bound = bound_buffers();
  std::vector<std::string> names;
  for (const auto& [name, buffer] : buffers_) {
    if (!bound.contains(name)) names.push_back(name);
  }
  return names;
}

void Workload::bind(Launch& launch) {
  const Signature& signature = launch.compiled.signature;
  if (model_ != nullptr) {
    const Launch& model = model_->launches_.front();
    inherit_bindings(signature, launch.data, model.compiled.signature, model.data, buffers_);
  }
  launch.bound = bind_arguments(signature, launch.data, buffers_, backend_);
  if (launch.bound.missing) throw missing(signature, *launch.bound.missing, unbound_buffers());
  std::ranges::for_each(launch.bound.warnings, warn_);
}

void Workload::allocate() {
  for (; !setup_.buffers.empty(); setup_.buffers.pop_back())
    add_buffer(setup_.buffers.back(), false);
  for (const BufferSource& expected : setup_.expected) {
    if (!buffers_.contains(expected.name())) add_buffer(expected, true);
  }
  for (Launch& launch : launches_) bind(launch);
  if (reference_) reference_->allocate();

  for (const std::string& name :
       model_ != nullptr ? std::vector<std::string>() : unbound_buffers()) {
    if (detail::find_buffer(setup_.expected, name) != nullptr) {
      throw usage_error("the test expects the buffer '{}', and no kernel has a parameter for it",
                        name);
    }
    if (!reference_ || !reference_->bound_buffers().contains(name))
      warn_(formatted("no kernel has a parameter for the buffer '{}'", name));
  }
  for (const Launch& launch : launches_)
    launch.compiled.program->check(launch.grid, launch.bound.arguments);
}

void Workload::launch(Stream stream) const {
  for (const Launch& launch : launches_)
    launch.compiled.program->launch(launch.grid, launch.bound.arguments, stream);
}

}  // namespace iron::runner
