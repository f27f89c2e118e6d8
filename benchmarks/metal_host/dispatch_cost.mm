// The host's time for a dispatch whose kernel does next to nothing. Exits 1 if it is over its
// bound.
#import <Metal/Metal.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

namespace {

constexpr double most_microseconds = 50;
constexpr int dispatches = 1000;
constexpr std::size_t rounds = 15;

struct Work {
  const char* name;
  int per_command_buffer;
  NSUInteger groups;
};

double microseconds_for(const Work& work, id<MTLCommandQueue> queue,
                        id<MTLComputePipelineState> pipeline) {
  id<MTLBuffer> out = [queue.device newBufferWithLength:work.groups * sizeof(int) options:0];
  const int step = 1;
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; done < dispatches; done += work.per_command_buffer) {
    @autoreleasepool {
      id<MTLCommandBuffer> commands = [queue commandBuffer];
      id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
      for (int i = 0; i < work.per_command_buffer; ++i) {
        [encoder setComputePipelineState:pipeline];
        [encoder setBuffer:out offset:0 atIndex:0];
        [encoder setBytes:&step length:sizeof step atIndex:1];
        [encoder dispatchThreadgroups:MTLSizeMake(work.groups, 1, 1)
                threadsPerThreadgroup:MTLSizeMake(1, 1, 1)];
      }
      [encoder endEncoding];
      [commands commit];
      [commands waitUntilCompleted];
    }
  }
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  if (static_cast<const int*>(out.contents)[work.groups - 1] != dispatches) std::abort();
  return time.count() / dispatches;
}

}  // namespace

int main() {
  id<MTLDevice> device = MTLCreateSystemDefaultDevice();
  NSString* source =
      @"kernel void add(device int* x, constant int& step, uint i [[thread_position_in_grid]]) { x[i] += step; }";
  id<MTLFunction> function = [[device newLibraryWithSource:source options:nil
                                                     error:nil] newFunctionWithName:@"add"];
  id<MTLComputePipelineState> pipeline = [device newComputePipelineStateWithFunction:function
                                                                               error:nil];
  id<MTLCommandQueue> queue = [device newCommandQueue];

  std::printf("| On %s | A dispatch | Bound |\n|---|---|---|\n", device.name.UTF8String);
  bool is_within = true;
  for (const Work& work :
       {Work{"100 in a command buffer, of one group", 100, 1},
        Work{"Each committed and waited for", 1, 1}, Work{"The same, of 64 groups", 1, 64}}) {
    std::vector<double> times(rounds);
    std::ranges::generate(times, [&] { return microseconds_for(work, queue, pipeline); });
    std::ranges::sort(times);
    std::printf("| %s | %.1f µs | %g µs |\n", work.name, times[rounds / 2], most_microseconds);
    is_within = is_within && times[rounds / 2] <= most_microseconds;
  }
  return is_within ? 0 : 1;
}
