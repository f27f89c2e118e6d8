#include "runtime/msl/emitted_program.h"

#include "runtime/launch_check.h"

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
  run(grid, arguments, stream);
}

}  // namespace iron::device
