// Each case has a fault, unless the second argument is "fixed".
#import "host.h"

@protocol Renders
- (id)newRenderPipelineStateWithDescriptor:(id)descriptor error:(NSError**)error;
@end

static BOOL fixed;

static void in_kernels(const char* chosen) {
  id<MTLBuffer> data = buffer(0);
  CASE("race") for (int round = 0; round < 3; ++round) {
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    commands.label = @"frame";
    finish(encode(commands, ^(id<MTLComputeCommandEncoder> encoder) {
      [encoder pushDebugGroup:@"flip"];
      [encoder setComputePipelineState:pipeline(@"reverse")];
      [encoder setBuffer:data offset:0 atIndex:0];
      [encoder setBytes:&fixed length:1 atIndex:1];
      [encoder setThreadgroupMemoryLength:bytes atIndex:0];
      dispatch(encoder, count);  // CALLER
      [encoder popDebugGroup];
    }));
  }
  CASE("texel") {
    shift([device newTextureWithDescriptor:picture(MTLPixelFormatBGRA8Unorm, 3, 2, 0)],
          [device newTextureWithDescriptor:picture(MTLPixelFormatR16Float, 3, 2, 0)],
          fixed ? 3 : 4);
  }
  CASE("assertion") {
    ints(data)[0] = !fixed;
    id<MTLCommandBuffer> commands =
        encode([queue commandBuffer], ^(id<MTLComputeCommandEncoder> encoder) {
          [encoder setComputePipelineState:pipeline(@"asserts")];
          [encoder setBuffer:data offset:0 atIndex:0];
          dispatch(encoder, 1);
        });
    finish(commands);
    CHECK((commands.error == nil) == fixed);
  }
  CASE("constant")
  run(^(id<MTLComputeCommandEncoder> encoder) {
    const float scales[] = {2, 3};
    MTLFunctionConstantValues* values = [MTLFunctionConstantValues new];
    [values setConstantValue:scales type:MTLDataTypeFloat2 atIndex:7];
    if (fixed) [values setConstantValue:ints(data) type:MTLDataTypeInt atIndex:3];
    id<MTLFunction> function = [library newFunctionWithName:@"special"
                                             constantValues:values
                                                      error:nil];
    [encoder setComputePipelineState:[device newComputePipelineStateWithFunction:function
                                                                           error:nil]];
    [encoder setBuffer:data offset:0 atIndex:0];
    dispatch(encoder, count);
  });
  CASE("constant") CHECK(ints(data)[5] == 6);
  CASE("private")
  run(^(id<MTLComputeCommandEncoder> encoder) {
    id<MTLBuffer> hidden = buffer(MTLResourceStorageModePrivate);
    if (fixed) fill(encoder, hidden, 0);
    twice(encoder, data, hidden);
  });
  CASE("private-blit") {
    id<MTLBuffer> hidden = buffer(MTLResourceStorageModePrivate);
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    id<MTLBlitCommandEncoder> blit = [commands blitCommandEncoder];
    [blit fillBuffer:hidden range:NSMakeRange(0, fixed ? bytes : 16) value:0];
    [blit copyFromBuffer:hidden sourceOffset:0 toBuffer:data destinationOffset:0 size:bytes];
    [blit endEncoding];
    finish(commands);
  }
}

