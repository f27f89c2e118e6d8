// Launching a Triton kernel on PyTorch's tensors.
#include <iron/detail/shared_memory_error.h>
#include <iron/detail/triton_build.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <limits>

#include "bind.h"
#include "devices.h"

namespace iron::python {
namespace {

using detail::TritonArgument;
using detail::TritonKernel;
using Programs = std::array<std::uint32_t, 3>;

// A launch looks these up many times.
struct TensorMethods {
  nb::handle data_ptr = PyUnicode_InternFromString("data_ptr");
  nb::handle get_device = PyUnicode_InternFromString("get_device");
  nb::handle is_cpu = PyUnicode_InternFromString("is_cpu");
  nb::handle is_cuda = PyUnicode_InternFromString("is_cuda");
  nb::handle nbytes = PyUnicode_InternFromString("nbytes");
  nb::handle untyped_storage = PyUnicode_InternFromString("untyped_storage");
  nb::handle tensor_type = nb::object(nb::module_::import_("torch").attr("Tensor")).release();
};

std::uintptr_t address_from(nb::handle number) {
  std::uintptr_t address = 0;
  if (!nb::try_cast(number, address)) throw Refusal{"is no address"};
  return address;
}

// A call's arguments, and the device that they choose.
class TritonCall {
 public:
  TritonCall(const TensorMethods& methods, std::uintptr_t stream)
      : methods_(&methods), stream_(stream) {}

  TritonArgument read_pointer(nb::handle object, const std::string& name) {
    if (object.is_none()) return {};
    // `triton.reinterpret` wraps a tensor.
    const nb::object tensor =
        is_tensor(object) ? nb::borrow(object) : nb::getattr(object, "base", nb::none());
    if (!is_tensor(tensor) || (!tensor.is(object) && !nb::hasattr(object, methods_->data_ptr)))
      return read_address(object);
    if (tensor.attr(methods_->is_cuda).is(Py_True)) {
      add_gpu(nb::cast<int>(tensor.attr(methods_->get_device)()));
    } else if (tensor.attr(methods_->is_cpu).is(Py_True)) {
      on_host_.emplace_back(tensor, &name);
    } else {
      throw Refusal{"is neither in the host's memory nor on an NVIDIA GPU"};
    }
    const std::uintptr_t address = address_from(object.attr(methods_->data_ptr)());
    if (address == 0) return {};
    const nb::object storage = tensor.attr(methods_->untyped_storage)();
    return {{},
            address,
            address_from(storage.attr(methods_->data_ptr)()),
            address_from(storage.attr(methods_->nbytes)())};
  }

  // A GPU can reach pinned memory, and runs the kernels that no tensor keeps on the host.
  void place(const std::string& kernel) {
    const auto pageable = std::ranges::find_if(on_host_, [](const auto& named) {
      return !nb::cast<bool>(named.first.attr("is_pinned")());
    });
    if (is_on_gpu_ && pageable != on_host_.end())
      throw usage(kernel + ": '" + *pageable->second +
                  "' is on the host and not pinned, and other tensors are on a GPU");
    if (is_on_gpu_) return;
    const bool is_chosen = !chosen_device().attr("get")().is_none();
    if (pageable == on_host_.end() && !is_chosen && add_current_gpu()) return;
    if (pageable != on_host_.end()) placement.add({});
  }

  std::vector<TritonArgument> arguments;
  Placement placement;

 private:
  bool is_tensor(nb::handle object) const { return nb::isinstance(object, methods_->tensor_type); }

  void add_gpu(int gpu) {
    Array array;
    array.gpu = gpu;
    array.stream = std::bit_cast<void*>(stream_);
    placement.add(array);
    is_on_gpu_ = true;
  }

  bool add_current_gpu() {
    const nb::object cuda = nb::module_::import_("torch").attr("cuda");
    if (!nb::cast<bool>(cuda.attr("is_available")())) return false;
    add_gpu(nb::cast<int>(cuda.attr("current_device")()));
    return true;
  }

  // Nothing says what a bare address may reach.
  TritonArgument read_address(nb::handle object) {
    const bool is_number = PyLong_Check(object.ptr());
    if (!is_number && !nb::hasattr(object, methods_->data_ptr))
      throw Refusal{"is " + kind_of(object) + ", and not one of PyTorch's tensors"};
    const std::uintptr_t address =
        address_from(is_number ? nb::borrow(object) : object.attr(methods_->data_ptr)());
    if (address == 0) return {};
    if (chosen_device().attr("get")().is_none() && !add_current_gpu())
      throw Refusal{"is a bare address, which needs a GPU or an iron.device: pass the tensor"};
    return {.address = address, .storage_bytes = std::numeric_limits<std::ptrdiff_t>::max()};
  }

