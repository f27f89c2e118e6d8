// The public face of a backend: iron/device.h.
#include <iron/detail/compiled_plan.h>
#include <iron/device.h>

#include <algorithm>

#include "compiler/trace/trace.h"
#include "runtime/compile.h"
#include "runtime/generated_cache.h"
#include "support/baseline.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron {
namespace {

std::byte* byte_range(const BufferView& buffer, std::size_t offset, std::size_t size) {
  if (offset > buffer.size_bytes() || size > buffer.size_bytes() - offset) {
    throw usage_error("{} bytes from byte {} are outside a buffer of {} bytes", size, offset,
                      buffer.size_bytes());
  }
  return static_cast<std::byte*>(buffer.data()) + offset;
}

void check_constant_names(const Kernel& kernel, const Constants& constants) {
  std::vector<std::string> names;
  for (const dsl::Parameter& parameter : dsl::parameters_of(kernel)) {
    if (parameter.kind == dsl::ParameterKind::constant) names.push_back(parameter.name);
  }
  for (const auto& [name, value] : constants.entries()) {
    if (std::ranges::find(names, name) != names.end()) continue;
    throw usage_error("{} has no Constant named '{}' (a Scalar is passed at launch){}",
                      kernel.name(), name, suggestion(name, names));
  }
}

void check_constant_names(const device::MetalProgram& program, const Constants& constants) {
  const std::vector<std::string> keys = device::keys_of(program.function_constants());
  for (const auto& [name, value] : constants.entries()) {
    if (std::ranges::find(keys, name) != keys.end()) continue;
    throw usage_error("{} has no function constant '{}' (a parameter is passed at launch){}",
                      program.reflection().file, name, suggestion(name, keys));
  }
}

}  // namespace

Checks Checks::seed(std::uint64_t seed) const {
  Checks changed = *this;
  changed.seed_ = seed;
  return changed;
}

Checks Checks::allow(FindingKind kind) const {
  Checks changed = *this;
  changed.allowed_.push_back(kind);
  return changed;
}

Checks Checks::baseline(const std::string& file) const {
  Checks changed = *this;
  std::ranges::copy(read_baseline(file), std::back_inserter(changed.known_));
  return changed;
}

Checks Checks::timeout(double seconds) const {
  constexpr double longest = 1e6;
  if (!(seconds > 0) || seconds > longest)
    throw usage_error("a time limit is more than 0 and at most {} seconds, and this one is {}",
                      longest, seconds);
  Checks changed = *this;
  changed.seconds_ = seconds;
  return changed;
}

BufferView BufferView::slice(std::size_t first, std::size_t length) const {
  if (first > length_ || length > length_ - first) {
    throw usage_error("{} elements from element {} are outside a buffer of {}", length, first,
                      length_);
  }
  if (is_packed(dtype_) && first % 2 != 0 && length > 0) {
    throw usage_error(
        "a slice of {} starts on a whole byte, and element {} is in the middle of one",
        to_string(dtype_), first);
  }
  return {static_cast<std::byte*>(pointer_) + size_of(dtype_, first), length, dtype_};
}

Buffer::Buffer(std::shared_ptr<device::Backend> backend, std::shared_ptr<void> memory,
               std::size_t length, DType dtype)
    : BufferView(memory.get(), length, dtype),
      backend_(std::move(backend)),
      memory_(std::move(memory)) {}

void Buffer::write(std::span<const std::byte> bytes, std::size_t byte_offset) const {
  std::byte* destination = byte_range(*this, byte_offset, bytes.size());
  if (!bytes.empty()) backend_->write(destination, bytes);
}

void Buffer::read(std::span<std::byte> bytes, std::size_t byte_offset) const {
  const std::byte* source = byte_range(*this, byte_offset, bytes.size());
  if (!bytes.empty()) backend_->read(bytes, source);
}

void Buffer::write_values(const std::vector<double>& values) const {
  if (values.size() != size())
    throw usage_error("{} values cannot fill a buffer of {}", values.size(), size());
  const std::vector<std::uint8_t> bytes = encode_values(values, dtype());
  write(std::as_bytes(std::span(bytes)));
}

std::vector<double> Buffer::values() const {
  std::vector<std::byte> bytes(size_bytes());
  read(bytes);
  std::vector<double> decoded = decode_values(bytes, dtype());
  decoded.resize(size());
  return decoded;
}

void CompiledKernel::launch(const Grid& grid, std::span<const Argument> arguments,
                            Stream stream) const {
  program_->submit(grid, arguments, stream);
}

Device Device::open(std::string_view name) { return Device(device::open_backend(name)); }

Device Device::best() { return open(device::best_device_name()); }

const DeviceInfo& Device::info() const { return backend_->info(); }

Buffer Device::buffer(std::size_t length, DType dtype) const {
  return {backend_, backend_->allocate(std::max<std::size_t>(checked_bytes(length, dtype), 1)),
          length, dtype};
}

Buffer Device::buffer_from(const std::vector<double>& values, DType dtype) const {
  Buffer filled = buffer(values.size(), dtype);
  filled.write_values(values);
  return filled;
}

CompiledKernel Device::compile(const Kernel& kernel, const Grid& grid,
                               const Constants& constants) const {
  return detail::compile_for_plan(*this, kernel, grid, constants, detail::PlanRole::only);
}

CompiledKernel detail::compile_for_plan(const Device& device, const Kernel& kernel,
                                        const Grid& grid, const Constants& constants,
                                        PlanRole role) {
  if (!device::is_in_file(kernel)) check_constant_names(kernel, constants);
  const device::TracedKernel traced = device::trace_kernel(kernel, constants);
  const std::shared_ptr<device::Backend>& backend = Access::backend(device);
  const auto program = traced.function ? device::compile_cached(backend, traced, grid, role)
                                       : device::compile(backend, traced, grid, role).program;
  if (const auto* metal = dynamic_cast<const device::MetalProgram*>(program.get()))
    check_constant_names(*metal, constants);
  return detail::Access::make<CompiledKernel>(program);
}

std::uint64_t Device::address_of(const BufferView& view) const {
  return backend_->address_of(view, "(a buffer reached by its address)");
}

void Device::set_checks(const Checks& checks) const { backend_->set_checks(checks); }

std::vector<Finding> Device::take_findings() const { return backend_->take_findings(); }

void Device::synchronize(Stream stream) const { backend_->synchronize(stream); }

}  // namespace iron