static void between_commands(const char* chosen) {
  id<MTLBuffer> middle =
      buffer(strstr(chosen, "untracked") ? MTLResourceHazardTrackingModeUntracked : 0);
  id<MTLBuffer> out = buffer(0);
  middle.label = @"middle";
  id<MTLCommandBuffer> commands = [queue commandBuffer];
  if (strstr(chosen, "concurrent")) {
    id<MTLComputeCommandEncoder> encoder =
        [commands computeCommandEncoderWithDispatchType:MTLDispatchTypeConcurrent];
    fill(encoder, middle, 0);
    const id<MTLResource> covered = fixed ? middle : out;
    CASE("concurrent-other")[encoder memoryBarrierWithResources:&covered count:1];
    CASE("concurrent")
    [encoder memoryBarrierWithScope:fixed ? MTLBarrierScopeBuffers : MTLBarrierScopeTextures];
    twice(encoder, out, middle);
    [encoder endEncoding];
  }
  if (strstr(chosen, "untracked")) {
    id<MTLFence> fence = [device newFence];
    encode(commands, ^(id<MTLComputeCommandEncoder> encoder) {
      fill(encoder, middle, 0);
      [encoder updateFence:fence];
    });
    CASE("untracked-buffers") {
      [commands commit];
      commands = [queue commandBuffer];
    }
    encode(commands, ^(id<MTLComputeCommandEncoder> encoder) {
      if (fixed) [encoder waitForFence:fence];
      twice(encoder, out, middle);
    });
  }
  CASE("queues") {
    id<MTLEvent> event = [device newEvent];
    id<MTLCommandBuffer> first =
        encode([[device newCommandQueue] commandBuffer], ^(id<MTLComputeCommandEncoder> encoder) {
          fill(encoder, middle, 0);
        });
    [first encodeSignalEvent:event value:1];
    [first commit];
    if (fixed) [commands encodeWaitForEvent:event value:1];
    encode(commands, ^(id<MTLComputeCommandEncoder> encoder) {
      twice(encoder, out, middle);
    });
  }
  finish(commands);
}

static void with_the_host(const char* chosen) {
  id<MTLBuffer> in = buffer(0);
  id<MTLBuffer> out = [device newBufferWithLength:2UL * bytes options:0];
  id<MTLCommandBuffer> commands = [queue commandBufferWithUnretainedReferences];
  @autoreleasepool {
    encode(commands, ^(id<MTLComputeCommandEncoder> encoder) {
      twice(encoder, out, in);
    });
  }
  dispatch_semaphore_t done = dispatch_semaphore_create(0);
  CASE("early-write")[commands addCompletedHandler:^(id<MTLCommandBuffer> own) {
    dispatch_semaphore_signal(done);
  }];
  CASE("freed-before") if (!fixed) in = nil;
  [commands commit];
  CASE("early-write") {
    if (fixed) dispatch_semaphore_wait(done, DISPATCH_TIME_FOREVER);
    ints(in)[5] = 1;  // WRITE
  }
  if (fixed) [commands waitUntilCompleted];
  CASE("early-read") {
    ints(out)[count] = 1;          // The GPU does not use this part of the page.
    printf("%d\n", ints(out)[2]);  // READ
  }
  CASE("freed") in = nil;
  [commands waitUntilCompleted];
}

static void with_stale_news(const char* chosen) {
  id<MTLBuffer> out = buffer(0);
  id<MTLSharedEvent> event = [device newSharedEvent];
  for (uint64_t frame = 1; frame <= 2; ++frame) {
    id<MTLCommandBuffer> commands =
        encode([queue commandBuffer], ^(id<MTLComputeCommandEncoder> encoder) {
          fill(encoder, out, 1);
        });
    [commands encodeSignalEvent:event value:frame];
    [commands commit];
    if (fixed) [event waitUntilSignaledValue:frame timeoutMS:1000];
    CASE("stale-value")[event waitUntilSignaledValue:1 timeoutMS:1000];
    CASE("stale-error") CHECK(commands.error == nil && commands.GPUEndTime >= 0);
    CHECK(ints(out)[0] == 1);
  }
}

static void in_argument_buffers(const char* chosen) {
  id<MTLBuffer> out =
      [device newBufferWithLength:fixed || strcmp(chosen, "use-overrun") != 0 ? 16 : 12 options:0];
  id<MTLTexture> table = [device newTextureWithDescriptor:picture(MTLPixelFormatR8Uint, 4, 1, 0)];
  id<MTLResidencySet> set = [device newResidencySetWithDescriptor:[MTLResidencySetDescriptor new]
                                                            error:nil];
  [queue addResidencySet:set];
  CASE("use-set")[set addAllocation:out];
  if (fixed) [set commit];
  run(^(id<MTLComputeCommandEncoder> encoder) {
    [encoder setComputePipelineState:pipeline(@"indirect")];
    [encoder setBuffer:arguments_for(out, table) offset:0 atIndex:0];
    [encoder useResource:table usage:MTLResourceUsageRead];
    CASE("use-missing") if (fixed)[encoder useResource:out usage:MTLResourceUsageWrite];
    CASE("use-read")[encoder useResource:out
                                   usage:fixed ? MTLResourceUsageWrite : MTLResourceUsageRead];
    CASE("use-overrun")[encoder useResource:out usage:MTLResourceUsageWrite];
    CASE("use-late") if (fixed)[encoder useResource:out usage:MTLResourceUsageWrite];
    dispatch(encoder, 4);
    CASE("use-late")[encoder useResource:out usage:MTLResourceUsageWrite];
  });
  CHECK(ints(out)[0] == 107 && ints(out)[2] == 109);
}

