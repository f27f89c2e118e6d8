// Correct uses of each part of the API.
#import "host.h"

static void buffers(void) {
  id<MTLBuffer> hidden = buffer(MTLResourceStorageModePrivate);
  CHECK(hidden.contents == NULL && hidden.storageMode == MTLStorageModePrivate);
  vm_address_t pages = 0;
  CHECK(vm_allocate(mach_task_self(), &pages, vm_page_size, VM_FLAGS_ANYWHERE) == KERN_SUCCESS);
  int* own = (int*)pages;  // NOLINT(performance-no-int-to-ptr)
  dispatch_semaphore_t freed = dispatch_semaphore_create(0);
  @autoreleasepool {
    id<MTLBuffer> out = [device newBufferWithBytesNoCopy:own
                                                  length:vm_page_size
                                                 options:0
                                             deallocator:^(void* start, NSUInteger length) {
                                               CHECK(start == own && length == vm_page_size);
                                               dispatch_semaphore_signal(freed);
                                             }];
    id<MTLCommandBuffer> commands =
        encode([queue commandBuffer], ^(id<MTLComputeCommandEncoder> encoder) {
          fill(encoder, hidden, 5);
        });
    id<MTLBlitCommandEncoder> blit = [commands blitCommandEncoder];
    [blit fillBuffer:out range:NSMakeRange(0, 8) value:1];
    [blit copyFromBuffer:hidden sourceOffset:4 toBuffer:out destinationOffset:8 size:8];
    [blit endEncoding];
    finish(commands);
    CHECK(commands.status == MTLCommandBufferStatusCompleted && commands.error == nil);
    CHECK(commands.GPUEndTime > commands.GPUStartTime);
  }
  dispatch_semaphore_wait(freed, DISPATCH_TIME_FOREVER);
  CHECK(own[1] == 0x01010101 && own[2] == 6 && own[3] == 7 && own[4] == 0);
}

static void heaps(void) {
  MTLHeapDescriptor* descriptor = [MTLHeapDescriptor new];
  descriptor.size = 2UL * bytes;
  descriptor.storageMode = MTLStorageModeShared;
  id<MTLHeap> heap = [device newHeapWithDescriptor:descriptor];
  id<MTLBuffer> first = [heap newBufferWithLength:bytes options:0];
  id<MTLBuffer> second = [heap newBufferWithLength:bytes options:0];
  CHECK([heap newBufferWithLength:1 options:0] == nil && second.heap == heap);
  CHECK(first.hazardTrackingMode == MTLHazardTrackingModeUntracked);
  first = nil;
  CHECK(heap.usedSize == bytes && [heap newBufferWithLength:1 options:0] != nil);

  descriptor.type = MTLHeapTypePlacement;
  heap = [device newHeapWithDescriptor:descriptor];
  id<MTLBuffer> whole = [heap newBufferWithLength:2UL * bytes options:0 offset:0];
  id<MTLBuffer> half = [heap newBufferWithLength:bytes options:0 offset:bytes];
  run(^(id<MTLComputeCommandEncoder> encoder) {
    fill(encoder, half, 9);
  });
  CHECK(ints(whole)[count + 1] == 10);
}

static void textures(void) {
  const uint8_t blue_green_red[2][3][4] = {{{0, 0, 1}, {0, 0, 2}, {0, 0, 3}},
                                           {{0, 0, 4}, {0, 0, 5}, {0, 0, 6}}};
  id<MTLTexture> in = [device
      newTextureWithDescriptor:picture(MTLPixelFormatBGRA8Unorm, 3, 2, MTLTextureUsageShaderRead)];
  [in replaceRegion:MTLRegionMake2D(0, 0, 3, 2)
        mipmapLevel:0
          withBytes:blue_green_red
        bytesPerRow:12];
  id<MTLBuffer> rows = buffer(0);
  id<MTLTexture> out = [rows
      newTextureWithDescriptor:picture(MTLPixelFormatR8Unorm, 3, 2, MTLTextureUsageShaderWrite)
                        offset:16
                   bytesPerRow:32];
  shift(in, out, 3);
  CHECK(ints(rows)[4] == 0x010302 && ints(rows)[12] == 0x040605);

  MTLTextureDescriptor* managed = picture(MTLPixelFormatR8Unorm, 3, 2, 0);
  managed.storageMode = MTLStorageModeManaged;
  id<MTLTexture> copy = [device newTextureWithDescriptor:managed];
  id<MTLCommandBuffer> commands = [queue commandBuffer];
  id<MTLBlitCommandEncoder> blit = [commands blitCommandEncoder];
  [blit copyFromTexture:out toTexture:copy];
  [blit synchronizeTexture:copy slice:0 level:0];
  [blit endEncoding];
  finish(commands);
  uint8_t corner[2][2];
  [copy getBytes:corner bytesPerRow:2 fromRegion:MTLRegionMake2D(1, 0, 2, 2) mipmapLevel:0];
  CHECK(memcmp(corner, "\3\1\6\4", 4) == 0);
}

