// Evaluates each ROW of the test's table.h, on three operands a thread.
#include <metal_stdlib>
using namespace metal;

kernel void evaluate(device const GIVEN* operands, device RETURNED* results,
                     uint i [[thread_position_in_grid]], uint threads [[threads_per_grid]]) {
  const GIVEN x = operands[3 * i], y = operands[3 * i + 1], z = operands[3 * i + 2];
  GIVEN out;
  int4 exponent;
  uint row = 0;
#define ROW(...) results[row++ * threads + i] = RETURNED((__VA_ARGS__));
#include "table.h"
}
