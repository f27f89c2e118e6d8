#include "compiler/tile/operand_lines.h"

#include <algorithm>

#include "compiler/tile/memory/words.h"

namespace iron::passes::tiles {

using namespace ir;

Integer Lines::index(Integer line, unsigned line_offset, Integer depth,
                     unsigned depth_offset) const {
  return depth_is_consecutive_ ? operand_.index(line, line_offset, depth, depth_offset)
                               : operand_.index(depth, depth_offset, line, line_offset);
}

std::vector<Values> Lines::read(const Thread& thread, const Spread& lines, Integer depth,
                                unsigned depth_offset, unsigned count) const {
  Builder& builder = *thread.builder;
  const Integer first = lines.first(thread.number);
  const DType dtype = builder.dtype(array());
  const unsigned longest = std::min(4U, chunk_of(dtype));  // A swizzle keeps only chunks whole.
  const auto read_run = [&](unsigned line, unsigned step, unsigned length) {
    const Integer place = index(first, line, depth, depth_offset + step);
    Values values = builder.load(array(), place.id(), length, {.is_aligned = true});
    for (ValueId& value : values) value = builder.cast(value, widened(dtype));
    return values;
  };
  std::vector<Values> steps(count);
  if (depth_is_consecutive_) {
    for (const unsigned line : lines.offsets) {
      for (unsigned k = 0; k < count;) {
        for (const ValueId value : read_run(line, k, std::min(count, longest)))
          steps[k++].push_back(value);
      }
    }
    return steps;
  }
  const unsigned run = lines.run(longest);
  for (unsigned k = 0; k < count; ++k) {
    for (std::size_t i = 0; i < lines.size(); i += run)
      std::ranges::copy(read_run(lines.offsets[i], k, run), std::back_inserter(steps[k]));
  }
  return steps;
}

}  // namespace iron::passes::tiles
