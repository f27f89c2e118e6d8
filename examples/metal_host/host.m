// A Mac's program, which forgets that the dispatches of a concurrent encoder may overlap.
#import <Metal/Metal.h>

int main(void) {
  id<MTLDevice> device = MTLCreateSystemDefaultDevice();
  id<MTLLibrary> library = [device newDefaultLibrary];
  id<MTLBuffer> numbers = [device newBufferWithLength:64 * sizeof(float) options:0];
  numbers.label = @"numbers";

  id<MTLCommandBuffer> commands = [[device newCommandQueue] commandBuffer];
  id<MTLComputeCommandEncoder> encoder =
      [commands computeCommandEncoderWithDispatchType:MTLDispatchTypeConcurrent];
  [encoder setBuffer:numbers offset:0 atIndex:0];
  for (NSString* name in @[ @"count", @"square" ]) {
    id<MTLFunction> function = [library newFunctionWithName:name];
    [encoder setComputePipelineState:[device newComputePipelineStateWithFunction:function
                                                                           error:nil]];
    [encoder dispatchThreads:MTLSizeMake(64, 1, 1) threadsPerThreadgroup:MTLSizeMake(32, 1, 1)];
#ifdef FIXED
    [encoder memoryBarrierWithScope:MTLBarrierScopeBuffers];
#endif
  }
  [encoder endEncoding];
  [commands commit];
  [commands waitUntilCompleted];
  printf("%g\n", ((const float*)numbers.contents)[7]);
}
