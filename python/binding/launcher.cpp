// The path of every launch. Python works out once, for each signature, what to compile and where
// each argument goes. Later launches only read their arguments and look that up.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "bind.h"
#include "devices.h"

namespace iron::python {
namespace {

using detail::ParameterInfo;
using Kind = ParameterInfo::Kind;

// What a call passed in one place: the positional ones, and then those with keywords.
struct Value {
  // It leaves the array's many sizes unwritten.
  explicit Value(nb::handle given) : object(given) {}

  nb::handle object;
  std::optional<ConstValue> number;
  bool is_array = false;
  Array array;
};

// Where one parameter's argument comes from.
struct Slot {
  ParameterInfo parameter;
  std::size_t place;  // Past the call's values if it is `fixed`
  std::optional<ConstValue> fixed;
};

struct Specialization {
  CompiledKernel kernel;
  std::vector<Slot> slots;
};

Dim3 read_size(nb::handle object, const char* what) {
  std::array<std::uint64_t, 3> sizes{1, 1, 1};
  const bool is_sequence = PyTuple_Check(object.ptr()) || PyList_Check(object.ptr());
  const std::size_t rank = is_sequence ? nb::len(object) : 1;
  bool is_valid = rank >= 1 && rank <= sizes.size();
  for (std::size_t axis = 0; is_valid && axis < rank; ++axis) {
    const auto number = is_sequence ? read_number(nb::object(object[axis])) : read_number(object);
    is_valid = number && !number->is_floating() && number->fits(u32);
    if (is_valid) sizes[axis] = number->bits(u32);
  }
  if (!is_valid) {
    throw usage(std::string(what) + " is one to three integers from 0 to 2^32 - 1, and not " +
                nb::repr(object).c_str());
  }
  return {sizes[0], sizes[1], sizes[2]};
}

Grid make_grid(nb::handle count, nb::handle group, bool is_exact) {
  const Dim3 size = read_size(group, "the group size");
  return is_exact ? Grid::threads(read_size(count, "the count of threads"), size)
                  : Grid::groups(read_size(count, "the count of groups"), size);
}

void read_value(Value& value) {
  value.number = read_number(value.object);
  if (value.number || value.object.is_none() || PyUnicode_Check(value.object.ptr())) return;
  value.is_array = read_array(value.object, value.array);
  if (!value.is_array)
    throw Refusal{"is " + kind_of(value.object) + ", which is no tensor and no real number"};
}

Argument array_argument(const ParameterInfo& parameter, const Array& array) {
  if (parameter.is_written && array.is_read_only)
    throw Refusal{"is read-only, and the kernel may write to it"};
  const BufferView buffer = array.buffer();
  if (buffer.size_bytes() < parameter.least_bytes) {
    throw Refusal{"refers to " + std::to_string(parameter.least_bytes) + " bytes, and was given " +
                  std::to_string(buffer.size_bytes())};
  }
  if (parameter.axes != 0) {
    const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
    if (parameter.kind != Kind::texture) return ShapedView(buffer, shape);
    return detail::texture_of_shape(buffer, shape, parameter.axes);
  }
  // No library has elements of 4 bits, so they come two to a byte.
  if (parameter.dtype && bits_of(*parameter.dtype) == 4 && array.dtype == u8)
    return BufferView(array.data, 2 * array.size, *parameter.dtype);
  return buffer;
}

// The runtime checks integers, but would round any number to a float.
Argument number_argument(const ParameterInfo& parameter, ConstValue number) {
  const DType dtype = parameter.dtype.value_or(u64);
  const double size = std::abs(number.to_double());
  if (is_float(dtype) && bits_of(dtype) >= 16 && std::isfinite(size) &&
      ConstValue(size).bits(dtype) == ConstValue(HUGE_VAL).bits(dtype))
    throw Refusal{"is " + std::string(to_string(dtype)) + ", which cannot hold " +
                  number.to_string()};
  return number;
}

Argument argument_for(const ParameterInfo& parameter, const Value& value) {
  if (value.is_array) return array_argument(parameter, value.array);
  if (value.object.is_none()) return {};
  if (parameter.kind == Kind::threadgroup) {
    if (!value.number || value.number->is_floating() || !value.number->fits(u32))
      throw Refusal{"is threadgroup memory, and needs a count of bytes"};
    return ThreadgroupBytes{value.number->bits(u32)};
  }
  if (value.number) return number_argument(parameter, *value.number);
  if (parameter.kind != Kind::sampler) throw Refusal{"cannot be a string"};
  const auto words = nb::cast<std::string_view>(value.object);
  return words.empty() ? Sampler() : Sampler(words);
}

template <class Part>
void append(std::string& key, const Part& part) {
  key.append(reinterpret_cast<const char*>(&part), sizeof(part));
}

class Launcher {
 public:
  Launcher(std::string name, std::vector<std::string> constants, bool is_tuned)
      : name_(std::move(name)), constants_(std::move(constants)), is_tuned_(is_tuned) {}