  const TensorMethods* methods_;
  std::uintptr_t stream_;
  bool is_on_gpu_ = false;
  std::vector<std::pair<nb::object, const std::string*>> on_host_;
};

// Triton's tuner and its programs skip what raises its own error for this.
template <class Work>
auto within_resources(const Work& work) {
  try {
    return work();
  } catch (const detail::SharedMemoryError& error) {
    const nb::object raised =
        nb::module_::import_("iron.triton._kernel")
            .attr("OutOfSharedMemory")(error.needed(), error.available(), error.what());
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
    throw nb::python_error();
  }
}

TritonArgument read_scalar(nb::handle object) {
  const std::optional<ConstValue> number = read_number(object);
  if (!number) throw Refusal{"needs a number, and is " + kind_of(object)};
  return {*number};
}

std::vector<detail::TritonStorage> list_storages() {
  const nb::gil_scoped_acquire held;
  std::vector<detail::TritonStorage> storages;
  for (const nb::handle pair :
       nb::module_::import_("iron.triton._storages").attr("list_storages")())
    storages.push_back({nb::cast<std::uintptr_t>(pair[0]), nb::cast<std::size_t>(pair[1])});
  return storages;
}

Dim3 size_of(Programs programs) { return {programs[0], programs[1], programs[2]}; }

class TritonLauncher {
 public:
  TritonLauncher(std::string name, std::string_view ttir, unsigned warps, bool contracts)
      : name_(std::move(name)), kernel_(ttir, {warps, contracts}) {}

  // A GPU's failed assertions show only to one who waits.
  void launch(Programs programs, std::uintptr_t stream, const nb::tuple& objects,
              bool waits) const {
    TritonCall call = read(stream, objects);
    const auto [device, is_plain_sim] = choose(call.placement);
    const detail::TritonSimulation simulation{!is_plain_sim, list_storages};
    within_resources([&] {
      call.placement.run([&](Stream own) {
        kernel_.launch(device, size_of(programs), call.arguments, own, simulation);
        if (waits && device.info().is_gpu) device.synchronize(own);
      });
    });
  }

  void compile(Programs programs, const nb::tuple& objects) const {
    ask(&TritonKernel::compile, programs, objects);
  }

  std::vector<std::string> remarks(Programs programs, const nb::tuple& objects) const {
    return ask(&TritonKernel::remarks, programs, objects);
  }

  std::string device_for(const nb::tuple& objects) const {
    TritonCall call = read(0, objects);
    return choose(call.placement).first.info().name;
  }

  bool reads(std::size_t argument) const { return kernel_.reads(argument); }
  bool writes(std::size_t argument) const { return kernel_.writes(argument); }

 private:
  template <class Result>
  using Question = Result (TritonKernel::*)(const Device&, Dim3,
                                            std::span<const TritonArgument>) const;

  template <class Result>
  Result ask(Question<Result> question, Programs programs, const nb::tuple& objects) const {
    TritonCall call = read(0, objects);
    const Device& device = choose(call.placement).first;
    return within_resources([&] {
      const nb::gil_scoped_release released;
      return (kernel_.*question)(device, size_of(programs), call.arguments);
    });
  }

  // Also returns whether plain `sim` was asked for. That has Metal's limits, so it is replaced.
  std::pair<const Device&, bool> choose(Placement& placement) const {
    const OpenDevice& chosen = placement.choose(name_);
    const bool is_plain_sim = chosen.is_simulator && chosen.device.info().architecture.empty();
    return {is_plain_sim ? placement.replace(open_device("sim:sm_90")).device : chosen.device,
            is_plain_sim};
  }

  TritonCall read(std::uintptr_t stream, const nb::tuple& objects) const {
    const auto& parameters = kernel_.parameters();
    if (objects.size() != parameters.size()) {
      throw usage(name_ + " takes " + std::to_string(parameters.size()) +
                  " values, and was given " + std::to_string(objects.size()));
    }
    TritonCall call(methods_, stream);
    call.arguments.reserve(parameters.size());
    for (const nb::handle object : objects) {
      const detail::TritonParameter& parameter = parameters[call.arguments.size()];
      try {
        call.arguments.push_back(parameter.is_pointer ? call.read_pointer(object, parameter.name)
                                                      : read_scalar(object));
      } catch (const Refusal& refusal) {
        throw usage(name_ + ": '" + parameter.name + "' " + refusal.reason);
      }
    }
    call.place(name_);
    return call;
  }

  std::string name_;
  TritonKernel kernel_;
  TensorMethods methods_;
};

detail::BuiltFiles build_triton(std::string_view ttir, unsigned warps, bool contracts,
                                std::vector<std::string> kinds, std::string arch,
                                std::string prefix, std::set<std::size_t> aliased,
                                std::optional<Programs> programs, const nb::list& example) {
  detail::TritonBuild build{
      std::move(kinds), std::move(arch), std::move(prefix), std::move(aliased), {}, {}};
  if (programs) build.programs = size_of(*programs);
  for (const nb::handle number : example) build.example.push_back(read_scalar(number).number);
  const nb::gil_scoped_release released;
  return detail::build_triton_kernel(ttir, {warps, contracts}, build);
}

}  // namespace

void bind_triton(nb::module_& module) {
  nb::class_<TritonLauncher>(module, "TritonLauncher")
      .def(nb::init<std::string, std::string_view, unsigned, bool>())
      .def("launch", &TritonLauncher::launch)
      .def("compile", &TritonLauncher::compile)
      .def("remarks", &TritonLauncher::remarks)
      .def("device_for", &TritonLauncher::device_for)
      .def("reads", &TritonLauncher::reads)
      .def("writes", &TritonLauncher::writes);
  module.def("build_triton", &build_triton);
  module.def("save_built_files", &detail::save_built_files);
}

}  // namespace iron::python
