// Naming, describing and compiling kernels, and looking up their winners.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bind.h"
#include "devices.h"

namespace iron::python {
namespace {

using detail::Access;
using detail::ParameterInfo;
using Texts = std::vector<std::string>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

void bind_parameter(nb::module_& module) {
  static constexpr std::array kinds{"tensor",      "scalar",  "constant",
                                    "threadgroup", "texture", "sampler"};
  nb::class_<ParameterInfo>(module, "Parameter")
      .def_ro("name", &ParameterInfo::name)
      .def_ro("is_written", &ParameterInfo::is_written)
      .def_ro("index", &ParameterInfo::index)
      .def_ro("is_used", &ParameterInfo::is_used)
      .def_prop_ro(
          "kind",
          [](const ParameterInfo& one) { return kinds.at(static_cast<std::size_t>(one.kind)); })
      .def_prop_ro("dtype", [](const ParameterInfo& one) {
        return one.dtype ? to_string(*one.dtype) : std::string_view();
      });
}

std::vector<ParameterInfo> declared(const Kernel& kernel, const nb::dict& values) {
  const Constants constants = constants_from(values);
  const nb::gil_scoped_release released;
  return detail::declared_parameters(kernel, constants);
}

std::string dtype_label(const Kernel& kernel) {
  std::string label(to_string(kernel.dtype()));
  if (Access::definition(kernel).has_u)
    label.append(",").append(to_string(Access::instance(kernel).u));
  return label;
}

CompiledKernel compile(const Kernel& kernel, const OpenDevice& device, const Grid& grid,
                       const nb::dict& values) {
  const Constants constants = constants_from(values);
  const nb::gil_scoped_release released;
  return device.device.compile(kernel, grid, constants);
}

std::pair<nb::dict, std::string> nearest(const Winners& winners, const Kernel& kernel,
                                         const OpenDevice& device, const std::string& name,
                                         const std::string& dtype, const std::string& variant,
                                         const std::vector<std::size_t>& shape) {
  const detail::NearestWinner winner =
      detail::nearest_winner(winners, {name, dtype, variant, shape}, kernel, device.device.info());
  const nb::dict values;
  for (const auto& [key, value] : winner.values.entries()) values[key.c_str()] = to_python(value);
  return {values, winner.warning};
}

}  // namespace

Constants constants_from(const nb::dict& values) {
  Constants constants;
  for (const auto [key, value] : values) {
    const auto name = nb::cast<std::string>(key);
    try {
      const std::optional<ConstValue> number = read_number(value);
      if (!number) throw Refusal{"needs a number, and is " + kind_of(value)};
      constants.set(name, *number);
    } catch (const Refusal& refusal) {
      throw usage("the constant '" + name + "' " + refusal.reason);
    }
  }
  return constants;
}

void bind_kernels(nb::module_& module) {
  bind_parameter(module);
  const nb::class_<Grid> grid(module, "Grid");
  nb::class_<CompiledKernel>(module, "CompiledKernel")
      .def_prop_ro("parameters", &detail::launch_parameters);
  nb::class_<Kernel>(module, "Kernel")
      .def_prop_ro("name", &Kernel::name)
      .def_prop_ro("dtype", &dtype_label)
      .def("parameters", &declared)
      .def("max_threads_per_group", &detail::max_threads_per_group, WithoutGil())
      .def("compile", &compile);
  nb::class_<Winners>(module, "Winners")
      .def_static("load", &Winners::load)
      .def("nearest", &nearest);

  nb::class_<detail::MetalSource>(module, "MetalFile")
      .def(nb::init<std::string, std::string, Texts, Texts, std::optional<bool>, std::string, Texts,
                    Texts>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg())
      .def("kernel", [](const detail::MetalSource& source) { return Access::make<Kernel>(source); })
      .def(
          "read",
          [](const detail::MetalSource& source) {
            const detail::MetalContents contents = detail::read_metal_file(source);
            return std::pair(contents.kernels, contents.constants);
          },
          WithoutGil());
  module.def("cuda_kernel", [](std::string file, std::string name, Texts include, Texts defines,
                               bool fast_math) {
    return Access::make<Kernel>(detail::CudaSource{
        std::move(file), std::move(name), std::move(include), std::move(defines), fast_math});
  });
  module.def("load_library", &detail::load_kernel_library, WithoutGil());
}

}  // namespace iron::python
