// That a setup, a program and `iron build` get the same code for the same launch.
#include <gtest/gtest.h>
#include <iron/iron.h>

#include "harness/ship/artifacts.h"
#include "harness/workload/workload.h"
#include "runtime/host/host_backend.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

IRON_KERNEL_T(sized, (u32), Tensor<T> out) { store(out[program_id<0>()], group_size<0>()); }

IRON_KERNEL_T(tiled, (f32), Tensor<T> out) { store(View(out, 16, 16)(0, 0), Tile<T>({16, 16})); }

unsigned host_setting = 0;

IRON_KERNEL_T(reads_host, (u32), Tensor<T> out, Constant<u32> step) {
  store(out[program_id<0>()], (program_id<0>() * step) + host_setting);
}

// A launch only notes its code.
class Noting : public device::DslProgram {
 public:
  Noting(const device::Generated& generated, std::string& launched)
      : DslProgram(generated), code_(generated.source.text()), launched_(&launched) {}

 protected:
  void run(const Grid& /*grid*/, std::span<const Argument> /*arguments*/, void** /*values*/,
           Stream /*stream*/) const override {
    *launched_ = code_;
  }

 private:
  std::string code_;
  std::string* launched_;
};

class NotingBackend : public device::HostBackend {
 public:
  NotingBackend() : HostBackend({}) {}

  device::Generated generate(device::Specialization specialization) const override {
    ++generated_count;
    return device::generate(device::Target::cpu, specialization);
  }
  std::shared_ptr<const device::Program> load(const device::Generated& generated) override {
    return std::make_shared<Noting>(generated, launched);
  }
  std::shared_ptr<const device::MetalProgram> load_metal(
      const iron::detail::MetalSource& /*source*/, const Constants& /*constants*/) override {
    return nullptr;
  }

  std::string launched;
  mutable unsigned generated_count = 0;
};

std::string by_setup(const Grid& grid) {
  const auto backend = std::make_shared<NotingBackend>();
  const BenchSetup setup =
      BenchSetup(sized::kernel_ir_for(u32)).buffer(BenchBuffer::zeros("out", 128, u32)).grid(grid);
  runner::Workload workload(iron::detail::Access::data(setup), backend, [](const std::string&) {});
  workload.wait_for_compiler();
  workload.allocate();
  workload.launch();
  return backend->launched;
}

std::string by_program(const Grid& grid) {
  const auto backend = std::make_shared<NotingBackend>();
  const Device device = device::handle_of(backend);
  device.compile(sized::kernel_ir_for(u32), grid).launch(grid, {device.buffer(128, u32)});
  return backend->launched;
}

std::string by_build(bool partial_groups) {
  runner::ArtifactOptions options;
  options.code.group_size = {64};
  options.code.partial_groups = partial_groups;
  return runner::make_artifact(sized::kernel_ir_for(u32), runner::artifact_kind("cpu"), options)
      .text;
}

TEST(Compile, EveryRouteLaunchesTheSameCodeForAGrid) {
  EXPECT_NE(by_build(false), by_build(true));
  for (const Grid& grid : {Grid::linear(128, 64), Grid::threads(128, 64), Grid::threads(100, 64)}) {
    const std::string built = by_build(grid.is_exact());
    EXPECT_EQ(by_setup(grid), built);
    EXPECT_EQ(by_program(grid), built);
  }
}

TEST(Compile, ASecondCompileOfOneTraceRunsNoPass) {
  const auto backend = std::make_shared<NotingBackend>();
  const Device device = device::handle_of(backend);
  const auto code = [&](const Grid& grid, unsigned step) {
    device.compile(reads_host::kernel_ir_for(u32), grid, {{"step", step}})
        .launch(grid, {device.buffer(128, u32)});
    return backend->launched;
  };
  const std::string first = code(Grid::linear(128, 64), 3);
  EXPECT_EQ(code(Grid::linear(64, 64), 3), first);
  EXPECT_EQ(backend->generated_count, 1U);

  EXPECT_NE(code(Grid::linear(128, 64), 5), first);
  EXPECT_NE(code(Grid::linear(128, 32), 3), first);
  EXPECT_NE(code(Grid::threads(100, 64), 3), first);
  ++host_setting;
  EXPECT_NE(code(Grid::linear(128, 64), 3), first);
  EXPECT_EQ(backend->generated_count, 5U);
}

TEST(Compile, TilesTakeAnExactCountThatMakesWholeGroups) {
  const Device device = device::handle_of(std::make_shared<NotingBackend>());
  EXPECT_NO_THROW(device.compile(tiled::kernel_ir_for(f32), Grid::threads(64, 32)));
  EXPECT_TRUE(is_refused([&] { device.compile(tiled::kernel_ir_for(f32), Grid::threads(65, 32)); },
                         {"tiles need whole groups"}));
}

}  // namespace
}  // namespace iron::testing
