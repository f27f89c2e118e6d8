// What the IR has for Triton kernels and the DSL does not offer: f64, more atomics, the approximate
// ops, contraction and inline PTX.
#include <cmath>

#include "compiler/ir/text/parse.h"
#include "compiler/scalar/inline_ptx.h"
#include "runtime/backend.h"
#include "support/numbers.h"
#include "support/text.h"
#include "tests/support/expect.h"
#include "tests/support/nvrtc.h"
#include "tests/support/on_device.h"

namespace iron::testing {
namespace {

class IrOnDevice : public OnDevice {
 protected:
  static device::Generated generate_from(const ir::Function& function) {
    return backend()->generate(
        {.group = {128}, .traced = std::make_shared<const ir::Function>(function)});
  }

  static std::string ptx_of(const emit::Source& source) {
    return device::cuda::compile(source.text(),
                                 {90, device::cuda::Output::ptx, false, source.contracts},
                                 device::KernelCache::standard());
  }

  static void run_ir(const ir::Function& function, std::initializer_list<Argument> arguments) {
    const device::Generated generated = generate_from(function);
    if (is_on("sm_90") && why_no_nvrtc().empty()) ptx_of(generated.source);
    backend()->load(generated)->submit(Grid::groups(1, 128), arguments, {});
    device().synchronize();
    for (const Finding& finding : device().take_findings()) ADD_FAILURE() << to_string(finding);
  }

