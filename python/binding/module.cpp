// `iron._core`: its errors and its devices. python/iron/_core.pyi describes all of it.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bind.h"
#include "devices.h"

namespace iron::python {
namespace {

// A compiler's words, and the lines that it quotes, need not be UTF-8.
nb::object text(std::string_view bytes) {
  return nb::steal(
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

const char* class_for(Error::Kind kind) {
  if (kind == Error::Kind::usage) return "UsageError";
  return kind == Error::Kind::compile ? "CompileError" : "Error";
}

nb::object finding_error(const Findings& findings, const nb::module_& errors) {
  nb::list all;
  for (const Finding& one : findings.all) {
    const Remark& remark = one.remark;
    all.append(errors.attr("Finding")(text(to_string(one.kind)), text(remark.file), remark.line,
                                      remark.column, text(remark.message), one.count,
                                      text(to_string(one))));
  }
  return errors.attr("FindingError")(all);
}

void translate(const std::exception_ptr& thrown, void* errors_module) {
  const auto errors = nb::borrow<nb::module_>(static_cast<PyObject*>(errors_module));
  nb::object raised;
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raised = errors.attr(class_for(error.kind()))(text(error.what()));
  } catch (const Refusal& refusal) {
    raised = errors.attr("UsageError")(text("an argument " + refusal.reason));
  } catch (const Findings& findings) {
    raised = finding_error(findings, errors);
  }
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

DeviceChoice make_choice(const std::string& name, std::uint64_t seed,
                         const std::vector<std::string>& allowed, std::optional<double> timeout) {
  Checks checks = Checks().seed(seed);
  if (timeout) checks = checks.timeout(*timeout);
  for (const std::string& kind : allowed) checks = checks.allow(parse_finding_kind(kind));
  if (name.starts_with("metal"))
    throw usage("Python's arrays cannot be launched on metal: use cpu or sim");
  return {&open_device(name), checks};
}

std::string device_for(const nb::args& objects) {
  Placement placement;
  for (const nb::handle object : objects) {
    if (Array array; read_array(object, array)) placement.add(array);
  }
  return placement.choose("this call").device.info().name;
}

void synchronize(nb::handle object) {
  Array array;
  if (!read_array(object, array)) throw Refusal{"is " + kind_of(object) + ", and no tensor"};
  Placement placement;
  placement.add(array);
  const Device& device = placement.choose("synchronize").device;
  placement.run([&](Stream stream) { device.synchronize(stream); });
}

void bind_devices(nb::module_& module) {
  nb::class_<OpenDevice>(module, "OpenDevice").def_prop_ro("name", [](const OpenDevice& open) {
    return open.device.info().name;
  });
  nb::class_<DeviceChoice>(module, "DeviceChoice")
      .def_prop_ro("name",
                   [](const DeviceChoice& choice) { return choice.device->device.info().name; })
      .def_prop_ro("limits", [](const DeviceChoice& choice) {
        const DeviceInfo& info = choice.device->device.info();
        return nb::make_tuple(info.architecture, info.processors, info.shared_bytes);
      });
  module.attr("chosen_device") = chosen_device();
  module.def("open_device", &open_device, nb::rv_policy::reference);
  module.def("make_choice", &make_choice, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("device_for", &device_for);
  module.def("synchronize", &synchronize, nb::arg().none());
}

}  // namespace
}  // namespace iron::python

// NOLINTNEXTLINE: the macro is nanobind's.
NB_MODULE(_core, module) {
  using namespace iron::python;
  nb::set_leak_warnings(false);  // Devices and compiled code are kept to the end on purpose.
  nb::register_exception_translator(&translate,
                                    nb::module_::import_("iron._errors").release().ptr());
  bind_devices(module);
  bind_kernels(module);
  bind_launcher(module);
  bind_operations(module);
  bind_measurement(module);
  bind_triton(module);
}
