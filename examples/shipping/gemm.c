// Plain C runs the standard library's GEMM, with only the CUDA driver.
// docs/guides/deploying.md builds it.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "matmul_tiles_bf16.h"

enum { m = 1000, n = 1104, k = 520 };

static uint16_t a[m * k], b[k * n], out[m * n];
static iron_error error = {"a call to the CUDA driver failed"};

static void check(int status) {
  if (status == 0) return;
  fprintf(stderr, "%s (%d)\n", error.message, status);
  exit(1);
}

static uint16_t to_bf16(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

// Small integers, whose sums are exact in any order.
static int element(int place) { return (int)((unsigned)place * 2654435761u >> 29) - 3; }

static iron_buffer on_gpu(const uint16_t* values, size_t length) {
  CUdeviceptr address;
  check(cuMemAlloc(&address, length * sizeof *values));
  check(cuMemcpyHtoD(address, values, length * sizeof *values));
  return iron_at_address(address, length);
}

int main(void) {
  CUdevice device;
  CUcontext context;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  for (int i = 0; i < m * k; ++i) a[i] = to_bf16((float)element(i));
  for (int i = 0; i < k * n; ++i) b[i] = to_bf16((float)element(-i));
  const iron_buffer result = on_gpu(out, m * n);

  // A group computes one tile, of the size that `iron tune` chose.
  const int height = matmul_tiles_bf16_constant_tile_height;
  const int width = matmul_tiles_bf16_constant_tile_width;
  const iron_grid grid = iron_groups((m + height - 1) / height, (n + width - 1) / width, 1);
  matmul_tiles_bf16_kernel gemm;
  check(matmul_tiles_bf16_load(&gemm, &error));
  check(matmul_tiles_bf16_launch(&gemm, grid, NULL, on_gpu(a, m * k), on_gpu(b, k * n), result, m,
                                 n, k, /* a's stride and step */ k, 0, /* b's */ n, 0, 0, 0,
                                 &error));
  check(matmul_tiles_bf16_wait(&gemm, NULL, &error));
  matmul_tiles_bf16_unload(&gemm);

  check(cuMemcpyDtoH(out, result.address, sizeof out));
  int wrong = 0;
  for (int i = 0; i < m * n; ++i) {
    int sum = 0;
    for (int j = 0; j < k; ++j) sum += element(i / n * k + j) * element(-(j * n + i % n));
    wrong += out[i] != to_bf16((float)sum);
  }
  printf("%dx%dx%d in tiles of %dx%d: %d wrong\n", m, n, k, height, width, wrong);
  return wrong != 0;
}