  static void run_text(const std::string& text, std::initializer_list<Argument> arguments) {
    run_ir(ir::parse(text, "test.ir").function, arguments);
  }
};

class IrNumerics : public IrOnDevice {};
INSTANTIATE_TEST_SUITE_P(On, IrNumerics, ::testing::Values("cpu", "neon", "sm_80", "sm_90", "cuda"),
                         [](const auto& device) { return std::string(device.param); });

class IrInMetal : public IrOnDevice {};
INSTANTIATE_TEST_SUITE_P(On, IrInMetal, ::testing::Values("sim"),
                         [](const auto& device) { return std::string(device.param); });

TEST_P(IrNumerics, F64KeepsItsDigitsInEachOp) {
  using Reference = double (*)(double, double);
#define OF_A(name)                                             \
  {                                                            \
    #name " %a", [](double a, double) { return std::name(a); } \
  }
#define OF_BOTH(op, value)                                 \
  {                                                        \
    op, [](double a, double b) -> double { return value; } \
  }
  const std::vector<std::pair<std::string, Reference>> ops{
      OF_A(abs),
      OF_A(sqrt),
      OF_A(floor),
      OF_A(ceil),
      OF_A(trunc),
      OF_A(rint),
      OF_A(round),
      OF_A(exp),
      OF_A(exp2),
      OF_A(expm1),
      OF_A(log),
      OF_A(log2),
      OF_A(log10),
      OF_A(log1p),
      OF_A(sin),
      OF_A(cos),
      OF_A(tan),
      OF_A(asin),
      OF_A(acos),
      OF_A(atan),
      OF_A(sinh),
      OF_A(cosh),
      OF_A(tanh),
      OF_A(erf),
      {"rsqrt %a", [](double a, double) { return 1 / std::sqrt(a); }},
      OF_BOTH("add %a, %b", a + b),
      OF_BOTH("div %a, %b", a / b),
      OF_BOTH("fast_div %a, %b", a / b),
      OF_BOTH("fma %a, %b, 0.1", std::fma(a, b, 0.1)),
      OF_BOTH("pow %a, %b", std::pow(a, b)),
      OF_BOTH("atan2 %a, %b", std::atan2(a, b)),
      OF_BOTH("fmod %b, %a", std::fmod(b, a)),
      OF_BOTH("copysign %a, %b", std::copysign(a, b)),
      OF_BOTH("min %a, %b", std::min(a, b)),
      OF_BOTH("max %a, %b", std::max(a, b)),
      OF_BOTH("select %less, %b, %a", a < b ? b : a),
      {"max %a, nan", [](double a, double) { return a; }},
      {"mul %a, %s", [](double a, double) { return a * (1.0 / 3); }}};
#undef OF_A
#undef OF_BOTH
  std::string text = R"(kernel k(%x: tensor<f64>, %out: tensor<f64>, %s: f64) {
    %a: tile<f64, 1x64> = tile_load view(%x[0], 2, 64, 64, 1)(0, 0), 0
    %b: tile<f64, 1x64> = tile_load view(%x[0], 2, 64, 64, 1)(1, 0), 0
    %less: tile<boolean, 1x64> = lt %a, %b
  )";
  for (std::size_t k = 0; k < ops.size(); ++k) {
    text += formatted(
        "%r{0}: tile<f64, 1x64> = {1}\n"
        "tile_store view(%out[0], 99, 64, 64, 1)({0}, 0), %r{0}, true\n",
        k, ops[k].first);
  }
  const Numbers x = tabulate(128, [](std::size_t i) {
    return i < 64 ? (static_cast<double>(i) + 1) / 67 : (static_cast<double>(i) - 90.3) / 7;
  });
  const Buffer out = zeros(std::size_t{99} * 64, f64);
  run_text(text + "}", {filled(x, f64), out, 1.0 / 3});
  const Numbers found = out.values();
  for (std::size_t i = 0; i < ops.size() * 64; ++i) {
    const double expected = ops[i / 64].second(x[i % 64], x[64 + (i % 64)]);
    ASSERT_NEAR(found[i], expected, std::abs(expected) * 1e-15) << ops[i / 64].first;
  }
}

TEST_P(IrNumerics, F64IsRoundedOnceAndSaturates) {
  Numbers x{1e300, -1e300, NAN, 3e9, -3e9, 0x1p63, 65519.999999999, 1e-320, -0.0, -7.9};
  for (const int digits : {3, 4, 8, 11, 24}) {  // Either side of a tie, by less than f32 can tell.
    for (const double nudge : {-1e-12, 0.0, 1e-12})
      x.insert(x.end(), {1 + std::ldexp(1, -digits) + nudge, -1 - std::ldexp(3, -digits) + nudge});
  }
  x.resize(128);
  const std::vector<DType> dtypes{f32, f16, bf16, f8e4m3, f8e5m2, i8,
                                  u16, i32, u32,  i64,    u64,    boolean};
  std::string text = R"(kernel k(%x: tensor<f64>, %out: tensor<f64>) {
    %a: tile<f64, 1x128> = tile_load view(%x[0], 1, 128, 128, 1)(0, 0), 0
  )";
  for (std::size_t k = 0; k < dtypes.size(); ++k) {
    text += formatted(
        "%n{0}: tile<{1}, 1x128> = cast %a\n%w{0}: tile<f64, 1x128> = cast %n{0}\n"
        "tile_store view(%out[0], 16, 128, 128, 1)({0}, 0), %w{0}, true\n",
        k, to_string(dtypes[k]));
  }
  const Buffer out = zeros(std::size_t{16} * 128, f64);
  run_text(text + "}", {filled(x, f64), out});
  const Numbers found = out.values();
  for (std::size_t i = 0; i < dtypes.size() * 128; ++i) {
    const DType dtype = dtypes[i / 128];
    const double expected = to_double(dtype, from_double(dtype, x[i % 128]));
    EXPECT_TRUE(found[i] == expected || (std::isnan(found[i]) && std::isnan(expected)))
        << formatted("{} as {} is {}, not {}", x[i % 128], to_string(dtype), found[i], expected);
  }
}

