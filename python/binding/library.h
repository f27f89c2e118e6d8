// The standard library's functions, by name.
#pragma once

#include <iron/kernels.h>

#include "values.h"

namespace iron::python {

namespace k = kernels;

/// The tensors and the options of one call, in the order that `_library.py` gives them
class Call {
 public:
  static constexpr std::size_t max_tensors = 11;

  explicit Call(k::Queue on) : queue(std::move(on)) {}

  const k::TensorView& operator[](std::size_t place) const {
    const std::optional<k::TensorView>& tensor = tensors.at(place);
    if (!tensor) throw usage("a tensor is missing");
    return *tensor;
  }

  /// Few libraries compute with u32, so indices and codes come as i32.
  k::TensorView words(std::size_t place) const {
    const k::TensorView& tensor = (*this)[place];
    return {tensor.data(), tensor.shape(), tensor.strides(),
            tensor.dtype() == i32 ? u32 : tensor.dtype()};
  }

  std::optional<k::TensorView> maybe_words(std::size_t place) const {
    return tensors.at(place) ? std::optional(words(place)) : std::nullopt;
  }

  bool flag(std::size_t place) const { return options.at(place).value_or(0).to_double() != 0; }
  std::uint32_t count(std::size_t place) const {
    return static_cast<std::uint32_t>(options.at(place).value_or(0).bits(u32));
  }
  std::optional<float> maybe(std::size_t place) const {
    const std::optional<ConstValue>& option = options.at(place);
    return option ? std::optional(static_cast<float>(option->to_double())) : std::nullopt;
  }
  float real(std::size_t place) const { return maybe(place).value_or(0); }

  k::Queue queue;
  std::array<std::optional<k::TensorView>, max_tensors> tensors;
  std::array<std::optional<ConstValue>, 7> options;
};

struct Entry {
  std::string_view name;
  void (*run)(const Call&);
};

/// Throws an `Error` if there is none
const Entry& library_entry(std::string_view name);

}  // namespace iron::python
