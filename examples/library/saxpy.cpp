// Iron as a library: open a device, make buffers and launch a kernel.
#include <iron/iron.h>

#include <iostream>

using namespace iron;

IRON_KERNEL(saxpy, Scalar<T> a, Tensor<T> x, Tensor<T> y, Scalar<u32> n) {
  const auto i = program_id<0>();
  IRON_IF(i < n) {
    store(y[i], fma(a, load(x[i]), load(y[i])));
  }
}

int main() try {
  const Device device = Device::best();
  const Buffer x = device.buffer_from({1, 2, 3, 4, 5}, f32);
  const Buffer y = device.buffer_from({10, 20, 30, 40, 50}, f32);

  const Grid grid = Grid::linear(x.size(), 256);
  const CompiledKernel kernel = device.compile(saxpy::kernel_ir_for(f32), grid);
  kernel.launch(grid, {2.0f, x, y, x.size()});

  std::cout << device.info().name << ':';
  for (const double value : y.values()) std::cout << ' ' << value;
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