static void libraries(void) {
  NSError* error = nil;
  CHECK([device newLibraryWithSource:@"kernel void k() { oops; }" options:nil error:&error] == nil);
  CHECK([error.domain isEqual:MTLLibraryErrorDomain] &&
        error.code == MTLLibraryErrorCompileFailure);
  CHECK([error.localizedDescription
      hasPrefix:@"program_source:1:19: error: use of undeclared identifier 'oops'"]);
  CHECK([device newLibraryWithURL:[NSURL fileURLWithPath:@"absent"] error:&error] == nil);
  CHECK(error.code == MTLLibraryErrorFileNotFound);
  CHECK([library newFunctionWithName:@"absent"] == nil &&
        [library.functionNames containsObject:@"fill"]);

  CHECK([NSString stringWithCString:"// ©" encoding:NSASCIIStringEncoding] != nil);

  NSData* saved = [NSData dataWithContentsOfFile:[NSBundle.mainBundle pathForResource:@"default"
                                                                               ofType:@"metallib"]];
  CHECK([device newLibraryWithData:dispatch_data_create(saved.bytes, saved.length, nil,
                                                        DISPATCH_DATA_DESTRUCTOR_DEFAULT)
                             error:&error] != nil);
  CHECK([device newLibraryWithData:dispatch_data_create(saved.bytes, saved.length - 1, nil,
                                                        DISPATCH_DATA_DESTRUCTOR_DEFAULT)
                             error:&error] == nil);
  CHECK([error.localizedDescription containsString:@"damaged"]);

  MTLCompileOptions* options = [MTLCompileOptions new];
  options.preprocessorMacros = @{@"BASE" : @1000, @"NAME" : @"k"};
  options.languageVersion = MTLLanguageVersion3_1;
  options.fastMathEnabled = NO;
  dispatch_semaphore_t done = dispatch_semaphore_create(0);
  [device
      newLibraryWithSource:
          @"kernel void NAME(device int* out) { *out = BASE + __METAL_VERSION__ + __METAL_FAST_MATH__; }"
                   options:[options copy]
         completionHandler:^(id<MTLLibrary> made, NSError* failure) {
           library = failure == nil ? made : nil;
           dispatch_semaphore_signal(done);
         }];
  dispatch_semaphore_wait(done, DISPATCH_TIME_FOREVER);
  id<MTLBuffer> out = buffer(0);
  run(^(id<MTLComputeCommandEncoder> encoder) {
    [encoder setComputePipelineState:pipeline(@"k")];
    [encoder setBuffer:out offset:0 atIndex:0];
    dispatch(encoder, 1);
  });
  CHECK(*ints(out) == 1310);

  __block int built = 0;
  id<MTLFunction> function = [library newFunctionWithName:@"k"];
  [device
      newComputePipelineStateWithFunction:function
                        completionHandler:^(id<MTLComputePipelineState> state, NSError* failure) {
                          built += state != nil && failure == nil;
                          dispatch_semaphore_signal(done);
                        }];
  dispatch_semaphore_wait(done, DISPATCH_TIME_FOREVER);
  [device newComputePipelineStateWithFunction:function
                                      options:MTLPipelineOptionBindingInfo
                            completionHandler:^(id<MTLComputePipelineState> state,
                                                MTLComputePipelineReflection* reflection,
                                                NSError* failure) {
                              built +=
                                  state != nil && reflection.bindings.count == 1 && failure == nil;
                              dispatch_semaphore_signal(done);
                            }];
  dispatch_semaphore_wait(done, DISPATCH_TIME_FOREVER);
  CHECK(built == 2);
  CHECK([device supportsFeatureSet:MTLFeatureSet_macOS_GPUFamily2_v1]);
  CHECK(![device supportsFamily:MTLGPUFamilyMetal4]);
}

