#include "runtime/cuda/context.h"

#include <array>
#include <bit>
#include <cstring>

#include "support/errors.h"

namespace iron::device::cuda {

Gpu::Gpu(int ordinal) {
  int count = 0;
  Driver::get().device_count(&count);
  if (ordinal >= count)
    throw system_error("the NVIDIA driver sees {}",
                       counted(static_cast<std::size_t>(count), "GPU"));
  Driver::get().get_device(&handle_, ordinal);
}

std::string Gpu::name() const {
  std::array<char, 256> name{};
  Driver::get().device_name(name.data(), static_cast<int>(name.size()) - 1, handle_);
  return name.data();
}

std::string Gpu::bus_id() const {
  std::array<char, 32> id{};
  Driver::get().device_bus_id(id.data(), static_cast<int>(id.size()) - 1, handle_);
  return id.data();
}

unsigned Gpu::attribute(Attribute attribute) const {
  int value = 0;
  Driver::get().device_attribute(&value, attribute, handle_);
  return static_cast<unsigned>(value);
}

Dim3 Gpu::max_groups() const {
  return {attribute(Attribute::max_grid_x), attribute(Attribute::max_grid_y),
          attribute(Attribute::max_grid_z)};
}

int Gpu::capability() const {
  return static_cast<int>((10 * attribute(Attribute::capability_major)) +
                          attribute(Attribute::capability_minor));
}

// Under PyTorch it is current already, and asking is cheaper than a push and a pop.
Context::Scope::Scope(const Context& context) {
  Handle current = nullptr;
  Driver::get().current_context(&current);
  is_pushed_ = current != context.handle_;
  if (is_pushed_) Driver::get().push_context(context.handle_);
}

// Destructors can only let a failure go. It means that the context has faulted or the driver has
// shut down, and the next checked call reports that.
Context::Scope::~Scope() {
  Handle popped = nullptr;
  if (is_pushed_) Driver::get().pop_context.attempt(&popped);
}

Context::Context(Gpu gpu) : gpu_(gpu) { Driver::get().retain_context(&handle_, gpu_.handle()); }

Context::~Context() { Driver::get().release_context.attempt(gpu_.handle()); }

std::shared_ptr<void> Context::own(void* resource, bool (*release)(void*)) const {
  return {resource, [context = shared_from_this(), release](void* owned) {
            if (!Driver::get().push_context.attempt(context->handle_)) return;
            release(owned);
            Handle popped = nullptr;
            Driver::get().pop_context.attempt(&popped);
          }};
}

std::shared_ptr<void> Context::allocate(std::size_t bytes) const {
  const Scope scope(*this);
  DevicePointer address = 0;
  Driver::get().allocate(&address, bytes);
  return own(std::bit_cast<void*>(address), [](void* memory) {
    return Driver::get().free.attempt(std::bit_cast<DevicePointer>(memory));
  });
}

std::shared_ptr<void> Context::allocate_mapped(std::size_t bytes) const {
  const Scope scope(*this);
  void* address = nullptr;
  Driver::get().allocate_host(&address, bytes, host_memory_mapped);
  std::memset(address, 0, bytes);
  return own(address, [](void* memory) { return Driver::get().free_host.attempt(memory); });
}

std::shared_ptr<void> Context::create_event(unsigned flags) const {
  const Scope scope(*this);
  Handle event = nullptr;
  Driver::get().create_event(&event, flags);
  return own(event, [](void* owned) { return Driver::get().destroy_event.attempt(owned); });
}

std::shared_ptr<void> Context::create_stream() const {
  const Scope scope(*this);
  Handle stream = nullptr;
  Driver::get().create_stream(&stream, stream_non_blocking);
  return own(stream, [](void* owned) { return Driver::get().destroy_stream.attempt(owned); });
}

std::shared_ptr<void> Context::load_function(const std::string& cubin,
                                             const std::string& name) const {
  const Scope scope(*this);
  Handle module = nullptr;
  Driver::get().load_module(&module, cubin.data());
  auto owner = own(module, [](void* owned) { return Driver::get().unload_module.attempt(owned); });
  Handle function = nullptr;
  Driver::get().get_function(&function, module, name.c_str());
  return {owner, function};
}

std::size_t Context::attribute_of(Handle function, int attribute) const {
  const Scope scope(*this);
  int value = 0;
  Driver::get().function_attribute(&value, attribute, function);
  return static_cast<std::size_t>(value);
}

}  // namespace iron::device::cuda
