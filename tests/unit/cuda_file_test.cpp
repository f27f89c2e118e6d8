// Hand-written CUDA, as far as it goes without a GPU.
#include "runtime/cuda/cuda_file.h"

#include <gtest/gtest.h>

#include "runtime/cuda/nvrtc.h"
#include "support/text.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

using device::cuda::FileKernel;

class CudaFile : public ::testing::Test {
 protected:
  void SetUp() override {
    try {
      device::cuda::nvrtc_version();
    } catch (const Error& missing) {
      GTEST_SKIP() << missing.what();
    }
  }

  Path path(const char* name) const { return folder_.path() / name; }

  FileKernel compile(const char* text, const char* function, const Constants& constants = {}) {
    write_file(path("k.cu"), text);
    return device::cuda::compile_file({path("k.cu"), function}, constants, 90,
                                      device::KernelCache(path("cache")));
  }

 private:
  TemporaryDirectory folder_;
};

std::string inputs_of(const FileKernel& kernel) {
  std::vector<std::string> parts;
  for (const device::cuda::Input& input : kernel.inputs) {
    parts.push_back(formatted("{}{}{} {}@{}", input.is_const ? "const " : "",
                              input.dtype ? to_string(*input.dtype) : "other",
                              input.is_pointer ? "*" : "", input.name, input.offset));
  }
  return join(parts);
}

TEST_F(CudaFile, ParametersHaveTheirNamesAndTypes) {
  const char* text = R"(
#include <stdint.h>
// __global__ void k(int commented, int out) {}
namespace n {
template <class T, int N> __global__ void k(const T* __restrict__, int16_t, double, void*, uint64_t, bool);
template <class T, int N>
__global__ void __launch_bounds__(64) k(const T* __restrict__ x /* a, b */, int16_t count, double by,
                                        void* raw, unsigned long, bool flag) {}
})";
  EXPECT_EQ(inputs_of(compile(text, "n::k<float, 4>")),
            "const f32* x@0, i16 count@0, other by@0, other* raw@0, u64 4@0, boolean flag@0");
}

TEST_F(CudaFile, AKernelFromAMacroHasOnlyIndices) {
  EXPECT_EQ(
      inputs_of(compile("#define K(name) __global__ void name(int* p, char c) {}\nK(k)", "k")),
      "i32* 0@0, i8 1@0");
}

TEST_F(CudaFile, AStructIsSetFieldByField) {
  const char* text = "struct A { char c; float by; long n[2]; }; __global__ void k(A args) {}";
  EXPECT_EQ(inputs_of(compile(text, "k", {{"args.by", 1}, {"args.n[1]", 2}, {"other.x", 3}})),
            "f32 args.by@4, i64 args.n[1]@16");
  EXPECT_TRUE(is_refused([&] { compile(text, "k"); }, {"'args' is a struct"}));
  EXPECT_TRUE(is_refused([&] { compile(text, "k", {{"args.n", 1}}); }, {"is not a number"}));
  EXPECT_TRUE(fails(Error::Kind::compile, [&] { compile(text, "k", {{"args.m", 1}}); }, {"\"m\""}));
}

TEST_F(CudaFile, TheCacheFollowsIncludes) {
  const auto with = [&](const char* inner) {
    write_file(path("outer.h"), "#include \"inner.h\"\n");
    write_file(path("inner.h"), inner);
    return compile("#include \"outer.h\"\n__global__ void k(int* p) { *p = N; }", "k").cubin;
  };
  const std::string first = with("#define N 1\n");
  EXPECT_NE(with("#define N 2\n"), first);
  EXPECT_EQ(with("#define N 1\n"), first);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path("cache")), {}), 2);
}

TEST_F(CudaFile, TheCacheFollowsAHeaderThatIsOnlyAskedAbout) {
  const char* text = R"(
#if __has_include("option.h")
__global__ void k(int* p) {}
#else
__global__ void k(float* p) {}
#endif)";
  EXPECT_EQ(inputs_of(compile(text, "k")), "f32* p@0");
  write_file(path("option.h"), "");
  EXPECT_EQ(inputs_of(compile(text, "k")), "i32* p@0");
}

TEST_F(CudaFile, ErrorsNameTheFileAndLine) {
  EXPECT_TRUE(fails(Error::Kind::compile, [&] { compile("\n__global__ void k() { y; }", "k"); },
                    {"k.cu(2)", "\"y\""}));
  EXPECT_TRUE(fails(Error::Kind::compile, [&] { compile("__global__ void k() {}", "other"); },
                    {"\"other\""}));
}

}  // namespace
}  // namespace iron::testing
