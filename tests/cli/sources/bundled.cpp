// A project in which each kind of setup needs kernels that no other does.
#include <iron/iron.h>

#include <fstream>

using namespace iron;

IRON_KERNEL_T(add, (u32, i32), Tensor<T> x, Constant<u32> amount) {
  const auto i = program_id<0>();
  store(x[i], load(x[i]) + static_cast<unsigned>(amount));
}

IRON_KERNEL_T(faulty, (u32), Tensor<T> x) { store(x[load(x[0]) + (1U << 30)], 1); }

IRON_KERNEL_T(racing, (u32), Tensor<T> x) {
  store(x[0], program_id<0>());  // iron: allow data-race
  barrier();
  IRON_IF(program_id<0>() == 0) {
    store(x[0], 0);
  }
}

static TestSetup adding(const Kernel& kernel, double amount, DType dt) {
  return TestSetup(kernel)
      .input(TestBuffer::zeros("x", 4, dt))
      .expected(TestBuffer::from_values("x", std::vector(4, amount), dt))
      .grid_1d(4, 4);
}

static TestSetup dsl_adding(std::size_t amount, DType dt) {
  return adding(add::kernel_ir_for(dt), static_cast<double>(amount), dt).constant("amount", amount);
}

IRON_TEST("allowed", u32) { return adding(racing::kernel_ir_for(dt), 0, dt); }
IRON_TEST("drawn", u32) { return dsl_adding(draw_size("amount", 100, 10000), dt).cases(3); }
IRON_TEST("faults", u32) {
  return adding(faulty::kernel_ir_for(dt), 0, dt).skip_on("cpu").skip_on("sim");
}
IRON_TEST("idle", u32, i32) { return dsl_adding(0, dt); }
IRON_TEST("mixed", u32, i32) { return dsl_adding(0, dt).constant("amount", dt == i32 ? 1 : 0); }
IRON_TEST("per processor", u32) { return dsl_adding(20000 + current_device().processors, dt); }

IRON_TEST("read from a file", u32) {
  std::size_t amount = 0;
  if (!(std::ifstream("data/amount.txt") >> amount)) throw std::runtime_error("no data");
  return dsl_adding(amount, dt);
}

IRON_TEST("tuned", u32) {
  const Choice choice = Tuning(add::kernel_ir_for(dt), {4}).vary("amount", {0, 7}).choose();
  return dsl_adding(choice["amount"], dt);
}

IRON_TEST("twice in Metal", u32) {
  const Kernel kernel = metal_kernel("metal/add.metal", "add");
  return adding(kernel, 5, dt)
      .constant("amount", 2)
      .then(kernel)
      .constant("amount", 3)
      .grid_1d(4, 4);
}

IRON_BENCH("sweep", u32) {
  return BenchSetup(add::kernel_ir_for(dt))
      .buffer(BenchBuffer::zeros("x", 64, dt).output())
      .constant("amount", axis("amount", {11, 12}))
      .grid_1d(64, 64)
      .allow_weak_check()  // The mock driver runs no kernel.
      .reference(MetalRef("metal/add.metal", "add"))
      .versus("by hand", cuda_kernel("cuda/add.cu", "add"));
}