TEST_P(IrNumerics, F64IsMultipliedReducedScannedAndAdded) {
  constexpr std::size_t side = 32;
  // Sums of these need over 24 bits and under 53, so each order gives the same.
  const Numbers x = tabulate(2 * side * side, [](std::size_t i) { return (i * 7919) % 100003; });
  const Buffer out = filled(Numbers(5 * side * side, 1), f64);
  run_text(R"(kernel k(%x: tensor<f64>, %out: tensor<f64>, %n: u32) {
    %zero: tile<f64, 32x32> = broadcast 0
    %c: tile<f64, 32x32> = for %k: u32 in range(0, %n, 16) carrying (%sum: tile<f64, 32x32> = %zero) {
      %left: tile<f64, 32x16> = tile_load view(%x[0], 32, 32, 32, 1)(0, %k), 0
      %right: tile<f64, 16x32> = tile_load view(%x[1024], 32, 32, 32, 1)(%k, 0), 0
      %next: tile<f64, 32x32> = dot %left, %right, %sum
      yield %next
    }
    tile_atomic_add view(%out[0], 32, 32, 32, 1)(0, 0), %c, true
    %turned: tile<f64, 32x32> = transpose %c
    %a: tile<f64, 32x32> = tile_load view(%x[0], 32, 32, 32, 1)(0, 0), 0
    %at: tile<f64, 32x32> = transpose %a
    %gram: tile<f64, 32x32> = dot %at, %at, %turned
    tile_store view(%out[1024], 32, 32, 32, 1)(0, 0), %gram, true
    %p: f64 = combiner_input
    %q: f64 = combiner_input [input = 1]
    %both: f64 = add %p, %q
    %running: tile<f64, 32x32> = tile_scan %c, %both [axis = 1]
    tile_store view(%out[2048], 32, 32, 32, 1)(0, 0), %running, true
    %totals: tile<f64, 1x32> = tile_sum %c
    tile_store view(%out[3072], 1, 32, 32, 1)(0, 0), %totals, true
    %most: tile<f64, 32x1> = tile_max %c
    tile_store view(%out[4096], 32, 1, 1, 1)(0, 0), %most, true
  })",
           {filled(x, f64), out, 32});
  const auto product = [&](std::size_t right, std::size_t row, std::size_t column) {
    double sum = 0;
    for (std::size_t k = 0; k < side; ++k)
      sum += x[(row * side) + k] * x[right + (k * side) + column];
    return sum;
  };
  Numbers expected(5 * side * side, 1);
  std::fill_n(expected.begin() + 3072, side, 0);
  for (std::size_t i = 0; i < side * side; ++i) {
    const double c = product(1024, i / side, i % side);
    expected[i] += c;
    expected[1024 + i] = product(0, i % side, i / side) + product(1024, i % side, i / side);
    expected[2048 + i] = c + (i % side == 0 ? 0 : expected[2047 + i]);
    expected[3072 + (i % side)] += c;
    expected[4096 + (i / side)] = std::max(expected[4096 + (i / side)], c);
  }
  EXPECT_EQ(out.values(), expected);
}

TEST_P(IrNumerics, ThreadsCombineAndPrintF64) {
  const Numbers x = tabulate(256, [](std::size_t i) { return 0x1p40 + static_cast<double>(i); });
  const Buffer out = zeros(4, f64);
  ::testing::internal::CaptureStdout();
  run_text(R"(kernel k(%x: tensor<f64>, %out: tensor<f64>) {
    %t: u32 = local_id.x
    %i: u32 = mul %t, 2
    %a: f64, %b: f64 = load %x[%i]
    %total: f64 = group_sum %b
    %before: f64 = simd_prefix_exclusive_sum %a
    %0: f64 = atomic_max %out[0], %before
    %1: f64 = atomic_add %out[1], %a
    %first: boolean = eq %t, 0
    if %first {
      store %out[2], %total, %b
      print "{}", %b
    }
  })",
           {filled(x, f64), out});
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "1099511627777\n");
  EXPECT_EQ(out.values(),
            (Numbers{31 * (0x1p40 + 222), 128 * (0x1p40 + 127), 128 * (0x1p40 + 128), x[1]}));
}

