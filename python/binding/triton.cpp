// Launching a Triton kernel on PyTorch's tensors.
#include <iron/detail/triton.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <limits>

#include "bind.h"
#include "devices.h"

namespace iron::python {
namespace {

using detail::TritonArgument;
using detail::TritonKernel;
using Programs = std::array<std::uint32_t, 3>;

// A call's arguments, and the device that they choose.
struct TritonCall {
  std::vector<TritonArgument> arguments;
  Placement placement;
};

std::uintptr_t address_from(nb::handle object, const char* method) {
  return nb::cast<std::uintptr_t>(object.attr(method)());
}

TritonArgument read_pointer(nb::handle object, std::uintptr_t stream, Placement& placement) {
  if (object.is_none()) return {};
  // Nothing says what a bare address may reach.
  if (PyLong_Check(object.ptr()))
    return {.address = nb::cast<std::uintptr_t>(object),
            .storage_bytes = std::numeric_limits<std::ptrdiff_t>::max()};
  // `triton.reinterpret` wraps a tensor.
  const nb::object tensor = nb::hasattr(object, "untyped_storage")
                                ? nb::borrow(object)
                                : nb::getattr(object, "base", nb::none());
  if (!nb::hasattr(tensor, "untyped_storage"))
    throw Refusal{"is " + kind_of(object) + ", and not one of PyTorch's tensors"};
  Array array;
  array.gpu = nb::cast<int>(tensor.attr("get_device")());
  if (!nb::cast<bool>(tensor.attr(array.gpu == on_host ? "is_cpu" : "is_cuda")))
    throw Refusal{"is neither in the host's memory nor on an NVIDIA GPU"};
  if (array.gpu != on_host) array.stream = std::bit_cast<void*>(stream);
  placement.add(array);
  const std::uintptr_t address = address_from(object, "data_ptr");
  if (address == 0) return {};
  const nb::object storage = tensor.attr("untyped_storage")();
  return {{}, address, address_from(storage, "data_ptr"), address_from(storage, "nbytes")};
}

TritonArgument read_scalar(nb::handle object) {
  const std::optional<ConstValue> number = read_number(object);
  if (!number) throw Refusal{"needs a number, and is " + kind_of(object)};
  return {*number};
}

class TritonLauncher {
 public:
  TritonLauncher(std::string name, std::string_view ttir, unsigned warps, bool contracts)
      : name_(std::move(name)), kernel_(ttir, {warps, contracts}) {}

  void launch(Programs programs, std::uintptr_t stream, const nb::list& objects) const {
    TritonCall call = read(stream, objects);
    const Device& device = choose(call.placement);
    call.placement.run(
        [&](Stream own) { kernel_.launch(device, size_of(programs), call.arguments, own); });
  }

  std::vector<std::string> compile(Programs programs, const nb::list& objects) const {
    TritonCall call = read(0, objects);
    const Device& device = choose(call.placement);
    const nb::gil_scoped_release released;
    return kernel_.compile(device, size_of(programs), call.arguments);
  }

  bool writes(std::size_t argument) const { return kernel_.writes(argument); }

 private:
  static Dim3 size_of(Programs programs) { return {programs[0], programs[1], programs[2]}; }

  // Plain `sim` is Metal's, and these kernels were written for NVIDIA's limits.
  const Device& choose(Placement& placement) const {
    const OpenDevice& chosen = placement.choose(name_);
    const bool is_plain_sim = chosen.is_simulator && chosen.device.info().architecture.empty();
    return is_plain_sim ? placement.replace(open_device("sim:sm_90")).device : chosen.device;
  }

  TritonCall read(std::uintptr_t stream, const nb::list& objects) const {
    const auto& parameters = kernel_.parameters();
    if (objects.size() != parameters.size()) {
      throw usage(name_ + " takes " + std::to_string(parameters.size()) +
                  " values, and was given " + std::to_string(objects.size()));
    }
    TritonCall call;
    call.arguments.reserve(parameters.size());
    for (const nb::handle object : objects) {
      const detail::TritonParameter& parameter = parameters[call.arguments.size()];
      try {
        call.arguments.push_back(parameter.is_pointer ? read_pointer(object, stream, call.placement)
                                                      : read_scalar(object));
      } catch (const Refusal& refusal) {
        throw usage(name_ + ": '" + parameter.name + "' " + refusal.reason);
      }
    }
    return call;
  }

  std::string name_;
  TritonKernel kernel_;
};

}  // namespace

void bind_triton(nb::module_& module) {
  nb::class_<TritonLauncher>(module, "TritonLauncher")
      .def(nb::init<std::string, std::string_view, unsigned, bool>())
      .def("launch", &TritonLauncher::launch)
      .def("compile", &TritonLauncher::compile)
      .def("writes", &TritonLauncher::writes);
}

}  // namespace iron::python