static void in_bindings(const char* chosen, id<MTLComputeCommandEncoder> encoder) {
  static const int many[1025] = {0};
  id<MTLBuffer> out = [device newBufferWithLength:2UL * bytes options:0];
  [encoder setComputePipelineState:pipeline(@"fill")];
  [encoder setBuffer:out offset:0 atIndex:0];
  if (fixed || strcmp(chosen, "bind-missing") != 0) [encoder setBytes:many length:4 atIndex:1];
  CASE("bind-short")[encoder setBytes:many length:fixed ? 4 : 2 atIndex:1];
  CASE("bind-long")[encoder setBytes:many length:fixed ? 4096 : 4100 atIndex:1];  // LONG
  CASE("bind-index")[encoder setBuffer:out offset:0 atIndex:fixed ? 30 : 31];
  CASE("bind-past")[encoder setBuffer:out offset:fixed ? 4 : 4096 atIndex:5];
  CASE("bind-offset") {
    [encoder setComputePipelineState:pipeline(@"wide")];
    [encoder setBufferOffset:fixed ? 16 : 4 atIndex:0];
  }
  const NSUInteger threads = !fixed && strcmp(chosen, "bind-group") == 0 ? 2048 : 8;
  [encoder dispatchThreads:MTLSizeMake(8, 1, 1) threadsPerThreadgroup:MTLSizeMake(threads, 1, 1)];
}

static void in_calls(const char* chosen) {
  id<MTLCommandBuffer> commands = [queue commandBuffer];
  id<MTLBlitCommandEncoder> blit = [commands blitCommandEncoder];
  CASE("call-range")[blit fillBuffer:buffer(0) range:NSMakeRange(fixed ? 0 : 4, bytes) value:0];
  CASE("call-nil")[blit waitForFence:fixed ? [device newFence] : nil];
  CASE("call-encoders") if (!fixed)[commands computeCommandEncoder];
  [blit endEncoding];
  finish(commands);
  CASE("call-commit") if (!fixed)[commands commit];
  CASE("call-usage") {
    id<MTLTexture> out =
        [device newTextureWithDescriptor:picture(MTLPixelFormatR32Float, 3, 2,
                                                 fixed ? MTLTextureUsageShaderWrite
                                                       : MTLTextureUsageShaderRead)];
    shift([device newTextureWithDescriptor:picture(MTLPixelFormatR32Float, 3, 2, 0)], out, 3);
  }
  CASE("call-missing")
  [(id<Renders>)device newRenderPipelineStateWithDescriptor:nil error:nil];
  CASE("call-mipmaps")
  [device newTextureWithDescriptor:[MTLTextureDescriptor
                                       texture2DDescriptorWithPixelFormat:MTLPixelFormatR8Unorm
                                                                    width:4
                                                                   height:4
                                                                mipmapped:YES]];
}

int main(int argc, char** argv) {
  const char* chosen = argv[1];
  fixed = argc > 2;
  @autoreleasepool {
    open_device();
    if (strstr(chosen, "early") || strstr(chosen, "freed")) with_the_host(chosen);
    if (strstr(chosen, "stale-")) with_stale_news(chosen);
    if (strstr(chosen, "use-")) in_argument_buffers(chosen);
    if (strstr(chosen, "bind-"))
      run(^(id<MTLComputeCommandEncoder> encoder) {
        in_bindings(chosen, encoder);
      });
    if (strstr(chosen, "call-")) in_calls(chosen);
    in_kernels(chosen);
    between_commands(chosen);
    CASE("crash") {
      [encode([queue commandBuffer], ^(id<MTLComputeCommandEncoder> encoder) {
        fill(encoder, buffer(0), 0);
      }) commit];
      *(volatile char*)"constant" = 0;
    }
  }
}
