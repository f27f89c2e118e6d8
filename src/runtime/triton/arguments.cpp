#include "runtime/triton/arguments.h"

#include <bit>

#include "support/numbers.h"

namespace iron::device {
namespace {

using detail::TritonArgument;
using Kind = triton::Binding::Kind;

bool share_storage(const TritonArgument& a, const TritonArgument& b) {
  return a.storage < b.storage + b.storage_bytes && b.storage < a.storage + a.storage_bytes;
}

ConstValue as_parameter(ConstValue number, DType dtype) {
  if (dtype == boolean) return number.to_double() != 0;
  return is_integer(dtype) ? sign_extend(dtype, number.bits(dtype)) : number;
}

}  // namespace

std::set<std::size_t> find_aliased(TritonArguments arguments,
                                   const std::set<std::size_t>& written) {
  std::set<std::size_t> aliased;
  for (const std::size_t writer : written) {
    for (std::size_t other = 0; writer < arguments.size() && other < arguments.size(); ++other) {
      if (other != writer && share_storage(arguments[writer], arguments[other]))
        aliased.insert({writer, other});
    }
  }
  return aliased;
}

std::vector<Argument> bind_arguments(const triton::Imported& imported, TritonArguments arguments,
                                     const std::vector<detail::TritonParameter>& parameters,
                                     bool spans_storage) {
  std::vector<Argument> bound;
  bound.reserve(imported.bindings.size());
  for (const auto& [kind, place, dtype, counted] : imported.bindings) {
    if (place == triton::any_memory) {
      bound.emplace_back(BufferView(nullptr, 0, dtype));
      continue;
    }
    const TritonArgument& given = arguments[place];
    const std::size_t size = size_of(parameters[place].dtype);
    const std::size_t before = spans_storage ? (given.address - given.storage) / size : 0;
    const std::uintptr_t start = given.address - (before * size);
    const std::size_t bytes = given.storage + given.storage_bytes - start;
    const std::size_t preceding = (start - given.storage) / size_of(counted);
    switch (kind) {
      case Kind::scalar: bound.emplace_back(as_parameter(given.number, dtype)); break;
      case Kind::address: bound.emplace_back(static_cast<std::int64_t>(start)); break;
      case Kind::first_element: bound.emplace_back(before); break;
      case Kind::elements_before: bound.emplace_back(preceding); break;
      case Kind::elements_in_all: bound.emplace_back(preceding + (bytes / size_of(counted))); break;
      case Kind::tensor:
        bound.emplace_back(BufferView(std::bit_cast<void*>(start), bytes / size_of(dtype), dtype));
    }
  }
  return bound;
}

}  // namespace iron::device