  void launch(nb::handle owner, const Grid& grid, const nb::tuple& positional,
              const nb::dict& keywords) {
    std::vector<Value> values;
    values.reserve(positional.size() + keywords.size());
    Placement placement;
    std::size_t place = 0;
    const auto take = [&](nb::handle object) {
      Value& value = values.emplace_back(object);
      read_value(value);
      if (value.is_array) placement.add(value.array);
      ++place;
    };
    try {
      for (const nb::handle object : positional) take(object);
      for (const auto [name, object] : keywords) take(object);
    } catch (const Refusal& refusal) {
      const nb::object name = owner.attr("_name_at")(place, positional.size(), keywords);
      throw refused(nb::cast<std::string>(name), refusal);
    }

    OpenDevice& device = placement.choose(name_);
    const std::string key = signature(device, grid, values, keywords);
    auto found = known_.find(key);
    if (found == known_.end())
      found = known_.emplace(key, specialize(owner, device, grid, values, keywords)).first;
    // Another thread may empty the table while this one runs.
    const std::shared_ptr<const Specialization> chosen = found->second;
    if (known_.size() > max_signatures) known_.clear();

    const std::vector<Argument> arguments = bind(chosen->slots, values);
    placement.run([&](Stream stream) { chosen->kernel.launch(grid, arguments, stream); });
  }

 private:
  static constexpr std::size_t max_signatures = 4096;

  Error refused(const std::string& parameter, const Refusal& refusal) const {
    return usage(name_ + ": '" + parameter + "' " + refusal.reason);
  }

  std::string signature(const OpenDevice& device, const Grid& grid,
                        const std::vector<Value>& values, const nb::dict& keywords) const {
    std::string key;
    key.reserve(128);
    append(key, static_cast<const void*>(&device));
    append(key, grid.group_size());
    append(key, grid.is_exact());
    append(key, values.size());
    for (const Value& value : values) {
      key += value.is_array ? static_cast<char>(value.array.dtype) : '-';
      if (!value.is_array || !is_tuned_) continue;
      append(key, value.array.rank);
      for (const std::int64_t size : value.array.shape()) append(key, size);
    }
    std::size_t place = values.size() - keywords.size();
    for (const auto [object, unused] : keywords) {
      const auto name = nb::cast<std::string_view>(object);
      append(key, name.size());
      key += name;
      const std::optional<ConstValue>& number = values[place++].number;
      if (!number || std::ranges::find(constants_, name) == constants_.end()) {
        key += '-';
      } else if (number->is_floating()) {
        append(key += 'f', number->to_double());
      } else {
        append(key += (number->fits(u64) ? 'u' : 'i'), number->bits(u64));
      }
    }
    return key;
  }

