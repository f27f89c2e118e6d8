#pragma once

#include "compiler/triton/importer.h"

namespace iron::triton {

/// Return the value of an argument that is a pointer
Value pointer_argument(Importer& in, std::size_t argument, DType dtype);

/// Return the same pointers, as indices into `any_memory`
Value as_addresses(Importer& in, Value pointers);

/// Return the addresses in bytes, as integers
Value addresses_of(Importer& in, const Value& pointers);

/// Return the index of each pointer in its tensor
Value indices_of(Importer& in, const Value& pointers);

/// Return the tensor to access pointers through, whose elements are as large as theirs
ValueId tensor_of(Importer& in, const Pointer& pointer);
ValueId tensor_of(Importer& in, const Pointer& pointer, DType dtype);

/// Makes a tensor of some elements of others, which are numbers
using Movement = std::function<Value(const std::vector<Value>&)>;

/// Apply a movement to numbers, or to the indices of pointers
Value move_elements(Importer& in, std::vector<Value> values, const Movement& move);

/// Choose between numbers or between pointers. The condition may be a scalar.
Value select_between(Importer& in, const Operation& op, Value condition, Value a, Value b);

/// Return the pointer of a value that is known to have one
const Pointer& pointer_in(const Value& value);

}  // namespace iron::triton
