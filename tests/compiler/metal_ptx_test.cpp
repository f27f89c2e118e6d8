// What Metal kernels become in PTX. This needs no GPU.
#include <iron/iron.h>

#include "runtime/backend.h"
#include "runtime/cuda/metal/compile.h"
#include "runtime/store/open_store.h"
#include "support/process.h"
#include "support/text.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

// Lanes that may be at different steps look for the earliest.
constexpr std::string_view vote_for_a_turn = "redux.sync.min.u32";

class MetalPtx : public ::testing::Test {
 protected:
  void SetUp() override {
    const DeviceInfo sim = device::describe_device("sim");
    if (!sim.available) GTEST_SKIP() << sim.description;
  }

  // Tests run in the repository.
  static std::string ptx_of(const char* kernel, const Constants& constants = {},
                            const char* file = "tests/cli/metal/gpu.metal",
                            const std::vector<std::string>& defines = {}) {
    const std::string ptx =
        device::cuda::compile_for_gpu({.file = file, .function = kernel, .defines = defines},
                                      constants, 80, *device::open_code_store())
            .code;
    if (const Path assembler = find_program("ptxas"); !assembler.empty()) {
      const TemporaryDirectory folder;
      write_file(folder.path() / "kernel.ptx", ptx);
      const Completed done =
          run_process({.arguments = {assembler, "-arch=sm_80", "-o", folder.path() / "kernel.cubin",
                                     folder.path() / "kernel.ptx"},
                       .merge_stderr = true});
      EXPECT_TRUE(done.status.succeeded()) << done.output;
    }
    return ptx;
  }

  static std::string matmul2d(const std::string& scope, const std::string& given,
                              const std::string& result) {
    return ptx_of("product", {}, "tests/cli/metal/stdlib/tensors.metal",
                  {"SCOPE=" + scope, "IN=" + given, "OUT=" + result, "LEFT=0", "RIGHT=0"});
  }

  static int count(std::string_view ptx, std::string_view text) {
    int found = 0;
    for (std::size_t at = ptx.find(text); at != std::string_view::npos; at = ptx.find(text, at + 1))
      ++found;
    return found;
  }
};

TEST_F(MetalPtx, VectorsStayWideAndArraysStayInRegisters) {
  const std::string ptx = ptx_of("wide_copy");
  for (const auto& [access, expected] :
       {std::pair{"ld.global", 5}, {"st.global", 4}, {"ld.shared", 1}, {"st.shared", 1}}) {
    const std::string name = access;
    EXPECT_EQ(count(ptx, name), expected) << name;
    EXPECT_EQ(count(ptx, name + ".v4.b32") + count(ptx, name + ".v2.b64"), expected) << name;
  }
  EXPECT_EQ(count(ptx, ".local"), 0);
  EXPECT_EQ(count(ptx_of("greedy"), ".local"), 0);
}

TEST_F(MetalPtx, NothingIsReadFromConstantMemory) {
  EXPECT_EQ(count(ptx_of("tables", {{"step_size", 10}}), ".const"), 0);
  EXPECT_EQ(count(ptx_of("greedy"), "ld.global.nc"), 1);
}

TEST_F(MetalPtx, LanesVoteOnlyWhereTheyCanBeAtDifferentSteps) {
  EXPECT_EQ(count(ptx_of("sums_in_step"), vote_for_a_turn), 0);
  EXPECT_EQ(count(ptx_of("sums_apart"), vote_for_a_turn), 2);
}

TEST_F(MetalPtx, TensorCoresTakeWhatTheyHoldExactly) {
  const std::string halves = ptx_of("half_float_false");
  EXPECT_EQ(count(halves, "m16n8k16.row.col.f32.f16.f16.f32"), 4);
  EXPECT_EQ(count(halves, "m16n8k8.row.col.f32.f16.f16.f32"), 4);
  EXPECT_EQ(count(ptx_of("half_half_true"), "m16n8k8.row.col.f16.f16.f16.f16"), 12);
  EXPECT_EQ(count(ptx_of("bfloat_float_true"), ".f32.bf16.bf16.f32"), 8);
  EXPECT_EQ(count(ptx_of("widened_product"), "mma.sync"), 1);
  EXPECT_EQ(count(ptx_of("float_float_false"), "mma.sync"), 0);
  EXPECT_EQ(count(ptx_of("char_product"), "mma.sync"), 1);
  EXPECT_EQ(count(ptx_of("short_product"), "mma.sync"), 0);
}

TEST_F(MetalPtx, Matmul2dUsesTensorCores) {
  const std::string scope = "execution_simdgroups<4>";
  EXPECT_GT(count(matmul2d(scope, "half", "float"), ".f32.f16.f16.f32"), 0);
  EXPECT_GT(count(matmul2d(scope, "bfloat", "float"), ".f32.bf16.bf16.f32"), 0);
  EXPECT_GT(count(matmul2d(scope, "char", "int"), ".f32.f16.f16.f32"), 0);
  EXPECT_GT(count(matmul2d(scope, "uchar", "int"), ".f32.f16.f16.f32"), 0);
}

TEST_F(MetalPtx, ALargeMatmul2dOfOneThreadStaysALoop) {
  EXPECT_LT(count(matmul2d("execution_thread", "half", "half"), "\n"), 2000);
}

TEST_F(MetalPtx, ALongBlockIsCutForTheDriver) {
  std::string text = "kernel void k(device uint* x) { uint v = x[0];\n";
  for (int step = 0; step < 4200; ++step) text += formatted("v = v * (v + {}) ^ 5;\n", step);
  const TemporaryDirectory folder;
  const Path file = folder.path() / "long.metal";
  write_file(file, text + "x[0] = v; }");
  EXPECT_EQ(count(ptx_of("k", {}, file.c_str()), "%clock_hi"), 12);
}

TEST_F(MetalPtx, AGemmFillsEveryInstruction) {
  const std::string ptx = ptx_of("gemm_64", {}, "benchmarks/metal_on_cuda/metal/gemm.metal");
  EXPECT_EQ(count(ptx, "mma.sync"), 4 * 4 * 4 / 4);
  EXPECT_EQ(count(ptx, "ld.shared"), count(ptx, "ld.shared.b32"));
  EXPECT_EQ(count(ptx, ".local"), 0);
}

}  // namespace
}  // namespace iron::testing
