#include "harness/bench/roofline.h"

#include <iron/dsl/math.h>
#include <iron/dsl/position.h>

#include "harness/bench/benching.h"

namespace iron::runner {
namespace {

constexpr std::size_t chains =
    12;  // Enough to hide an FMA's latency on two ports, in 16 registers.
constexpr unsigned rounds = 1024;
constexpr unsigned steps_per_round = 4;

void copy(Tensor<f32> input, Tensor<f32> out) {
  const auto i = program_id<0>();
  store(out[i], load(input[i]));
}

void multiply_add(Tensor<f32> input, Tensor<f32> out) {
  const auto i = program_id<0>();
  const auto x = load(input[i]);
  Pack<f32, chains> sums;
  for (std::size_t k = 0; k < chains; ++k) sums[k] = x + k;
  for ([[maybe_unused]] const auto round : range(0, rounds)) {
    for (unsigned step = 0; step < steps_per_round; ++step) {
      for (auto& sum : sums) sum = fma(x, x, sum);
    }
  }
  for (std::size_t k = 1; k < chains; ++k) sums[0] += sums[k];
  store(out[i], sums[0]);
}

// Built by hand, because IRON_KERNEL would add it to the project's own kernels.
template <auto Body>
Kernel unregistered_kernel() {
  using Traced = detail::Instantiation<Body>;
  static constexpr std::array instances{
      detail::KernelInstance{f32, f32, Traced::parameters, &Traced::trace}};
  static constexpr detail::KernelDefinition definition{"roofline", "input, out", here(), false,
                                                       instances};
  return detail::Access::make<Kernel>(definition, f32, std::nullopt);
}

std::unique_ptr<Implementations> compiled(const Kernel& kernel, std::size_t threads,
                                          std::uint64_t flops_per_thread,
                                          const std::shared_ptr<device::Backend>& backend) {
  const BenchSetup setup = BenchSetup(kernel)
                               .buffer(BenchBuffer::random("input", threads, f32))
                               .buffer(BenchBuffer::zeros("out", threads, f32))
                               .grid_1d(threads, 256)
                               .bytes_moved(2 * threads * size_of(f32))
                               .flops(threads * flops_per_thread)
                               .iterations(2, 10);
  auto implementations = std::make_unique<Implementations>(
      detail::Access::data(setup), backend, [](const std::string& /*warning*/) {},
      [](std::string_view /*implementation*/) {});
  implementations->wait_for_compiler();
  return implementations;
}

std::unique_ptr<Implementations> copying(const std::shared_ptr<device::Backend>& backend) {
  return compiled(unregistered_kernel<copy>(), backend->info().is_gpu ? 128 << 20 : 32 << 20, 0,
                  backend);
}

std::unique_ptr<Implementations> computing(const std::shared_ptr<device::Backend>& backend) {
  const DeviceInfo& device = backend->info();
  return compiled(unregistered_kernel<multiply_add>(),
                  std::size_t{device.processors} * (device.is_gpu ? 16384 : 4096),
                  2 * chains * rounds * steps_per_round, backend);
}

}  // namespace

events::Roofline measure_roofline(const std::shared_ptr<device::Backend>& backend) {
  const double gbps = run_bench(*copying(backend), {}, {}, 0, {}).bench.iron_gbps.value_or(0);
  return {backend->info().name, gbps,
          run_bench(*computing(backend), {}, {}, 0, {}).bench.gflops.value_or(0)};
}

void compile_roofline(const std::shared_ptr<device::Backend>& backend) {
  copying(backend);
  computing(backend);
}

}  // namespace iron::runner
