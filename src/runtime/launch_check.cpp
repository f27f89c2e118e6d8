#include "runtime/launch_check.h"

#include <bit>

#include "compiler/ir/evaluate.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::device {
namespace {

using ir::Opcode;
using passes::LaunchCheck;

std::uintptr_t start_of(const BufferView& buffer) {
  return std::bit_cast<std::uintptr_t>(buffer.data());
}

void check_tensor(const std::string& kernel, const abi::Parameter& parameter,
                  const Argument& argument) {
  const auto& buffer = argument.buffer();
  if (!buffer)
    throw usage_error("{}: '{}' is a tensor, and needs a buffer", kernel, parameter.name);
  if (buffer->dtype() != parameter.dtype) {
    throw usage_error("{}: '{}' is a tensor of {}, and its buffer holds {}", kernel, parameter.name,
                      to_string(parameter.dtype), to_string(buffer->dtype()));
  }
  if (buffer->data() == nullptr && buffer->size() > 0) {
    throw usage_error("{}: the buffer for '{}' is a null pointer", kernel, parameter.name);
  }
  if (start_of(*buffer) % size_of(parameter.dtype) != 0) {
    throw usage_error("{}: the buffer for '{}' is not aligned to its {}-byte elements", kernel,
                      parameter.name, size_of(parameter.dtype));
  }
}

void check_scalar(const std::string& kernel, const abi::Parameter& parameter,
                  const Argument& argument) {
  const auto& number = argument.number();
  if (!number)
    throw usage_error("{}: '{}' is a scalar, and needs a number", kernel, parameter.name);
  if (!number->fits(parameter.dtype)) {
    throw usage_error("{}: '{}' is {}, which cannot hold {}", kernel, parameter.name,
                      to_string(parameter.dtype), number->to_string());
  }
}

bool overlap(const std::optional<BufferView>& a, const std::optional<BufferView>& b) {
  return a && b && start_of(*a) < start_of(*b) + b->size_bytes() &&
         start_of(*b) < start_of(*a) + a->size_bytes();
}

// One thread of a launch.
class Thread {
 public:
  Thread(const Grid& grid, bool is_last) : grid_(&grid), is_last_(is_last) {}

  std::uint64_t position(Opcode code, std::size_t axis) const {
    switch (code) {
      case Opcode::program_id: return is_last_ ? grid_->thread_count()[axis] - 1 : 0;
      case Opcode::group_id: return is_last_ ? grid_->group_count()[axis] - 1 : 0;
      case Opcode::local_id: return is_last_ ? group_size(axis) - 1 : 0;
      case Opcode::group_size: return group_size(axis);
      case Opcode::group_count: return grid_->group_count()[axis];
      case Opcode::lane_id: return index_in_group() % simd_size;
      case Opcode::simd_id: return index_in_group() / simd_size;
      default: throw internal_error("a launch check uses {}", info(code).name);
    }
  }

 private:
  std::uint64_t group_size(std::size_t axis) const {
    const std::uint64_t nominal = grid_->group_size()[axis];
    return std::min(nominal,
                    grid_->thread_count()[axis] - (position(Opcode::group_id, axis) * nominal));
  }

  std::uint64_t index_in_group() const {
    return is_last_ ? (group_size(0) * group_size(1) * group_size(2)) - 1 : 0;
  }

  const Grid* grid_;
  bool is_last_;
};

using Registers = std::array<ir::Bits, passes::LaunchChecks::max_values>;

void evaluate_for(const Thread& thread, const ir::Function& function,
                  std::span<const Argument> arguments, Registers& values) {
  for (ir::ValueId id = 0; function.is_parameter(id); ++id)
    values.at(id) = arguments[id].number().value_or(0).bits(function.dtype(id));
  ir::evaluate_body(function, values,
                    [&](const ir::Op& op) { return thread.position(op.code, op.attributes.axis); });
}

void check_access(const LaunchCheck& check, const ir::Function& function, ir::Bits index,
                  const BufferView& buffer, const Grid& grid) {
  const DType dtype = function.dtype(check.value);
  const bool negative = is_signed_integer(dtype) && sign_extend(dtype, index) < 0;
  const bool starts_inside = !negative && index < buffer.size();
  if (starts_inside && check.width <= buffer.size() - index) return;
  throw error_at(
      check.line,
      "{} on {} threads would access {}[{}], and that buffer has {}: guard the access, or change the launch",
      function.name, to_string(grid.thread_count()), function.parameters[check.tensor].name,
      number_text(dtype, starts_inside ? index + check.width - 1 : index),
      counted(buffer.size(), "element"));
}

}  // namespace

void check_arguments(const abi::LaunchPlan& plan, const Grid& grid,
                     std::span<const Argument> arguments) {
  if (plan.group && *plan.group != grid.group_size()) {
    throw usage_error("{} was compiled for groups of {}, and this grid's are {}", plan.entry,
                      to_string(*plan.group), to_string(grid.group_size()));
  }
  if (grid.has_partial_groups() && !plan.partial_groups) {
    throw usage_error(
        "{} was compiled for whole groups: compile it for a Grid::threads to launch {} threads",
        plan.entry, to_string(grid.thread_count()));
  }
  if (arguments.size() != plan.parameters.size()) {
    std::vector<std::string> names;
    for (const abi::Parameter& parameter : plan.parameters) names.push_back(parameter.name);
    throw usage_error("{} takes {} ({}), and was given {}", plan.entry,
                      counted(names.size(), "argument"), join(names), arguments.size());
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const abi::Parameter& parameter = plan.parameters[i];
    if (!parameter.is_used && arguments[i].is_empty()) continue;
    (parameter.is_tensor ? check_tensor : check_scalar)(plan.entry, parameter, arguments[i]);
    for (std::size_t other = 0; parameter.is_written && other < arguments.size(); ++other) {
      if (other == i || !plan.parameters[other].is_used ||
          (parameter.may_alias && plan.parameters[other].may_alias) ||
          !overlap(arguments[i].buffer(), arguments[other].buffer()))
        continue;
      throw usage_error("{} writes '{}', which overlaps '{}': to work in place, take one tensor",
                        plan.entry, parameter.name, plan.parameters[other].name);
    }
  }
}

void run_launch_checks(const passes::LaunchChecks& checks, const Grid& grid,
                       std::span<const Argument> arguments) {
  Registers values;
  for (const bool is_last : {false, true}) {
    evaluate_for({grid, is_last}, checks.function, arguments, values);
    for (const LaunchCheck& check : checks.checks) {
      if (values[check.reached] == 0) continue;
      if (check.kind == LaunchCheck::Kind::condition) {
        if (values[check.value] != 0) continue;
        throw error_at(check.line, "{} refuses {} groups of {} threads with these scalars: {}",
                       checks.function.name, to_string(grid.group_count()),
                       to_string(grid.group_size()), check.message);
      }
      if (const auto& buffer = arguments[check.tensor].buffer()) {
        check_access(check, checks.function, values[check.value], *buffer, grid);
      }
    }
  }
}

}  // namespace iron::device
