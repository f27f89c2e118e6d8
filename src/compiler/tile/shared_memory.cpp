#include "compiler/tile/shared_memory.h"

#include <iron/detail/shared_memory_error.h>

#include <algorithm>

#include "compiler/ir/shared_arrays.h"
#include "compiler/ir/walk.h"
#include "support/errors.h"

namespace iron::passes::tiles {

using namespace ir;

std::size_t final_shared_bytes(const Function& function) {
  constexpr std::size_t group_reduction_bytes = 272;
  std::size_t bytes = shared_bytes_of(function);
  walk(function.body,
       [&](const Op& op) { bytes += form_of(op.code) == Form::group ? group_reduction_bytes : 0; });
  return bytes;
}

Function check_shared_memory(const Function& function, const Machine& machine) {
  const std::size_t bytes = shared_bytes_of(function);
  if (bytes <= machine.shared_bytes()) return function;
  const auto size = [&](const Op* array) { return shared_array_bytes(function, *array); };
  const Op* largest = std::ranges::max(shared_arrays(function), {}, size);
  const Error worded = error_at(
      largest->line,
      "{} needs {} bytes of shared memory, {} of them for this line, and {} has {}: use smaller tiles",
      function.name, bytes, size(largest),
      machine.is_cuda() ? formatted("sm_{}", machine.gpu.capability) : "Metal",
      machine.shared_bytes());
  throw detail::SharedMemoryError(worded, bytes, machine.shared_bytes());
}

}  // namespace iron::passes::tiles
