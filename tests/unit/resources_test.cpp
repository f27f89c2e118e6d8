#include "runtime/cuda/resources.h"

#include "compiler/generate.h"
#include "measure/records/records.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/cuda/occupancy.h"
#include "runtime/store/open_store.h"
#include "tests/support/expect.h"
#include "tests/support/on_device.h"

namespace iron::testing {
namespace {

using namespace device::cuda;

std::optional<std::uint64_t> resident(int capability, std::uint64_t threads,
                                      std::uint64_t registers, std::uint64_t shared_bytes) {
  Resources resources;
  resources.threads = threads;
  resources.registers = registers;
  resources.shared_bytes = shared_bytes;
  find_occupancy(resources, capability);
  return resources.resident_groups;
}

TEST(Resources, EachLimitBoundsTheResidentGroups) {
  EXPECT_EQ(resident(90, 32, 16, 0), 32);
  EXPECT_EQ(resident(90, 256, 32, 0), 8);
  EXPECT_EQ(resident(86, 256, 32, 0), 6);
  EXPECT_EQ(resident(90, 256, 33, 0), 6);
  EXPECT_EQ(resident(90, 32, 200, 0), 8);  // Ten would fit, but for the four partitions.
  EXPECT_EQ(resident(90, 128, 32, 113 << 10), 2);
  EXPECT_EQ(resident(90, 128, 32, (113 << 10) + 1), 1);
  EXPECT_EQ(resident(55, 128, 32, 0), std::nullopt);
}

constexpr std::string_view report = R"(
ptxas info    : (C7510) Potential Performance Loss: instructions are serialized
ptxas info    : Function properties for big_helper
    8 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
ptxas info    : Compiling entry function 'big' for 'sm_90'
ptxas info    : Function properties for big
    96 bytes stack frame, 72 bytes spill stores, 88 bytes spill loads
ptxas info    : Used 128 registers, used 1 barriers, 96 bytes cumulative stack size, 512 bytes smem
)";

TEST(Resources, AReportIsReadAndSurvivesARecord) {
  abi::LaunchPlan plan;
  plan.entry = "big";
  plan.real_group_threads = 256;
  plan.shared_bytes = 65536;
  plan.shared_is_dynamic = true;
  events::Bench bench;
  bench.resources = {read_report(report, plan, 90)};
  const auto read = events::parse_line(events::to_line(bench));
  EXPECT_EQ(to_string(std::get<events::Bench>(read.value_or(events::Unknown())).resources.at(0)),
            "big on sm_90: 128 registers, spills of 72 B stored and 88 B loaded, 96 B of stack, "
            "66048 B shared, 25% occupancy (2 groups of 256 threads)\n"
            "Potential Performance Loss: instructions are serialized");
  EXPECT_TRUE(contains(to_string(read_report(report, plan, 55)), {"lacks the limits of sm_55"}));
  EXPECT_TRUE(fails(Error::Kind::system, [&] { read_report("", plan, 90); },
                    {"report on big does not give its registers"}));
}

// No value can be stored until all have been loaded.
IRON_KERNEL_T(hoard, (f32), Tensor<T> x, Scalar<u32> stride, Constant<u32> count) {
  std::vector<Value<T>> held;
  for (unsigned k = 0; k < count; ++k) held.push_back(load(x[(k * stride) + local_id<0>()]));
  barrier();
  for (unsigned k = 0; k < count; ++k) store(x[k + (local_id<0>() * stride)], held[k]);
}

TEST(Resources, TheAssemblerReportsSpills) {
  try {
    nvrtc_version();
  } catch (const Error& missing) {
    GTEST_SKIP() << missing.what();
  }
  const auto holding = [](unsigned count) {
    const device::Specialization specialization{{{"count", count}}, 1024};
    return resources_of(
        device::generate(hoard::kernel_ir_for(f32), device::Target::cuda, specialization).source,
        90, *device::open_code_store());
  };
  EXPECT_EQ(holding(4).spill_store_bytes, 0);
  EXPECT_EQ(holding(4).occupancy, 1);
  EXPECT_GE(holding(100).spill_store_bytes, 4 * (100 - 64));
}

}  // namespace
}  // namespace iron::testing
