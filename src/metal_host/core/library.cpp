#include "metal_host/core/library.h"

#include <algorithm>
#include <ranges>

#include "metal_host/core/session.h"
#include "metal_host/core/sources.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::metal_host {
namespace {

std::string type_name(DType dtype, unsigned components) {
  return components == 1 ? std::string(to_string(dtype))
                         : formatted("a vector of {} {}", components, to_string(dtype));
}

device::sim::HostKernel compile(const Function& function) {
  const auto task =
      Session::get().checks ? abi::MetalTask::checked_host : abi::MetalTask::unchecked_host;
  const auto sources = std::make_shared<Sources>(function.object->request.files);
  device::HostLibrary compiled = device::compile_for_host(function.request(task), *sources);
  return {std::move(compiled.library), std::move(compiled.kernel), sources};
}

}  // namespace

void Function::specialize(std::span<const ConstantValue> values) {
  is_specialized = true;
  const auto latest_first = std::views::reverse(values);
  for (const abi::MetalFunctionConstant& constant : object->reply.constants) {
    const std::string index = std::to_string(constant.index);
    const auto value = std::ranges::find_if(latest_first, [&](const ConstantValue& one) {
      return one.key == constant.name || one.key == index;
    });
    if (value == latest_first.end()) continue;
    if (value->dtype != constant.dtype || value->components != constant.components) {
      throw usage_error("the function constant '{}' ({}) is {}, and its value is {}", constant.name,
                        index, type_name(constant.dtype, constant.components),
                        type_name(value->dtype, value->components));
    }
    std::vector<std::string> components;
    for (unsigned i = 0; i < constant.components; ++i)
      components.push_back(
          number_text(constant.dtype, read_element(value->bytes, constant.dtype, i)));
    constants.push_back({index, join(components, ",")});
  }
}

abi::MetalRequest Function::request(abi::MetalTask task) const {
  abi::MetalRequest whole = object->request;
  whole.task = task;
  whole.kernel = name;
  whole.constants = constants;
  whole.zeroes_unset_constants = is_specialized;  // Metal builds it, and hosts count on a zero.
  return whole;
}

abi::MetalKernel Function::reflect() const {
  return device::compile_metal(request(abi::MetalTask::describe), device::KernelCache::standard())
      .kernel;
}

Library::Library(Objects objects) {
  for (abi::MetalObject& object : objects) {
    const auto shared = std::make_shared<const abi::MetalObject>(std::move(object));
    for (const std::string& name : shared->reply.kernels) homes_.emplace(name, shared);
  }
}

std::vector<std::string> Library::function_names() const {
  std::vector<std::string> names;
  for (const auto& [name, home] : homes_) names.push_back(name);
  return names;
}

std::optional<Function> Library::find(const std::string& name) const {
  const auto home = homes_.find(name);
  if (home == homes_.end()) return std::nullopt;
  return Function{home->second, name};
}

Pipeline::Pipeline(Function function)
    : function_(std::move(function)), kernel_(compile(function_)) {}

}  // namespace iron::metal_host
