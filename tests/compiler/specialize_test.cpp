// What the host assumes of a launch, and which code each launch then gets.
#include <gtest/gtest.h>
#include <iron/iron.h>

#include <numeric>
#include <random>

#include "compiler/ir/evaluate.h"
#include "runtime/compile.h"
#include "runtime/cuda/architecture.h"
#include "runtime/host/host_backend.h"
#include "support/numbers.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

using passes::Range;

// Ranges start near zero and near each end of the dtype, where ops wrap round.
Range random_range(DType dtype, std::mt19937_64& random) {
  const std::int64_t highest =
      dtype == u64 ? INT64_MAX : static_cast<std::int64_t>(highest_integer(dtype));
  const bool is_signed = is_signed_integer(dtype) || dtype == u64;
  const std::array<std::int64_t, 6> starts{
      0, 0, highest / 2, highest - 12, is_signed ? -6 : 3, is_signed ? -highest - 1 : 0};
  const auto low = starts.at(random() % starts.size()) + static_cast<std::int64_t>(random() % 8);
  return {low, low + static_cast<std::int64_t>(random() % 5)};
}

TEST(Specialize, AnOpsRangeHoldsEachOfItsValues) {
  using enum ir::Opcode;
  std::seed_seq seed{1};
  std::mt19937_64 random(seed);
  for (const DType dtype : std::initializer_list<DType>{u8, i8, u32, i32, u64, i64}) {
    for (const auto code : {add, sub, mul, div, rem, shl, shr, min, max, lt, le, eq, ne, bit_and}) {
      ir::Builder builder({}, {});
      const ir::ValueId result = builder.apply(
          code, {builder.apply(thread_index, {}, dtype), builder.apply(thread_index, {}, dtype)});
      const ir::Function function = builder.finish();
      const ir::Op& op = function.body.ops.back();
      const DType made = function.dtype(result);
      std::vector<Range> known(function.values.size());
      for (int round = 0; round < 300; ++round) {
        const Range a = known[op.operands[0]] = random_range(dtype, random);
        const Range b = known[op.operands[1]] = random_range(dtype, random);
        const Range range = passes::range_of(function, op, known, {});
        for (const std::int64_t x : {a.low, std::midpoint(a.low, a.high), a.high}) {
          for (const std::int64_t y : {b.low, std::midpoint(b.low, b.high), b.high}) {
            const ir::Bits bits = ir::evaluate(code, dtype, made,
                                               {static_cast<ir::Bits>(x) & all_ones(dtype),
                                                static_cast<ir::Bits>(y) & all_ones(dtype)})
                                      .value_or(0);
            const auto value =
                is_signed_integer(made) ? sign_extend(made, bits) : static_cast<std::int64_t>(bits);
            ASSERT_TRUE(range.low <= value && value <= range.high)
                << ir::info(code).name << " of " << x << " and " << y << " in " << to_string(dtype);
          }
        }
      }
    }
  }
}

IRON_KERNEL_T(small_product, (f16), Tensor<T> a, Tensor<T> b, Tensor<T> out, Scalar<u32> stride,
              Scalar<u32> other_stride) {
  const auto row = group_id<0>() * 64;
  Tile<f32> sum({64, 64});
  for (const auto i : range(0, 512, 64)) {
    sum += dot(load(View(a, 65536, 512, stride)(row, i), {64, 64}),
               load(View(b, 512, 64, other_stride)(i, 0), {64, 64}));
  }
  store(View(out, 65536, 64)(row, 0), cast<T>(sum));
}

// Its launches only note the code that they would run on Hopper.
class NotingHopper : public device::HostBackend {
 public:
  NotingHopper() : HostBackend({}) {}

  bool specializes() const override { return true; }

  device::Generated generate(device::Specialization specialization) const override {
    specialization.passes.gpu = device::cuda::architecture_named("sm_90");
    ++generated_count;
    return device::generate(device::Target::cuda, specialization);
  }
  std::shared_ptr<const device::Program> load(const device::Generated& generated) override {
    return std::make_shared<Noted>(generated, *this);
  }
  std::shared_ptr<const device::MetalProgram> load_metal(
      const iron::detail::MetalSource& /*source*/, const Constants& /*constants*/) override {
    return nullptr;
  }

  device::Generated launched;
  mutable unsigned generated_count = 0;

 private:
  class Noted : public device::DslProgram {
   public:
    Noted(const device::Generated& generated, NotingHopper& backend)
        : DslProgram(generated), generated_(generated), backend_(&backend) {}

   protected:
    void run(const Grid& /*grid*/, std::span<const Argument> /*arguments*/, void** /*values*/,
             Stream /*stream*/) const override {
      backend_->launched = generated_;
    }

   private:
    device::Generated generated_;
    NotingHopper* backend_;
  };
};

class Variants : public ::testing::Test {
 protected:
  const device::Generated& code_for(unsigned stride, unsigned other_stride,
                                    unsigned groups = 1024) {
    kernel_.launch(Grid::groups(groups, 128), {memory_, memory_, out_, stride, other_stride});
    return backend_->launched;
  }

  unsigned generated_count() const { return backend_->generated_count; }

 private:
  std::shared_ptr<NotingHopper> backend_ = std::make_shared<NotingHopper>();
  Buffer memory_ = device::handle_of(backend_).buffer(std::size_t{65536} * 528, f16);
  Buffer out_ = device::handle_of(backend_).buffer(std::size_t{65536} * 64, f16);
  CompiledKernel kernel_ = device::handle_of(backend_).compile(small_product::kernel_ir_for(f16),
                                                               Grid::groups(1024, 128));
};

TEST_F(Variants, OnlyANewKindOfLaunchCompiles) {
  const std::string aligned = code_for(512, 64).source.kernel;
  EXPECT_EQ(code_for(520, 128).source.kernel, aligned);
  EXPECT_EQ(generated_count(), 1U);
  EXPECT_EQ(occurrences(aligned, "async_copy"), 0U);

  const std::string skewed = code_for(514, 64).source.kernel;
  EXPECT_GT(occurrences(skewed, "async_copy"), 0U);
  EXPECT_EQ(code_for(518, 64).source.kernel, skewed);
  EXPECT_EQ(code_for(512, 64).source.kernel, aligned);
  EXPECT_EQ(generated_count(), 2U);
}

TEST_F(Variants, ManyKindsShareTheCodeThatAssumesNothing) {
  for (const unsigned stride : {512U, 513U, 514U, 516U}) {
    for (const unsigned other_stride : {64U, 65U, 66U, 68U}) code_for(stride, other_stride);
  }
  for (const unsigned stride : {512U, 513U}) code_for(stride, 64, 2);
  EXPECT_EQ(generated_count(), 17U);
  EXPECT_TRUE(code_for(513, 64, 2).assumptions.is_empty());
  EXPECT_FALSE(code_for(512, 64).assumptions.is_empty());
}

TEST_F(Variants, SmallGroupsShareAMultiprocessorOnlyIfThereAreMany) {
  EXPECT_GT(code_for(512, 64, 1024).lowered->required_schedule().resident, 1U);
  EXPECT_EQ(code_for(512, 64, 100).lowered->required_schedule().resident, 1U);
}

}  // namespace
}  // namespace iron::testing
