#include "runtime/sim/host_backend.h"

#include <chrono>
#include <cstring>

#include "runtime/host/host_memory.h"
#include "runtime/msl/compile.h"
#include "support/errors.h"

namespace iron::runtime {
namespace {

class HostMetalProgram : public MetalProgram {
 public:
  HostMetalProgram(HostLibrary compiled, std::shared_ptr<HostLauncher> launcher)
      : MetalProgram(compiled.kernel, std::move(compiled.constants)),
        kernel_(std::move(compiled.library), std::move(compiled.kernel)),
        launcher_(std::move(launcher)) {}

  void launch(const Grid& grid, std::span<const Argument> arguments,
              Stream /*stream*/) const override {
    check_arguments(arguments);
    launcher_->launch(kernel_, grid, arguments);
  }

  void check_limits(Dim3 group, std::span<const Argument> arguments) const override {
    check_arguments(arguments);
    launcher_->check_limits(kernel_, group, arguments);
  }

 private:
  sim::HostKernel kernel_;
  std::shared_ptr<HostLauncher> launcher_;
};

}  // namespace

std::shared_ptr<const MetalProgram> HostBackend::load_metal(const detail::MetalSource& source,
                                                            const Constants& constants) {
  if (source.function.empty()) throw usage_error("the kernel in {} needs a name", source.file);
  return std::make_shared<HostMetalProgram>(
      compile_for_host(metal_request(task_, source, constants), cache_), launcher_);
}

std::shared_ptr<void> HostBackend::allocate(std::size_t bytes) {
  const std::shared_ptr<void> memory = allocate_host_memory(bytes);
  return {memory.get(), [memory, launcher = launcher_](void* start) { launcher->forget(start); }};
}

void HostBackend::write(void* destination, std::span<const std::byte> source) {
  std::memcpy(destination, source.data(), source.size());
  launcher_->mark_written(destination, source.size());
}

void HostBackend::read(std::span<std::byte> destination, const void* source) {
  std::memcpy(destination.data(), source, destination.size());
}

void HostBackend::copy(void* destination, const void* source, std::size_t bytes) {
  write(destination, {static_cast<const std::byte*>(source), bytes});
}

void HostBackend::clear(void* destination, std::size_t bytes) {
  std::memset(destination, 0, bytes);
  launcher_->mark_written(destination, bytes);
}

void HostBackend::synchronize(Stream /*stream*/) {
  std::vector<std::string> texts;
  for (const Finding& finding : take_findings()) texts.push_back(to_string(finding));
  if (!texts.empty()) throw Error(Error::Kind::finding, join(texts, "\n"));
}

Sample HostBackend::time(const std::function<void(Stream)>& work, Hold /*hold*/) {
  const auto start = std::chrono::steady_clock::now();
  work({});
  const std::chrono::duration<double, std::micro> spent = std::chrono::steady_clock::now() - start;
  return {{spent.count()}};
}

}  // namespace iron::runtime