static void constants(void) {
  NSError* error = nil;
  CHECK([device newComputePipelineStateWithFunction:[library newFunctionWithName:@"special"]
                                              error:&error] == nil);
  CHECK([error.localizedDescription containsString:@"needs a value"]);
  MTLFunctionConstantValues* values = [MTLFunctionConstantValues new];
  const int slope = -3;
  const float scales[] = {0.5f, 16};
  [values setConstantValue:&slope type:MTLDataTypeShort atIndex:3];
  CHECK([library newFunctionWithName:@"special" constantValues:values error:&error] == nil);
  CHECK([error.localizedDescription containsString:@"'slope' (3) is i32, and its value is i16"]);
  [values setConstantValue:&slope type:MTLDataTypeInt atIndex:3];
  [values setConstantValue:scales type:MTLDataTypeFloat2 withName:@"scales"];

  MTLComputePipelineDescriptor* descriptor = [MTLComputePipelineDescriptor new];
  descriptor.computeFunction = [library newFunctionWithName:@"special"
                                             constantValues:values
                                                      error:&error];
  descriptor.maxTotalThreadsPerThreadgroup = count;
  CHECK(descriptor.computeFunction.functionConstantsDictionary[@"scales"].type ==
        MTLDataTypeFloat2);
  MTLComputePipelineReflection* reflection = nil;
  id<MTLComputePipelineState> state =
      [device newComputePipelineStateWithDescriptor:descriptor
                                            options:MTLPipelineOptionBindingInfo
                                         reflection:&reflection
                                              error:&error];
  CHECK(state.maxTotalThreadsPerThreadgroup == count && state.threadExecutionWidth == 32);
  CHECK(error == nil && [reflection.bindings[0].name isEqual:@"out"]);

  const MTLDispatchThreadgroupsIndirectArguments groups = {{3, 1, 1}};
  id<MTLBuffer> out = buffer(0);
  run(^(id<MTLComputeCommandEncoder> encoder) {
    [encoder setComputePipelineState:state];
    [encoder setBuffer:out offset:0 atIndex:0];
    [encoder setBufferOffset:4 atIndex:0];
    [encoder dispatchThreadgroupsWithIndirectBuffer:[device newBufferWithBytes:&groups
                                                                        length:sizeof groups
                                                                       options:0]
                               indirectBufferOffset:0
                              threadsPerThreadgroup:MTLSizeMake(2, 1, 1)];
  });
  CHECK(ints(out)[1] == 8 && ints(out)[6] == -7 && ints(out)[7] == 0);
}

static void order(void) {
  id<MTLBuffer> first = buffer(0);
  id<MTLBuffer> second = buffer(0);
  id<MTLSharedEvent> event = [device newSharedEvent];
  id<MTLCommandBuffer> earlier = [queue commandBuffer];
  [earlier enqueue];
  id<MTLCommandBuffer> later =
      encode([queue commandBuffer], ^(id<MTLComputeCommandEncoder> encoder) {
        twice(encoder, second, first);
      });
  [later encodeSignalEvent:event value:2];
  NSMutableArray* calls = [NSMutableArray array];
  [earlier addScheduledHandler:^(id<MTLCommandBuffer> own) {
    [calls addObject:@"scheduled"];
  }];
  for (id<MTLCommandBuffer> commands in @[ earlier, later ]) {
    commands.label = commands == later ? @"later" : @"earlier";
    [commands addCompletedHandler:^(id<MTLCommandBuffer> own) {
      [calls addObject:own.label];
    }];
  }
  [later commit];
  [earlier encodeWaitForEvent:event value:1];
  [encode(earlier, ^(id<MTLComputeCommandEncoder> encoder) {
    fill(encoder, first, 1);
  }) commit];
  CHECK(![event waitUntilSignaledValue:2 timeoutMS:1] && ints(first)[0] == 0);

  dispatch_semaphore_t told = dispatch_semaphore_create(0);
  [event notifyListener:[MTLSharedEventListener new]
                atValue:2
                  block:^(id<MTLSharedEvent> own, uint64_t value) {
                    CHECK(own.signaledValue == value && ints(second)[2] == 6);
                    dispatch_semaphore_signal(told);
                  }];
  event.signaledValue = 1;
  dispatch_semaphore_wait(told, DISPATCH_TIME_FOREVER);
  [later waitUntilCompleted];
  CHECK([[calls componentsJoinedByString:@" "] isEqual:@"scheduled earlier later"]);
}

// The host may use the rest of a page that the GPU is using, and may read what that only reads.
static void sharing(void) {
  id<MTLBuffer> in = buffer(0);
  id<MTLBuffer> ring = [device newBufferWithLength:2UL * bytes options:0];
  ints(in)[3] = 4;
  id<MTLCommandBuffer> commands =
      encode([queue commandBuffer], ^(id<MTLComputeCommandEncoder> encoder) {
        twice(encoder, ring, in);
      });
  [commands commit];
  for (int i = 0; i < count; ++i) ints(ring)[count + i] = ints(in)[i];
  while (commands.status != MTLCommandBufferStatusCompleted) usleep(100);
  CHECK(ints(ring)[3] == 8 && ints(ring)[count + 3] == 4);
}

static void threads(void) {
  dispatch_apply(8, dispatch_get_global_queue(QOS_CLASS_USER_INITIATED, 0), ^(size_t number) {
    id<MTLBuffer> out = buffer(0);
    for (int round = 0; round < 20; ++round) {
      run(^(id<MTLComputeCommandEncoder> encoder) {
        fill(encoder, out, (int)number + round);
      });
      CHECK(ints(out)[1] == (int)number + round + 1);
    }
  });
}

int main(int argc, char** argv) {
  const char* chosen = argv[argc - 1];
  open_device();  // Outside any pool, as many hosts do.
  @autoreleasepool {
    CASE("buffers") buffers();
    CASE("heaps") heaps();
    CASE("textures") textures();
    CASE("libraries") libraries();
    CASE("constants") constants();
    CASE("order") order();
    CASE("sharing") sharing();
    CASE("threads") threads();
  }
  puts(device.name.UTF8String);
}
