#include "tests/neon/neon_backend.h"

#include <bit>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "runtime/host/host_backend.h"
#include "runtime/host/host_compiler.h"
#include "support/errors.h"
#include "support/process.h"
#include "tests/neon/launch_file.h"

namespace iron::testing {
namespace {

constexpr const char* cross_compiler = "aarch64-linux-gnu-g++";
constexpr const char* emulator = "qemu-aarch64";
constexpr const char* arm_root = "/usr/aarch64-linux-gnu";

class NeonProgram : public device::DslProgram {
 public:
  NeonProgram(const device::Generated& generated, std::string_view library, const Path& launcher)
      : DslProgram(generated) {
    const Path path = folder_.path() / "kernel.so";
    write_file(path, library);
    emulated_ = std::make_unique<Process>(
        Command{.arguments = {emulator, "-L", arm_root, launcher, path, plan().entry,
                              plan().entry + abi::cpu_state_suffix, file_}});
    wait_until_ready();
  }

 protected:
  void run(const Grid& grid, std::span<const Argument> arguments, void** values,
           Stream /*stream*/) const override {
    LaunchFile launch{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      launch.sizes[axis] = static_cast<std::uint32_t>(grid.thread_count()[axis]);
      launch.sizes[3 + axis] = static_cast<std::uint32_t>(plan().real_groups(grid)[axis]);
    }
    std::string bytes(sizeof launch, '\0');
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const std::uint64_t word = *static_cast<const std::uint64_t*>(values[i]);
      launch.parameters.at(i) = {word, 0};
      if (const auto& tensor = arguments[i].buffer()) {
        constexpr std::size_t line = 64;  // Each keeps its alignment.
        bytes.resize((bytes.size() / line + 1) * line + word % line);
        launch.parameters.at(i) = {bytes.size(), 1};
        bytes.append(static_cast<const char*>(tensor->data()), tensor->size_bytes());
      }
    }
    std::memcpy(bytes.data(), &launch, sizeof launch);

    {
      const std::scoped_lock lock(mutex_);
      write_file(file_, bytes);
      emulated_->send_signal(SIGUSR1);
      wait_until_ready();
      bytes = read_file(file_);
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (const auto& tensor = arguments[i].buffer(); tensor && plan().parameters[i].is_written)
        bytes.copy(static_cast<char*>(tensor->data()), tensor->size_bytes(),
                   launch.parameters[i].word);
    }
    std::memcpy(&launch, bytes.data(), sizeof launch);
    if (const auto failure = std::bit_cast<abi::Failure>(launch.failure); failure.assertion != 0)
      throw Error(Error::Kind::assertion, plan().describe(failure));
  }

 private:
  // Passes on what the kernel prints.
  void wait_until_ready() const {
    while (const auto line = emulated_->read_line()) {
      if (*line == ready_line) return;
      std::puts(line->c_str());
    }
    throw system_error("{} {}", emulator, emulated_->wait().describe());
  }

  TemporaryDirectory folder_;
  Path file_ = folder_.path() / "launch";
  mutable std::mutex mutex_;
  std::unique_ptr<Process> emulated_;
};

class NeonBackend : public device::HostBackend {
 public:
  NeonBackend() : HostBackend({"cpu", "an emulated Arm processor", true, false, 1}) {
    const Completed built = run_process(
        {.arguments = {cross_compiler, "-std=c++20", "tests/neon/launcher.cpp", "-o", launcher_},
         .merge_stderr = true});
    if (!built.status.succeeded()) throw system_error("{}", built.output);
  }

  device::Generated generate(device::Specialization specialization) const override {
    return device::generate(device::Target::cpu, specialization);
  }

  std::shared_ptr<const device::Program> load(const device::Generated& generated) override {
    const emit::Source& source = generated.source;
    const device::Code code =
        compiler_.compile(source.text(), source.fast_math, device::KernelCache::standard());
    return std::make_shared<NeonProgram>(generated, code.bytes, launcher_);
  }

  std::shared_ptr<const device::MetalProgram> load_metal(
      const iron::detail::MetalSource& /*source*/, const Constants& /*constants*/) override {
    throw usage_error("Metal files are not cross-compiled");
  }

 private:
  device::HostCompiler compiler_{find_program(cross_compiler), {"-march=armv8-a"}};
  TemporaryDirectory folder_;
  Path launcher_ = folder_.path() / "launcher";
};

}  // namespace

std::string why_no_neon() {
  for (const char* program : {cross_compiler, emulator}) {
    if (find_program(program).empty()) return formatted("{} is not installed", program);
  }
  return "";
}

std::shared_ptr<device::Backend> open_neon() { return std::make_shared<NeonBackend>(); }

}  // namespace iron::testing
