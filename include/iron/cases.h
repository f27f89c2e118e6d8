// One setup function, many cases: a bench sweeps axes, and a test draws sizes and values.
//
// The function is called again for each case, and these calls give it that case's answers. Each
// throws an `Error` anywhere else.
#pragma once

#include <iron/buffers.h>

#include <cstddef>
#include <string_view>
#include <vector>

namespace iron {

/// Run the bench for each of these values, or for those of `--axis NAME=...`, and return this one
///
/// Several axes give every combination. A crossover is sought along the first.
IRON_API std::size_t axis(std::string_view name, const std::vector<std::size_t>& values);

/// Draw a size from `least` to `most`, both included, which makes the test a property test
///
/// The ends, and the neighbours of powers of two, come up often. A failure shrinks it.
IRON_API std::size_t draw_size(std::string_view name, std::size_t least, std::size_t most);

/// Draw a buffer of values from `low` to `high`. A failure shrinks them towards zero.
IRON_API TestBuffer draw_buffer(const Key& name, std::size_t length, DType dtype, double low,
                                double high);

/// Draw floats in [-1, 1], or integers over their whole range, as far as a double can hold them
IRON_API TestBuffer draw_buffer(const Key& name, std::size_t length, DType dtype);

}  // namespace iron
