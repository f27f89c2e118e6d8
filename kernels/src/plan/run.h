// Running a plan on a caller's tensors.
#pragma once

#include <iron/kernels/queue.h>

#include <array>
#include <cstring>
#include <functional>

#include "plan/plan.h"

namespace iron::kernels {

/// A caller's tensor, under the name that the plan gives it
struct Given {
  Given(std::string_view operand, const TensorView& view) : name(operand), tensor(&view) {}
  Given(std::string_view operand, const std::optional<TensorView>& view)
      : name(operand), tensor(view ? &*view : nullptr) {}

  std::string_view name;
  const TensorView* tensor;
};

using MakePlan = std::function<Plan(const Layouts&)>;

/// Run the plan that is kept under `key` and the tensors' layouts, which `make_plan` makes if there
/// is none yet
void run_cached(const Queue& queue, std::string_view operation, std::span<const Given> tensors,
                std::string_view key, const MakePlan& make_plan);

template <class... Values>
auto bytes_of(const Values&... values) {
  static_assert((std::is_trivially_copyable_v<Values> && ...));
  std::array<char, (sizeof values + ...)> bytes;
  char* next = bytes.data();
  const auto append = [&](const auto& value) {
    std::memcpy(next, static_cast<const void*>(&value), sizeof value);
    next += sizeof value;
  };
  (append(values), ...);
  return bytes;
}

/// Check the tensors against `planner(device, arguments...)`, and run that plan on them
///
/// The plan is kept under the bytes of its arguments, so they must be plain values: dtypes, shapes,
/// numbers, enums, and structs of those with no padding.
template <class... Parameters>
void run(const Queue& queue, std::string_view operation, std::initializer_list<Given> tensors,
         Plan (*planner)(const DeviceInfo&, Parameters...),
         const std::remove_cvref_t<Parameters>&... arguments) {
  const auto key = bytes_of(planner, arguments...);
  const auto make_plan = [&](const Layouts& layouts) {
    Plan plan = planner(queue.device().info(), arguments...);
    plan.set_layouts(layouts);
    return plan;
  };
  run_cached(queue, operation, tensors, {key.data(), key.size()}, std::cref(make_plan));
}

/// Do the same with `planner(device, layouts, arguments...)`, whose kernels follow strides
template <class... Parameters>
void run_strided(const Queue& queue, std::string_view operation,
                 std::initializer_list<Given> tensors,
                 Plan (*planner)(const DeviceInfo&, const Layouts&, Parameters...),
                 const std::remove_cvref_t<Parameters>&... arguments) {
  const auto key = bytes_of(planner, arguments...);
  const auto make_plan = [&](const Layouts& layouts) {
    return planner(queue.device().info(), layouts, arguments...);
  };
  run_cached(queue, operation, tensors, {key.data(), key.size()}, std::cref(make_plan));
}

}  // namespace iron::kernels