TEST_P(IrNumerics, AtomicsOnTilesTake16And64Bits) {
  const std::vector<std::string> kinds{
      "exchange", "compare_exchange", "add", "min", "max", "and", "or", "xor"};
  std::string text = R"(kernel k(%wide: tensor<i64>, %narrow: tensor<i16>, %old: tensor<i16>) {
    %i: tile<u32, 1x32> = tile_index
    %n: tile<i64, 1x32> = cast %i
    %v: tile<i64, 1x32> = mul %n, -4294967296
    %h: tile<i16, 1x32> = cast %i
  )";
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    text += formatted(
        "%at{0}: tile<u32, 1x32> = add %i, {0}\n"
        "%w{0}: tile<i64, 1x32> = scatter_atomic \"atomic_{1}\", %wide, %at{0}, %v, i64(-21474836480), true\n",
        32 * k, kinds[k]);
    if (k >= 2) continue;
    text += formatted(
        "%h{0}: tile<i16, 1x32> = scatter_atomic \"atomic_{1}\", %narrow, %at{0}, %h, i16(-3), true\n"
        "scatter %old, %at{0}, %h{0}, true\n",
        32 * k, kinds[k]);
  }
  constexpr std::int64_t start = -5LL * (1LL << 32);
  const Buffer wide = filled(Numbers(256, start), i64);
  const Numbers halves = tabulate(64, [](std::size_t i) { return i % 2 == 0 ? -3 : 77; });
  const Buffer narrow = filled(halves, i16);
  const Buffer old = zeros(64, i16);
  run_text(text + "}", {wide, narrow, old});
  EXPECT_EQ(wide.values(), tabulate(256, [&](std::size_t i) {
              const std::int64_t v = -static_cast<std::int64_t>(i % 32) * (1LL << 32);
              return std::array{
                  v,         v,         start + v, std::min(start, v), std::max(start, v),
                  start & v, start | v, start ^ v}[i / 32];
            }));
  EXPECT_EQ(narrow.values(),
            tabulate(64, [](std::size_t i) { return i < 32 || i % 2 == 0 ? i % 32 : 77; }));
  EXPECT_EQ(old.values(), halves);
}

std::string approximations(std::string_view settings) {
  return formatted(R"(kernel k(%x: tensor<f32>, %out: tensor<f32>) {} {{
    %i: u32 = local_id.x
    %a: f32 = load %x[%i]
    %root: f32 = fast_sqrt %a
    %inverse: f32 = fast_rsqrt %a
    %power: f32 = fast_exp2 %root
    %ratio: f32 = fast_div %power, %a
    %product: f32 = mul %ratio, %inverse
    %sum: f32 = add %product, %a
    store %out[%i], %sum
  }})",
                   settings);
}

void expect_approximations(const Numbers& x, const Numbers& found) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double expected = (std::exp2(std::sqrt(x[i])) / x[i] / std::sqrt(x[i])) + x[i];
    EXPECT_NEAR(found[i], expected, expected * 2e-6);
  }
}

TEST_P(IrNumerics, ApproximateOpsAreCloseAndOnlyContractionFuses) {
  const Numbers x = tabulate(128, [](std::size_t i) { return i + 1; });
  const Buffer out = zeros(128, f32);
  run_text(approximations("contracts"), {filled(x, f32), out});
  expect_approximations(x, out.values());
  if (!is_on("sm_90") || !why_no_nvrtc().empty()) return;
  for (const bool contracts : {false, true}) {
    const std::string ptx = ptx_of(
        generate_from(ir::parse(approximations(contracts ? "contracts" : ""), "test.ir").function)
            .source);
    EXPECT_TRUE(
        contains(ptx, {"div.full.f32", "\tsqrt.approx.ftz", "rsqrt.approx.ftz", "ex2.approx.ftz"}));
    EXPECT_EQ(occurrences(ptx, "fma.rn.f32") > 0, contracts);
  }
}

TEST_P(IrInMetal, HasApproximateOpsAndRefusesF64) {
  const Numbers x = tabulate(128, [](std::size_t i) { return i + 1; });
  const Buffer out = zeros(128, f32);
  run_text(approximations("contracts"), {filled(x, f32), out});
  expect_approximations(x, out.values());
  EXPECT_TRUE(is_refused(
      [&] {
        run_text("kernel k(%x: tensor<f32>) {\n%a: f32 = load %x[0]\n%b: f64 = cast %a\n}", {out});
      },
      {"test.ir:3: ", "Metal has no 64-bit floats"}));
}

