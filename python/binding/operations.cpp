// The standard library, on tensors with their outputs given.
#include <iron/kernels.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

#include "bind.h"
#include "devices.h"

namespace iron::python {
namespace {

namespace k = kernels;

// The tensors and the options of one call, each in the order of the operation's C++ function.
class Call {
 public:
  explicit Call(k::Queue on) : queue(std::move(on)) {}

  const k::TensorView& operator[](std::size_t place) const {
    const std::optional<k::TensorView>& tensor = tensors.at(place);
    if (!tensor) throw usage("a tensor is missing");
    return *tensor;
  }

  // Few libraries compute with u32, so indices and codes come as i32.
  k::TensorView words(std::size_t place) const {
    const k::TensorView& tensor = (*this)[place];
    return {tensor.data(), tensor.shape(), tensor.strides(),
            tensor.dtype() == i32 ? u32 : tensor.dtype()};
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
  k::QuantFormat format() const { return {count(0), count(1)}; }
  k::SortOrder order(std::size_t place) const {
    return flag(place) ? k::SortOrder::descending : k::SortOrder::ascending;
  }
  k::ConvOptions conv() const {
    return {{count(0), count(1)}, {count(2), count(3)}, {count(4), count(5)}, count(6)};
  }

  k::Queue queue;
  std::array<std::optional<k::TensorView>, 6> tensors;
  std::array<std::optional<ConstValue>, 7> options;
};

template <auto Function>
void with_two(const Call& c) {
  Function(c.queue, c[0], c[1]);
}

template <auto Function>
void with_three(const Call& c) {
  Function(c.queue, c[0], c[1], c[2]);
}

struct Entry {
  std::string_view name;
  void (*run)(const Call&);
};

using C = const Call&;

constexpr auto entries = std::to_array<Entry>({
    {"abs", with_two<k::abs>},
    {"negative", with_two<k::negative>},
    {"exp", with_two<k::exp>},
    {"log", with_two<k::log>},
    {"sqrt", with_two<k::sqrt>},
    {"rsqrt", with_two<k::rsqrt>},
    {"sin", with_two<k::sin>},
    {"cos", with_two<k::cos>},
    {"tanh", with_two<k::tanh>},
    {"erf", with_two<k::erf>},
    {"sigmoid", with_two<k::sigmoid>},
    {"relu", with_two<k::relu>},
    {"silu", with_two<k::silu>},
    {"gelu", with_two<k::gelu>},
    {"gelu_tanh", with_two<k::gelu_tanh>},
    {"softmax", with_two<k::softmax>},
    {"cumsum", with_two<k::cumsum>},
    {"sum", with_two<k::sum>},
    {"max", with_two<k::max>},
    {"transpose", with_two<k::transpose>},
    {"add", with_three<k::add>},
    {"subtract", with_three<k::subtract>},
    {"multiply", with_three<k::multiply>},
    {"divide", with_three<k::divide>},
    {"power", with_three<k::power>},
    {"maximum", with_three<k::maximum>},
    {"minimum", with_three<k::minimum>},
    {"swiglu", with_three<k::swiglu>},
    {"geglu", with_three<k::geglu>},
    {"gemv", with_three<k::gemv>},
    {"gather", with_three<k::gather>},
    {"scatter_add", with_three<k::scatter_add>},
    {"argmax", [](C c) { k::argmax(c.queue, c[0], c.words(1)); }},
    {"matmul",
     [](C c) { k::matmul(c.queue, c[0], c[1], c[2], {c.flag(0), c.flag(1), c.flag(2)}); }},
    {"rms_norm", [](C c) { k::rms_norm(c.queue, c[0], c[1], c[2], c.real(0)); }},
    {"layer_norm", [](C c) { k::layer_norm(c.queue, c[0], c[1], c[2], c[3], c.real(0)); }},
    {"add_rms_norm",
     [](C c) { k::add_rms_norm(c.queue, c[0], c[1], c[2], c[3], c[4], c.real(0)); }},
    {"add_layer_norm",
     [](C c) { k::add_layer_norm(c.queue, c[0], c[1], c[2], c[3], c[4], c[5], c.real(0)); }},
    {"attention",
     [](C c) { k::attention(c.queue, c[0], c[1], c[2], c[3], {c.flag(0), c.maybe(1)}); }},
    {"decode_attention",
     [](C c) {
       const auto lengths = c.tensors[3] ? std::optional(c.words(3)) : std::nullopt;
       k::decode_attention(c.queue, c[0], c[1], c[2], lengths, c[4], c.maybe(0));
     }},
    {"rope",
     [](C c) {
       k::rope(c.queue, c[0], c[1], c[2], c[3],
               c.flag(0) ? k::RopePairs::interleaved : k::RopePairs::halves);
     }},
    {"conv2d", [](C c) { k::conv2d(c.queue, c[0], c[1], c[2], c.conv()); }},
    {"sort", [](C c) { k::sort(c.queue, c[0], c[1], c.words(2), c.order(0)); }},
    {"top_k", [](C c) { k::top_k(c.queue, c[0], c[1], c.words(2), c.count(0), c.order(1)); }},
    {"quantize", [](C c) { k::quantize(c.queue, c[0], c.words(1), c[2], c.format()); }},
    {"dequantize", [](C c) { k::dequantize(c.queue, c.words(0), c[1], c[2], c.format()); }},
    {"quantized_gemv",
     [](C c) { k::quantized_gemv(c.queue, c.words(0), c[1], c[2], c[3], c.format()); }},
});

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
      : entry_(std::ranges::find(entries, name, &Entry::name)),
        names_(std::move(names)),
        outputs_(outputs) {
    if (entry_ == entries.end()) throw usage("the library has no " + name);
  }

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
      if (i == last && out.is_none()) out = empty_like(tensors[0]);
      const nb::handle tensor = i == last ? out : nb::handle(tensors[i]);
      try {
        if (!tensor.type().is(type) || !read_array(tensor, arrays.at(i))) return nb::none();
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
  using Arrays = std::array<Array, 6>;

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
