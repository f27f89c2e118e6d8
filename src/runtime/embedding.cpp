// iron/detail/embedding.h.
#include <iron/detail/embedding.h>

#include <list>
#include <mutex>

#include "compiler/trace/trace.h"
#include "runtime/cuda/file_program.h"
#include "runtime/cuda/source_scan.h"
#include "runtime/msl/compile.h"
#include "runtime/msl/emitted_program.h"
#include "runtime/sim/checking_backend.h"
#include "runtime/tuning/winners.h"
#include "support/errors.h"

namespace iron::detail {
namespace {

using InfoKind = ParameterInfo::Kind;

InfoKind kind_of(const abi::MetalParameter& parameter) {
  switch (parameter.kind) {
    case abi::MetalParameter::Kind::threadgroup: return InfoKind::threadgroup;
    case abi::MetalParameter::Kind::texture: return InfoKind::texture;
    case abi::MetalParameter::Kind::sampler: return InfoKind::sampler;
    default: return InfoKind::tensor;  // Some of these take a number too.
  }
}

InfoKind kind_of(ParameterKind kind) {
  if (kind == ParameterKind::tensor) return InfoKind::tensor;
  return kind == ParameterKind::scalar ? InfoKind::scalar : InfoKind::constant;
}

std::vector<ParameterInfo> parameters_in(const abi::MetalKernel& kernel) {
  std::vector<ParameterInfo> found;
  for (const abi::MetalParameter& one : kernel.parameters) {
    if (one.kind == abi::MetalParameter::Kind::builtin) continue;
    found.push_back({one.name, kind_of(one), one.dtype, one.is_used && !one.is_const, one.is_used,
                     one.is_used && one.is_reference ? one.element_bytes : 0, device::axes_of(one),
                     one.index});
  }
  return found;
}

abi::MetalKernel describe(const MetalSource& source, const Constants& constants = {}) {
  const auto request = device::metal_request(abi::MetalTask::describe, source, constants);
  return device::compile_metal(request, device::KernelCache::standard()).kernel;
}

// A definition, and the code that traces it, live in the library.
const SharedLibrary& keep_loaded(const std::string& path) {
  static std::mutex mutex;
  static auto* const libraries = new std::list<SharedLibrary>;
  const std::scoped_lock lock(mutex);
  return libraries->emplace_back(std::vector{path});
}

}  // namespace

std::vector<ParameterInfo> declared_parameters(const Kernel& kernel, const Constants& constants) {
  if (const MetalSource* source = Access::metal_source(kernel))
    return parameters_in(describe(*source, constants));
  std::vector<ParameterInfo> found;
  if (const CudaSource* source = Access::cuda_source(kernel)) {
    const auto tree = device::cuda::read_source_tree(source->file, source->include);
    for (const std::string& name : device::cuda::parameter_names(tree, source->function))
      found.push_back({name});
    return found;
  }
  for (const dsl::Parameter& one : dsl::parameters_of(kernel))
    found.push_back({one.name, kind_of(one.kind), one.dtype});
  return found;
}

std::size_t max_threads_per_group(const Kernel& kernel) {
  const MetalSource* source = Access::metal_source(kernel);
  if (source == nullptr) throw usage_error("{} is not in a Metal file", kernel.name());
  return std::min<std::size_t>(describe(*source).max_threads.value_or(max_group_size),
                               max_group_size);
}

std::vector<ParameterInfo> launch_parameters(const CompiledKernel& kernel) {
  const device::Program& program = *Access::program(kernel);
  if (const auto* metal = dynamic_cast<const device::MetalProgram*>(&program))
    return parameters_in(metal->reflection());
  std::vector<ParameterInfo> found;
  if (const auto* file = dynamic_cast<const device::cuda::FileProgram*>(&program)) {
    for (const device::cuda::Input& one : file->kernel().inputs) {
      found.push_back({one.name, one.is_pointer ? InfoKind::tensor : InfoKind::scalar, one.dtype,
                       one.is_pointer && !one.is_const});
    }
    return found;
  }
  const auto* as_msl = dynamic_cast<const device::EmittedProgram*>(&program);
  const abi::LaunchPlan& plan =
      as_msl != nullptr ? as_msl->plan() : dynamic_cast<const device::DslProgram&>(program).plan();
  for (const abi::Parameter& one : plan.parameters) {
    found.push_back({one.name, one.is_tensor ? InfoKind::tensor : InfoKind::scalar, one.dtype,
                     one.is_written, one.is_used});
  }
  return found;
}

MetalContents read_metal_file(const MetalSource& source) {
  const abi::MetalReply reply = device::check_metal(
      device::metal_request(abi::MetalTask::check, source), device::KernelCache::standard());
  if (reply.status != abi::MetalReply::Status::compiled) {
    throw Error(Error::Kind::compile,
                formatted("cannot compile {}:\n{}", source.file, trim(reply.diagnostics)));
  }
  return {reply.kernels, device::keys_of(reply.constants)};
}

std::vector<std::vector<Kernel>> load_kernel_library(const std::string& path) {
  using Lookup = const KernelDefinition* (*)(std::size_t);
  const auto definition_at = keep_loaded(path).get<Lookup>("iron_kernel_definition");
  std::vector<std::vector<Kernel>> kernels;
  std::map<std::string_view, SourceLine> lines;
  for (std::size_t i = 0; definition_at(i) != nullptr; ++i) {
    const KernelDefinition* definition = definition_at(i);
    const auto [first, is_new] = lines.emplace(definition->name, definition->line);
    if (is_new) kernels.push_back(dsl::instances_of(*definition));
    // A header's kernel is listed once for each file that includes it, by whatever path.
    std::error_code unreadable;
    const SourceLine line = definition->line;
    const bool same_file = std::string_view(first->second.file) == line.file ||
                           std::filesystem::equivalent(first->second.file, line.file, unreadable);
    if (!same_file || first->second.line != line.line) {
      throw error_at(line, "there is already a kernel named {}, at {}", definition->name,
                     to_string(first->second));
    }
  }
  return kernels;
}

NearestWinner nearest_winner(const Winners& winners, const WinnerQuery& query, const Kernel& kernel,
                             const DeviceInfo& device) {
  const WinnerList& list = Access::data(winners);
  const TuningKey key{query.kernel, query.dtype, query.variant};
  const StoredWinner* winner = list.nearest(key, device, query.shape, std::nullopt);
  if (winner == nullptr) return {};
  return {winner->config, list.staleness(*winner, kernel)};
}

void interrupt_launches_on(const Device& device, const std::atomic<bool>* flag) {
  if (const auto* sim = dynamic_cast<const device::CheckingBackend*>(Access::backend(device).get()))
    sim->launcher()->interrupt_on(flag);
}

DeviceTiming time_on(const Device& device, const std::function<void()>& work, bool holds_stream) {
  const device::Sample sample =
      Access::backend(device)->time([&](Stream /*stream*/) { work(); },
                                    holds_stream ? device::Hold::stream : device::Hold::nothing);
  return {sample.time, sample.clock_mhz, sample.throttled, sample.stalled};
}

}  // namespace iron::detail
