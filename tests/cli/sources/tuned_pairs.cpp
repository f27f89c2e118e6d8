// Tunings of setups with two launches. The environment shapes them, for one build to serve all.
#include <iron/iron.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

using namespace iron;

static bool is(const std::string& mode) {
  const char* given = std::getenv("MODE");
  return given != nullptr && std::string(given).find(mode) != std::string::npos;
}

// These two must agree on a layout. Only one that is not flipped by 77 costs busy work.
IRON_KERNEL_T(pack, (f32, f16), Tensor<T> x, Tensor<f32> packed, Constant<u32> flip) {
  const auto i = program_id<0>();
  Value<f32> value = cast<f32>(load(x[i]));
  for (const auto round : range(0, flip.value_or(0) == 77 ? 0 : 200))
    value = max(value, value - abs(value) - cast<f32>(round));
  store(packed[i ^ flip.value_or(0)], value);
}

IRON_KERNEL_T(unpack, (f32), Tensor<T> packed, Tensor<T> out, Constant<u32> unflip,
              Constant<f32> scale) {
  const auto i = program_id<0>();
  store(out[i], load(packed[i ^ unflip.value_or(0)]) * scale.value_or(1));
}

template <class Setup>
static Setup pair(Setup setup, DType dt, std::size_t n) {
  if (is("exits before")) std::exit(1);
  std::vector<ConstValue> flips{dt == f32 ? 3 : 5, 77};
  if (is("one flip")) flips.pop_back();
  const Choice choice = Tuning(pack::kernel_ir_for(dt), {n}).vary("flip", flips).choose();
  if (is("exits after")) std::exit(1);
  return setup.constants(choice.constants())
      .grid_1d(n, 32)
      .then(unpack::kernel_ir_for(f32))
      .constants({{"unflip", choice["flip"]}, {"scale", 1}})
      .grid_1d(n, choice["flip"] == 77 ? 128 : 64);
}

static BenchSetup pair_bench(DType dt) {
  constexpr std::size_t n = 8192;
  return pair(BenchSetup(pack::kernel_ir_for(dt))
                  .buffer(BenchBuffer::random("x", n, dt))
                  .buffer(BenchBuffer::zeros("packed", n, f32))
                  .buffer(BenchBuffer::zeros("out", n, f32).output()),
              dt, n);
}

IRON_BENCH("pair", f32, f16) { return pair_bench(is("two dtypes") ? dt : f32); }

IRON_BENCH("a rival", f32) {
  if (is("rival aborts")) std::abort();
  if (is("rival exits")) std::exit(1);
  while (is("rival hangs")) pause();
  return pair_bench(dt);
}

// Only a test asks for this tuning.
IRON_KERNEL_T(multiply, (f32), Tensor<T> x, Tensor<T> out, Constant<u32> factor,
              Constant<u32> offset) {
  const auto i = program_id<0>();
  store(out[i], (load(x[i]) * factor.value_or(555)) + offset.value_or(555));
}

IRON_TEST("multiply", f32) {
  const Kernel kernel = multiply::kernel_ir_for(dt);
  const Choice choice = Tuning(kernel, {256}).vary("factor", {2}).vary_group({64, 128}).choose();
  const auto x = TestBuffer::random("x", 256, dt);
  return TestSetup(kernel)
      .input(x)
      .expected(x.map_f32([](float value) { return (2 * value) + 3; }).rename("out"))
      .constants(choice.constants())
      .constant("offset", choice["factor"] + 1)
      .grid_1d(256, choice["group"]);
}

// A tuning that only fits this kernel to each problem. Its own default takes any.
IRON_KERNEL_T(clear, (f32), Tensor<T> out, Scalar<u32> n, Constant<u32> rounds) {
  for (const auto i : range(local_id<0>(), n, group_size<0>())) store(out[i], 1);
  if (rounds.value_or(0) > 0) require(n <= group_size<0>() * rounds, "n is small enough");
}

IRON_BENCH("clear", f32) {
  const std::size_t n = axis("n", {1024, 4096});
  const Kernel kernel = clear::kernel_ir_for(dt);
  const std::size_t group = Tuning(kernel, {n}).vary_group({64, 128}).choose()["group"];
  return BenchSetup(kernel)
      .buffer(BenchBuffer::zeros("out", n, dt).output())
      .constants({{"n", n}, {"rounds", n / group}})
      .grid_1d(group, group);
}

// The second of these goes wrong in every way unless all of the first has run.
IRON_KERNEL_T(number, (u32), Tensor<T> places) {
  store(places[program_id<0>()], program_id<0>() + 1);
}

IRON_KERNEL_T(scatter, (f32), Tensor<u32> places, Tensor<T> x, Tensor<T> out, Scalar<u32> n,
              Constant<u32> fault) {
  const auto i = program_id<0>();
  const auto place = load(places[(i + (n / 2)) % n]) - 1;
  IRON_ASSERT(place < n, "it was numbered");
  auto first = shared<T>(1);
  Value<T> value = load(x[place]);
  IRON_IF(local_id<0>() == 0) {
    store(first[0], value);
  }
  if (fault == 0) {
    barrier();
    for (const auto round : range(0, 20)) value = max(value, value - abs(value) - cast<T>(round));
  } else if (fault == 2) {
    IRON_IF(group_id<0>() + 1 < group_count<0>()) {
      barrier();
    }
  }
  store(out[place], value + load(first[0]));
}

IRON_BENCH("scatter", f32) {
  constexpr std::size_t n = 1 << 17;
  const Kernel kernel = scatter::kernel_ir_for(dt);
  return BenchSetup(number::kernel_ir_for(u32))
      .buffer(BenchBuffer::zeros("places", n, u32))
      .buffer(BenchBuffer::random("x", n, dt))
      .buffer(BenchBuffer::zeros("out", n, dt).output())
      .grid_1d(n, 64)
      .then(kernel)
      .constants(Tuning(kernel, {n}).vary("fault", {0, 1, 2}).choose().constants())
      .constant("n", n)
      .grid_1d(n, 64);
}

// This can have too much shared memory for Metal, or take `sim` too long.
IRON_KERNEL_T(demanding, (f32), Tensor<T> x, Tensor<T> out) {
  auto room = shared<T>(is("too wide") ? 12000 : 32);
  store(room[local_id<0>()], 0);
  for (const auto round : range(0, is("too slow") ? 4'000'000 : 1)) {
    store(room[local_id<0>()], load(room[local_id<0>()]) + cast<T>(round % 2));
    barrier();
  }
  store(View(out, 32, 32)(0, 0), load(View(x, 32, 32)(0, 0), {32, 32}) + load(room[0]));
}

IRON_BENCH("demanding", f32) {
  const Kernel kernel = demanding::kernel_ir_for(dt);
  return BenchSetup(kernel)
      .buffer(BenchBuffer::random("x", 1 << 19, dt))
      .buffer(BenchBuffer::zeros("out", 1024, dt).output())
      .grid_1d(32, Tuning(kernel).vary_group({32}).choose()["group"]);
}
