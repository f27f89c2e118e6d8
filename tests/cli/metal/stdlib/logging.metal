#include <metal_logging>
#include <metal_stdlib>
using namespace metal;

constant os_log custom("iron", "test");

kernel void report(device const int* value) {
  os_log_default.log("got %d %u %.2f %v2hlf", value[0], 7u, 0.5h, float2(1, 2));
  custom.log_info("wide %ld", long(value[0]) << 32);
  assert(value[0] < 0);
}
