#include "runtime/msl/emitted_program.h"

#include "abi/metal_buffers.h"
#include "runtime/launch_check.h"
#include "support/numbers.h"

namespace iron::device {

Generated generate_for_launch(const Specialization& specialization) {
  Generated generated = generate(Target::msl, specialization);
  generated.source.plan.group = specialization.group;
  generated.source.plan.partial_groups = specialization.partial_groups;
  return generated;
}

void EmittedProgram::check(const Grid& grid, std::span<const Argument> arguments) const {
  check_arguments(plan_, grid, arguments);
  if (grid.thread_count().volume() > 0) run_launch_checks(checks_, grid, arguments);
}

void EmittedProgram::launch(const Grid& grid, std::span<const Argument> arguments,
                            Stream stream) const {
  check(grid, arguments);
  std::vector<Argument> bound;
  for (const auto& [place, high] : abi::metal_buffers(plan_.parameters)) {
    const auto bits_at = [&](std::size_t at) {
      return arguments[at].number().value_or(0).bits(plan_.parameters[at].dtype) & 0xFFFFFFFF;
    };
    // Metal knows a scalar of fp8 or of 4 bits only as a byte.
    const DType dtype = plan_.parameters[place].dtype;
    const bool is_byte = arguments[place].number() && (is_fp8(dtype) || is_packed(dtype));
    if (high || is_byte) {
      bound.emplace_back(bits_at(place) | (high ? bits_at(*high) << 32 : 0));
    } else {
      bound.push_back(arguments[place]);
    }
  }
  run(grid, bound, stream);
}

}  // namespace iron::device
