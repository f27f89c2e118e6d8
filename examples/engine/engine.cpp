// An engine lends Iron its own device memory and stream, and captures the launch in a CUDA graph.
#include <cuda_runtime_api.h>
#include <iron/iron.h>

#include <iostream>
#include <stdexcept>
#include <vector>

using namespace iron;

IRON_KERNEL(add_bias, Tensor<T> data, Scalar<T> bias, Scalar<u32> n) {
  const auto i = program_id<0>();
  IRON_IF(i < n) {
    store(data[i], load(data[i]) + bias);
  }
}

static void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

int main() try {
  constexpr std::size_t n = 100'003;
  std::vector<float> host(n);
  void* memory = nullptr;
  cudaStream_t stream = nullptr;
  check(cudaMalloc(&memory, n * sizeof(float)));
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMemsetAsync(memory, 0, n * sizeof(float), stream));

  // Compiling allocates and may take a while, so it comes before the capture.
  const Device device = Device::open("cuda");
  const Grid grid = Grid::linear(n, 256);
  const CompiledKernel kernel = device.compile(add_bias::kernel_ir_for(f32), grid);

  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  kernel.launch(grid, {BufferView(memory, n, f32), 0.5f, n}, Stream(stream));
  check(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiate(&replay, graph, 0));
  for (int step = 0; step < 10; ++step) check(cudaGraphLaunch(replay, stream));
  check(cudaMemcpyAsync(host.data(), memory, n * sizeof(float), cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  std::cout << "after 10 replays: " << host.front() << " to " << host.back() << '\n';

  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
  check(cudaFree(memory));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
