#include "plan/given_tensors.h"

#include <algorithm>
#include <bit>

namespace iron::kernels {
namespace {

using Role = Plan::Role;

const TensorView& tensor_for(const Plan::Operand& operand, std::span<const Given> tensors) {
  const auto found = std::ranges::find(tensors, operand.name, &Given::name);
  if (found == tensors.end() || found->tensor == nullptr) refuse(operand.name + " is missing");
  return *found->tensor;
}

std::uintptr_t start_of(const BufferView& buffer) {
  return std::bit_cast<std::uintptr_t>(buffer.data());
}

bool overlap(const BufferView& a, const BufferView& b) {
  return std::max(start_of(a), start_of(b)) <
         std::min(start_of(a) + a.size_bytes(), start_of(b) + b.size_bytes());
}

void check_tensor(const Plan::Operand& operand, const TensorView& tensor) {
  require_dtype(operand.name, tensor.dtype(), {operand.dtype});
  if (tensor.shape() != operand.shape && tensor.shape() != Shape(operand.shape.volume())) {
    refuse(operand.name + " must have the shape " + to_string(operand.shape) + ", and has " +
           to_string(tensor.shape()));
  }
  const BufferView& buffer = tensor.buffer();
  if (buffer.data() == nullptr && buffer.size() > 0) refuse(operand.name + " is a null pointer");
  if (start_of(buffer) % size_of(buffer.dtype()) != 0)
    refuse(operand.name + " is not aligned to the size of its elements");
}

}  // namespace

std::span<const Argument> checked_tensors(const Plan& plan, std::span<const Given> tensors,
                                          std::span<Argument> room) {
  std::size_t count = 0;
  for (const Plan::Operand& operand : plan.operands()) {
    if (!operand.is_callers()) continue;
    const TensorView& tensor = tensor_for(operand, tensors);
    check_tensor(operand, tensor);
    room[count++] = tensor.buffer();
    if (operand.role == Role::input) continue;
    for (const Given& other : tensors) {
      if (other.name != operand.name && other.tensor != nullptr &&
          overlap(tensor.buffer(), other.tensor->buffer()))
        refuse(operand.name + " is written, so it must not overlap " + std::string(other.name));
    }
  }
  return room.first(count);
}

}  // namespace iron::kernels
