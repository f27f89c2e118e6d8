#include "harness/workload/workload.h"

#include <algorithm>

#include "harness/workload/packing.h"
#include "harness/workload/reference.h"
#include "harness/workload/remarks.h"
#include "harness/workload/transfer.h"
#include "runtime/compile.h"
#include "runtime/cuda/file_program.h"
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
  if (slot.rank > 1U) return needs("the tensor", "tensor", slot.name);
  if (const auto parts = part_names(slot); slot.is_reference && !parts.empty()) {
    const bool is_scalar = slot.element == Slot::Element::scalar;
    return needs(is_scalar ? "a value for the scalar" : "a buffer or values for", "constant",
                 parts.front());
  }
  return usage_error(
      "{} needs a buffer named '{}'{}", signature.name, slot.name,
      spare.empty() ? "" : ", and has no parameter for '" + join(spare, "', '") + "'");
}

Signature signature_for(const Kernel& kernel, const device::Compiled& compiled) {
  if (compiled.plan) return signature_of(kernel, &*compiled.plan);
  if (const auto* metal = dynamic_cast<const device::MetalProgram*>(compiled.program.get()))
    return signature_of(*metal);
  return signature_of(dynamic_cast<const device::cuda::FileProgram&>(*compiled.program).kernel());
}

void name_members(Signature& signature, const detail::LaunchData& launch,
                  const detail::SetupData& setup) {
  for (const auto* buffers : {&setup.buffers, &setup.expected})
    for (const BufferSource& buffer : *buffers) signature.name_member(buffer.name());
  for (const auto* views : {&launch.views, &launch.textures})
    for (const auto& [key, view] : *views) signature.name_member(key);
  for (const auto& [key, sampler] : launch.samplers) signature.name_member(key);
}

}  // namespace

Workload::Workload(detail::SetupData setup, std::shared_ptr<device::Backend> backend, Warn warn,
                   const Workload* model)
    : setup_(std::move(setup)),
      backend_(std::move(backend)),
      warn_(std::move(warn)),
      model_(model) {
  for (const detail::LaunchData& launch : setup_.launches) add_launch(launch);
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
  launches_.push_back(
      {launch, grid, std::async(std::launch::async, start(launch, constants, grid))});
}

// Does what must be done on this thread, and returns the rest.
std::function<Workload::Compiled()> Workload::start(const detail::LaunchData& launch,
                                                    const Constants& constants,
                                                    const Grid& grid) const {
  // These come first, since a misspelt constant also stops the tracing.
  if (!device::is_in_file(launch.kernel))
    std::ranges::for_each(unknown_keys(signature_of(launch.kernel), launch), warn_);
  const device::TracedKernel traced =
      launch.traced ? *launch.traced : device::trace_kernel(launch.kernel, constants);
  std::ranges::for_each(traced.warnings, warn_);
  const detail::PlanRole role = detail::role_in_plan(launches_.size(), setup_.launches.size());
  return [backend = backend_, traced, grid, role] {
    const device::Compiled compiled = device::compile(backend, traced, grid, role);
    return Compiled{compiled.program, signature_for(traced.kernel, compiled), compiled.remarks};
  };
}

void Workload::wait_for_compiler() {
  for (Launch& launch : launches_) {
    launch.compiled = launch.compiling.get();
    name_members(launch.compiled.signature, launch.data, setup_);
    if (device::is_in_file(launch.data.kernel))
      std::ranges::for_each(unknown_keys(launch.compiled.signature, launch.data), warn_);
  }
}

void Workload::add_buffer(const BufferSource& source, bool poisoned) {
  const Buffer buffer = upload(source, device(), poisoned);
  if (poisoned) backend_->mark_unwritten(buffer);
  buffers_.emplace(source.name(), buffer);
}

std::set<std::string> Workload::bound_buffers() const {
  Access all = access();
  all.written.merge(all.read);
  return all.written;
}

Access Workload::access() const {
  Access access;
  if (setup_.callback) {
    for (const auto& [name, buffer] : buffers_) access.written.insert(name);
    access.read = access.written;
  }
  for (const Launch& launch : launches_) {
    const Signature& signature = launch.compiled.signature;
    std::vector<Slot> slots = signature.slots;
    slots.insert(slots.end(), signature.members.begin(), signature.members.end());
    for (const Slot& slot : slots) {
      const auto view = source_of(signature, slot, launch.data, buffers_);
      if (!view) continue;
      if (!slot.is_const) access.written.insert(view->buffer);
      if (slot.is_const || !signature.write_only.contains(slot.name))
        access.read.insert(view->buffer);
    }
  }
  return access;
}