// Each byte of `x` goes to `low` plus one, and to `wide` as a float if it is over 9.
ir::Function kernel_with_ptx(const passes::InlinePtx& ptx) {
  using ir::Opcode;
  const ir::Shape shape{2, 512};
  ir::Builder builder({.name = "k",
                       .line = {"k.py", 1},
                       .parameters = {{"x", u8}, {"low", u8}, {"wide", f32}},
                       .schedule = {}},
                      {{u8, ir::Space::device}, {u8, ir::Space::device}, {f32, ir::Space::device}});
  builder.set_line({"k.py", 7});
  const ir::ValueId yes = builder.constant(boolean, 1);
  const ir::ValueId rows =
      builder.apply(Opcode::mul, builder.make_tile(Opcode::tile_index, {}, u32, {2, 1}), 512);
  const ir::ValueId places =
      builder.apply(Opcode::add, {rows, builder.make_tile(Opcode::tile_index, {}, u32, {1, 512})});
  const ir::ValueId x =
      builder.make_tile(Opcode::gather, {0, places, yes, builder.constant(u8, 0)}, u8, shape);
  const ir::ValueId limit = passes::add_inline_ptx(
      builder, {"mov.u32 $0, %tid.x; @$1 mov.u32 ${0}, 9;", "=r,b", 1, false}, {yes}, {u8}, {})[0];
  const ir::Values made = passes::add_inline_ptx(builder, ptx, {x, limit}, {u8, f32}, shape);
  builder.effect(Opcode::scatter, {1, places, made[0], yes});
  builder.effect(Opcode::scatter, {2, places, made[1], yes});
  return builder.finish();
}

TEST_P(IrNumerics, InlinePtxRunsOnlyOnCuda) {
  const ir::Function function = kernel_with_ptx({R"({ .reg .b32 t, limit; .reg .pred over;
    and.b32 limit, $4, 255;
    and.b32 t, $3, 255; setp.gt.u32 over, t, limit; cvt.rn.f32.u32 $1, t; selp.f32 $1, $1, 0.0, over;
    bfe.u32 t, $3, 8, 8; setp.gt.u32 over, t, limit; cvt.rn.f32.u32 $2, t; selp.f32 $2, $2, 0.0, over;
    add.u32 $0, $3, 0x0101; })",
                                                 "=r,=&f,=&f,r,r", 2});
  const Numbers x = tabulate(1024, [](std::size_t i) { return i % 251; });
  const Buffer low = zeros(1024, u8);
  const Buffer wide = zeros(1024, f32);
  const auto launch = [&] { run_ir(function, {filled(x, u8), low, wide}); };
  if (is_on("sm_90") && why_no_nvrtc().empty()) {
    EXPECT_TRUE(device::cuda::compile(generate_from(function).source.text(), {},
                                      device::KernelCache::standard())
                    .starts_with("\177ELF"));
  }
  if (!is_on("cuda")) {
    EXPECT_TRUE(is_refused(launch, {"k.py:7: ", "inline assembly", "only on the device cuda"}));
    return;
  }
  launch();
  EXPECT_EQ(low.values(), tabulate(1024, [&](std::size_t i) { return x[i] + 1; }));
  EXPECT_EQ(wide.values(), tabulate(1024, [&](std::size_t i) { return x[i] > 9 ? x[i] : 0; }));
}

TEST(InlinePtx, RefusesWhatDoesNotSuitItsOperands) {
  const std::initializer_list<std::pair<passes::InlinePtx, std::string_view>> cases{
      {{"", "=r,=f,r"}, "needs 2 outputs and then 2 inputs"},
      {{"", "=r,r,=f,r"}, "needs 2 outputs and then 2 inputs"},
      {{"", "=r,=f,r,z"}, "the constraint 'z'"},
      {{"", "=r,=h,r,r"}, "$1 holds 1 element of f32, which do not fit in '=h'"},
      {{"", "=r,=f,r,r", 0}, "a pack of 1 to 256"},
      {{"mov.b32 $0, $4;", "=r,=f,r,r"}, "names $4, and has 4 registers"}};
  for (const auto& one : cases) {
    EXPECT_TRUE(is_refused(
        [&] {
          device::generate(
              passes::Target::cuda,
              {.group = {128},
               .traced = std::make_shared<const ir::Function>(kernel_with_ptx(one.first))});
        },
        {"k.py:7: ", one.second}));
  }
}

}  // namespace
}  // namespace iron::testing
