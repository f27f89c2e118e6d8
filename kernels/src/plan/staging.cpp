#include "plan/staging.h"

#include "plan/walk.h"

namespace iron::kernels {

IRON_KERNEL_T(strided_copy, (f32, f16, bf16, i32, u32, i64, i8, f8e4m3, f8e5m2), Tensor<T> x,
              Tensor<T> out, Scalar<u32> n0, Scalar<u32> n1, Scalar<u32> n2, Scalar<u32> n3,
              Scalar<i64> x_first, Scalar<i64> x0, Scalar<i64> x1, Scalar<i64> x2, Scalar<i64> x3,
              Scalar<i64> out_first, Scalar<i64> out0, Scalar<i64> out1, Scalar<i64> out2,
              Scalar<i64> out3, Constant<u64> walk_shape) {
  walk(walk_shape, {&n0, &n1, &n2, &n3},
       {{x_first, {&x0, &x1, &x2, &x3}}, {out_first, {&out0, &out1, &out2, &out3}}},
       [&](const std::vector<WalkPlace>& at) { write_at(out, at[1], read_at(x, at[0])); });
}

namespace {

void check_overlap(const Plan::Operand& written, const Plan::Operand& other, Overlap overlap) {
  const bool may_be_same = other.in_place != Plan::InPlace::never && written.dtype == other.dtype;
  if (!written.is_written() || overlap == Overlap::interleaved) return;
  if (overlap == Overlap::same && may_be_same) return;
  refuse(written.name + " is written, so it must not overlap " + other.name +
         (may_be_same ? ", unless it is exactly that tensor" : ""));
}

void check_writes(const Plan& plan) {
  for (const auto& [name, other, overlap] : plan.layouts().pairs) {
    check_overlap(plan.operand(other), plan.operand(name), overlap);
    check_overlap(plan.operand(name), plan.operand(other), overlap);
  }
  for (const auto& [name, layout] : plan.layouts().strided) {
    if (plan.operand(name).is_written() && !layout.has_distinct_elements()) {
      refuse(name + " is written, so it must not overlap itself, as the shape " +
             to_string(layout.shape) + " with the strides " + to_string(layout.strides) + " may");
    }
  }
}

std::string copy_name(const std::string& name) { return "packed_" + name; }

}  // namespace

Plan with_staging(const Plan& plan, const DeviceInfo& device) {
  check_writes(plan);
  Plan staged = plan.without_launches();
  std::vector<Plan::Operand> copied;
  for (const Plan::Operand& operand : plan.operands()) {
    if (!plan.is_staged(operand.name)) continue;
    copied.push_back(operand);
    staged.scratch(copy_name(operand.name).c_str(), operand.shape.volume(), operand.dtype);
  }
  const auto copy = [&](const Plan::Operand& operand, bool is_back) {
    std::vector<Plan::Binding> tensors{operand.name.c_str(), copy_name(operand.name).c_str()};
    std::vector<Layout> layouts{plan.stored_layout(operand.name), Layout::packed(operand.shape)};
    if (is_back) {
      std::swap(tensors[0], tensors[1]);
      std::swap(layouts[0], layouts[1]);
    }
    add_walk(staged, device, strided_copy::kernel_ir_for(operand.dtype), tensors, layouts);
  };

  for (const Plan::Operand& operand : copied) {
    if (operand.role != Plan::Role::output && !plan.launches().empty()) copy(operand, false);
  }
  for (Plan::Launch launch : plan.launches()) {
    for (Plan::Binding& binding : launch.arguments) {
      if (!binding.operand.empty() && plan.is_staged(binding.operand))
        binding.operand = copy_name(binding.operand);
    }
    staged.add(std::move(launch));
  }
  for (const Plan::Operand& operand : copied) {
    if (operand.is_written() && !plan.launches().empty()) copy(operand, true);
  }
  return staged;
}

}  // namespace iron::kernels