std::vector<Resources> Workload::resources() const {
  std::vector<Resources> all;
  try {
    for (const Launch& launch : launches_) {
      if (const auto found = launch.compiled.program->resources()) all.push_back(*found);
    }
  } catch (const Error& error) {
    warn_(formatted("its registers and occupancy are unknown: {}", error.what()));
  }
  return all;
}

std::vector<Remark> Workload::remarks() const {
  std::vector<Remark> all;
  for (const Launch& launch : launches_) add_remarks(launch.compiled.remarks, all);
  return all;
}

std::size_t Workload::working_bytes() const {
  std::size_t bytes = 0;
  for (const Launch& launch : launches_) {
    bytes += launch.compiled.program->group_bytes();
    for (const auto& [key, length] : launch.data.threadgroup_memory) bytes += length.value;
  }
  for (const BufferSource& buffer : setup_.buffers) {
    const bool is_scratch =
        buffer.is_zeros() && !setup_.outputs.empty() && !setup_.outputs.contains(buffer.name());
    if (is_scratch) bytes += buffer.size_bytes();
  }
  return bytes;
}

std::string Workload::unknown_constant(const Kernel& kernel, const std::string& key) const {
  for (const Launch& launch : launches_) {
    if (launch.data.kernel.entry_name() == kernel.entry_name())
      return runner::unknown_constant(launch.compiled.signature, launch.data, key);
  }
  return "";
}

bool Workload::starts_as_zeros(const std::string& name) const {
  const BufferSource* source = detail::find_buffer(setup_.buffers, name);
  return source != nullptr && source->is_zeros();
}

std::vector<std::string> Workload::unbound_buffers() const {
  const std::set<std::string> bound = bound_buffers();
  std::vector<std::string> names;
  for (const auto& [name, buffer] : buffers_) {
    if (!bound.contains(name)) names.push_back(name);
  }
  return names;
}

void Workload::warn_of_unbound(const std::set<std::string>& taken) const {
  for (const std::string& name : unbound_buffers()) {
    if (!taken.contains(name))
      warn_(formatted("no kernel has a parameter for the buffer '{}'", name));
  }
}

std::vector<Argument> Workload::bind(Launch& launch) {
  const Signature& signature = launch.compiled.signature;
  if (model_ != nullptr) {
    const Launch& model = model_->launches_.front();
    inherit_bindings(signature, launch.data, model.compiled.signature, model.data, buffers_);
  }
  Bound bound = bind_arguments(signature, launch.data, buffers_, backend_);
  if (bound.missing) throw missing(signature, *bound.missing, unbound_buffers());
  std::ranges::for_each(bound.warnings, warn_);
  packed_.insert(packed_.end(), bound.packed.begin(), bound.packed.end());
  return std::move(bound.arguments);
}

void Workload::allocate(const Buffers& lent) {
  for (auto source = setup_.buffers.begin(); source != setup_.buffers.end();) {
    const auto offered = lent.find(source->name());
    if (offered != lent.end() && offered->second.size() == source->size() &&
        offered->second.dtype() == source->dtype()) {
      buffers_.insert(*offered);
    } else {
      add_buffer(*source, false);
    }
    source = detail::Access::holds_bytes(*source) ? setup_.buffers.erase(source) : source + 1;
  }
  for (const BufferSource& expected : setup_.expected) {
    if (!buffers_.contains(expected.name())) add_buffer(expected, true);
  }
  std::vector<std::vector<Argument>> arguments;
  for (Launch& launch : launches_) arguments.push_back(bind(launch));
  for (const std::string& name : unbound_buffers()) {
    if (detail::find_buffer(setup_.expected, name) == nullptr) continue;
    throw usage_error("the test expects the buffer '{}', and no kernel has a parameter for it",
                      name);
  }
  detail::CompiledPlan& plan = plan_.emplace(detail::ScratchPool(device()));
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    const Launch& launch = launches_[i];
    launch.compiled.program->check(launch.grid, arguments[i]);
    plan.add_launch(detail::Access::make<CompiledKernel>(launch.compiled.program), launch.grid,
                    {arguments[i].begin(), arguments[i].end()});
  }
}

void Workload::launch(Stream stream) const {
  if (const std::optional<HostCallback>& callback = setup_.callback)
    backend_->call_host([&] { callback->run(HostCall(*this, stream)); });
  if (plan_) plan_->run({}, stream);
}

}  // namespace iron::runner

iron::BufferView iron::HostCall::buffer(const Key& name) const {
  const runner::Buffers& buffers = workload_->buffers();
  if (const auto found = buffers.find(name.text()); found != buffers.end())
    return found->second.slice(0, found->second.size());
  std::vector<std::string> names;
  for (const auto& [known, buffer] : buffers) names.push_back(known);
  throw usage_error("the bench has no buffer named '{}'{}", name.text(),
                    suggestion(name.text(), names));
}