  static std::shared_ptr<const Specialization> specialize(nb::handle owner, OpenDevice& device,
                                                          const Grid& grid,
                                                          const std::vector<Value>& values,
                                                          const nb::dict& keywords) {
    nb::list tensors;
    for (const Value& value : values) {
      if (!value.is_array) {
        tensors.append(nb::none());
        continue;
      }
      const auto shape = value.array.shape();
      tensors.append(nb::make_tuple(to_string(value.array.dtype),
                                    std::vector<std::int64_t>(shape.begin(), shape.end())));
    }
    const nb::tuple answer(owner.attr("_specialize")(nb::cast(&device, nb::rv_policy::reference),
                                                     grid, tensors, keywords));
    Specialization made{nb::cast<CompiledKernel>(answer[0]), {}};
    std::vector<ParameterInfo> parameters = detail::launch_parameters(made.kernel);
    // Only a CUDA kernel is given one more.
    parameters.push_back({"shared_bytes", Kind::threadgroup});
    for (const nb::handle source : nb::list(answer[1])) {
      made.slots.push_back({parameters.at(made.slots.size()), nb::cast<std::size_t>(source[0]),
                            read_number(nb::object(source[1]))});
    }
    return std::make_shared<const Specialization>(std::move(made));
  }

  std::vector<Argument> bind(const std::vector<Slot>& slots,
                             const std::vector<Value>& values) const {
    std::vector<Argument> arguments;
    arguments.reserve(slots.size());
    for (const auto& [parameter, place, fixed] : slots) {
      try {
        if (place < values.size()) {
          arguments.push_back(argument_for(parameter, values[place]));
        } else {
          arguments.push_back(fixed ? Argument(*fixed) : Argument());
        }
      } catch (const Refusal& refusal) {
        throw refused(parameter.name, refusal);
      } catch (const Error& error) {
        throw refused(parameter.name, {std::string("is refused: ") + error.what()});
      }
    }
    return arguments;
  }

  std::string name_;
  std::vector<std::string> constants_;
  bool is_tuned_;  // Winners go by shape.
  std::unordered_map<std::string, std::shared_ptr<const Specialization>> known_;  // Under the GIL
};

// What `kernel[groups, group_size]` returns.
struct BoundLaunch {
  nb::object owner;  // It keeps the launcher alive.
  Launcher* launcher;
  Grid grid;
};

// As a slot, it saves the copies that nanobind makes of `*args` and `**kwargs`.
PyObject* call_bound(PyObject* self, PyObject* positional, PyObject* keywords) {
  try {
    const auto& bound = nb::cast<const BoundLaunch&>(nb::handle(self));
    const nb::dict named = keywords != nullptr ? nb::borrow<nb::dict>(keywords) : nb::dict();
    bound.launcher->launch(bound.owner, bound.grid, nb::borrow<nb::tuple>(positional), named);
    return nb::none().release().ptr();
  } catch (...) {
    // Only a bound function has its exceptions translated.
    const nb::object raise =
        nb::cpp_function([thrown = std::current_exception()] { std::rethrow_exception(thrown); });
    return PyObject_CallNoArgs(raise.ptr());
  }
}

}  // namespace

void bind_launcher(nb::module_& module) {
  module.def("specialization_of", [](const Grid& grid) {
    return to_string(grid.group_size()) + (grid.is_exact() ? " or less" : "");
  });
  static const std::array slots{PyType_Slot{Py_tp_call, reinterpret_cast<void*>(&call_bound)},
                                PyType_Slot{}};
  const nb::class_<BoundLaunch> bound(module, "BoundLaunch", nb::type_slots(slots.data()));
  nb::class_<Launcher>(module, "Launcher")
      .def(nb::init<std::string, std::vector<std::string>, bool>())
      .def(
          "bound",
          [](Launcher& launcher, nb::object owner, nb::handle count, nb::handle group,
             bool is_exact) {
            return BoundLaunch{std::move(owner), &launcher, make_grid(count, group, is_exact)};
          },
          nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
}

}  // namespace iron::python
