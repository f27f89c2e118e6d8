#include "runtime/program.h"

#include <array>
#include <bit>

#include "runtime/launch_check.h"

namespace iron::device {

void Program::submit(const Grid& grid, std::span<const Argument> arguments, Stream stream) const {
  if (grid.thread_count().volume() == 0) return check(grid, arguments);
  launch(grid, arguments, stream);
}

void DslProgram::check(const Grid& grid, std::span<const Argument> arguments) const {
  check_arguments(plan_, grid, arguments);
  if (grid.thread_count().volume() > 0) run_launch_checks(checks_, grid, arguments);
}

void DslProgram::launch(const Grid& grid, std::span<const Argument> arguments,
                        Stream stream) const {
  check(grid, arguments);
  constexpr std::size_t max_hidden = 5;
  std::array<std::uint64_t, ir::max_imported_parameters>
      words;  // A narrower scalar is the low bytes.
  std::array<void*, ir::max_imported_parameters + max_hidden> values;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& buffer = arguments[i].buffer();
    words[i] = buffer ? std::bit_cast<std::uintptr_t>(buffer->data())
                      : arguments[i].number().value_or(0).bits(plan_.parameters[i].dtype);
    values[i] = &words[i];
  }
  run(grid, arguments, values.data(), stream);
}

}  // namespace iron::device
