// The standard library, on tensors with their outputs given.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

#include "bind.h"
#include "devices.h"
#include "library.h"

namespace iron::python {
namespace {

k::TensorView view_of(const Array& array) {
  const k::Shape shape(array.shape());
  if (array.is_contiguous) return {array.data, shape, array.dtype};
  return {array.data, shape, k::Strides(std::span(array.strides).first(array.rank)), array.dtype};
}

std::uintptr_t start_of(const Array& array) { return std::bit_cast<std::uintptr_t>(array.data); }
std::uintptr_t end_of(const Array& array) { return start_of(array) + array.buffer().size_bytes(); }

class Operation {
 public:
  /// The last of `names` are the `outputs`
  Operation(const std::string& name, std::vector<std::string> names, std::size_t outputs)
      : entry_(&library_entry(name)), names_(std::move(names)), outputs_(outputs) {}

  /// Outputs that `are_new` are written even if their library calls every array read-only
  void run(const nb::tuple& tensors, const nb::tuple& options, bool are_new) const {
    Arrays arrays;
    Placement placement;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (!tensors[i].is_none()) read(tensors[i], i, are_new, arrays.at(i), placement);
    }
    Call call(placement.choose(entry_->name).queue);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (!tensors[i].is_none()) call.tensors.at(i) = view_of(arrays[i]);
    }
    for (std::size_t i = 0; i < options.size(); ++i) call.options.at(i) = read_number(options[i]);
    finish(call, placement);
  }

  /// For an operation with no options, whose output is like its inputs. If the last of the tensors
  /// is None, `empty_like` makes it. Returns that, or else None having done nothing, unless all are
  /// contiguous, of one shape and of exactly this type, and the output is all or none of each
  /// input.
  nb::object map(nb::handle type, nb::handle empty_like, const nb::args& tensors) const {
    Arrays arrays;
    Placement placement;
    const std::size_t last = tensors.size() - 1;
    nb::object out = tensors[last];
    for (std::size_t i = 0; i <= last; ++i) {
      const bool is_new = i == last && out.is_none();
      if (is_new) out = empty_like(tensors[0]);
      const nb::handle tensor = i == last ? out : nb::handle(tensors[i]);
      try {
        if (!tensor.type().is(type) ||
            !(is_new ? read_new_array : read_array)(tensor, arrays.at(i)))
          return nb::none();
        placement.add(arrays[i]);
      } catch (const Refusal&) {
        return nb::none();
      }
      if (!std::ranges::equal(arrays[i].shape(), arrays[0].shape()) ||
          arrays[i].dtype != arrays[0].dtype || arrays[i].rank > k::Shape::max_rank)
        return nb::none();
    }
    for (std::size_t i = 0; i < last; ++i) {
      if (arrays[i].data != arrays[last].data && start_of(arrays[i]) < end_of(arrays[last]) &&
          start_of(arrays[last]) < end_of(arrays[i]))
        return nb::none();
    }
    Call call(placement.choose(entry_->name).queue);
    for (std::size_t i = 0; i <= last; ++i) call.tensors.at(i) = view_of(arrays[i]);
    finish(call, placement);
    return out;
  }

 private:
  using Arrays = std::array<Array, Call::max_tensors>;

  void read(nb::handle object, std::size_t place, bool are_new, Array& array,
            Placement& placement) const {
    try {
      if (!read_strided_array(object, array))
        throw Refusal{"is " + kind_of(object) + ", and no tensor"};
      if (array.rank > k::Shape::max_rank) throw Refusal{"has more than 8 axes"};
      if (array.is_read_only && !are_new && place + outputs_ >= names_.size())
        throw Refusal{"is read-only"};
      placement.add(array);
    } catch (const Refusal& refusal) {
      throw usage(std::string(entry_->name) + ": " + names_.at(place) + " " + refusal.reason);
    }
  }

  void finish(Call& call, const Placement& placement) const {
    placement.run([&](Stream stream) {
      call.queue = call.queue.on(stream);
      entry_->run(call);
    });
  }

  const Entry* entry_;
  std::vector<std::string> names_;
  std::size_t outputs_;
};

// Returns the addresses at which it starts and ends, and its shape and strides, or None if the
// library cannot take it as it is.
nb::object extent_of(nb::handle object) {
  try {
    Array array;
    if (!read_strided_array(object, array) || array.rank > k::Shape::max_rank) return nb::none();
    const BufferView storage = view_of(array).storage();
    const auto start = std::bit_cast<std::uintptr_t>(storage.data());
    nb::list axes;
    for (std::size_t axis = 0; axis < array.rank; ++axis)
      axes.append(nb::make_tuple(array.sizes[axis], array.strides[axis]));
    return nb::make_tuple(start, start + storage.size_bytes(), axes);
  } catch (const Refusal&) {
    return nb::none();
  }
}

// Returns why not even a copy would let the library read or write it, or "".
std::string refusal_of(nb::handle object, bool is_written) {
  try {
    Array array;
    read_strided_array(object, array);
    return is_written && array.is_read_only ? "is read-only" : "";
  } catch (const Refusal& refusal) {
    return refusal.is_cured_by_copy ? "" : refusal.reason;
  }
}

}  // namespace

void bind_operations(nb::module_& module) {
  nb::class_<Operation>(module, "Operation")
      .def(nb::init<const std::string&, std::vector<std::string>, std::size_t>())
      .def("run", &Operation::run)
      .def("map", &Operation::map);
  module.def("extent_of", &extent_of);
  module.def("refusal_of", &refusal_of);
}

}  // namespace iron::python
