// What the hosts of these tests share. A case's name is the program's first argument.
#pragma once

#import <Metal/Metal.h>

#define CHECK(condition) \
  if (!(condition)) exit((fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition), 3))

#define CASE(name) if (strcmp(chosen, name) == 0)

enum { count = 64, bytes = count * sizeof(int) };

static id<MTLDevice> device;
static id<MTLCommandQueue> queue;
static id<MTLLibrary> library;

static inline void open_device(void) {
  device = MTLCreateSystemDefaultDevice();
  queue = [device newCommandQueue];
#ifdef LIBRARY
  library = [device newLibraryWithURL:[NSURL fileURLWithPath:LIBRARY] error:nil];
#else
  library = [device newDefaultLibrary];
#endif
  CHECK(library != nil);
}

static inline id<MTLComputePipelineState> pipeline(NSString* name) {
  return [device newComputePipelineStateWithFunction:[library newFunctionWithName:name] error:nil];
}

static inline id<MTLBuffer> buffer(MTLResourceOptions options) {
  return [device newBufferWithLength:bytes options:options];
}

static inline int* ints(id<MTLBuffer> buffer) { return (int*)buffer.contents; }

static inline void dispatch(id<MTLComputeCommandEncoder> encoder, NSUInteger threads) {
  const MTLSize group = MTLSizeMake(count, 1, 1);
  [encoder dispatchThreads:MTLSizeMake(threads, 1, 1) threadsPerThreadgroup:group];  // DISPATCH
}

static inline void fill(id<MTLComputeCommandEncoder> encoder, id<MTLBuffer> out, int value) {
  [encoder setComputePipelineState:pipeline(@"fill")];
  [encoder setBuffer:out offset:0 atIndex:0];
  [encoder setBytes:&value length:sizeof value atIndex:1];
  dispatch(encoder, count);
}

static inline void twice(id<MTLComputeCommandEncoder> encoder, id<MTLBuffer> out,
                         id<MTLBuffer> in) {
  const id<MTLBuffer> buffers[] = {out, in};
  const NSUInteger offsets[] = {0, 0};
  [encoder setComputePipelineState:pipeline(@"twice")];
  [encoder setBuffers:buffers offsets:offsets withRange:NSMakeRange(0, 2)];
  dispatch(encoder, count);
}

typedef void (^Encoding)(id<MTLComputeCommandEncoder> encoder);

static inline id<MTLCommandBuffer> encode(id<MTLCommandBuffer> commands, Encoding work) {
  id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
  work(encoder);
  [encoder endEncoding];
  return commands;
}

static inline void finish(id<MTLCommandBuffer> commands) {
  [commands commit];
  [commands waitUntilCompleted];
}

static inline void run(Encoding work) { finish(encode([queue commandBuffer], work)); }

static inline MTLTextureDescriptor* picture(MTLPixelFormat format, NSUInteger width,
                                            NSUInteger height, MTLTextureUsage usage) {
  MTLTextureDescriptor* descriptor = [MTLTextureDescriptor texture2DDescriptorWithPixelFormat:format
                                                                                        width:width
                                                                                       height:height
                                                                                    mipmapped:NO];
  descriptor.usage = usage;
  return descriptor;
}

static inline void shift(id<MTLTexture> in, id<MTLTexture> out, NSUInteger width) {
  MTLSamplerDescriptor* how = [MTLSamplerDescriptor new];
  how.sAddressMode = MTLSamplerAddressModeRepeat;
  run(^(id<MTLComputeCommandEncoder> encoder) {
    [encoder setComputePipelineState:pipeline(@"shift")];
    [encoder setTexture:in atIndex:0];
    [encoder setTexture:out atIndex:1];
    [encoder setSamplerState:[device newSamplerStateWithDescriptor:how] atIndex:0];
    [encoder dispatchThreads:MTLSizeMake(width, 2, 1)
        threadsPerThreadgroup:MTLSizeMake(width, 1, 1)];
  });
}

/// Return an argument buffer for the kernel `indirect`, which gives 107, 108, 109 and 110
static inline id<MTLBuffer> arguments_for(id<MTLBuffer> out, id<MTLTexture> table) {
  const uint8_t texels[] = {7, 8, 9, 10};
  [table replaceRegion:MTLRegionMake2D(0, 0, 4, 1) mipmapLevel:0 withBytes:texels bytesPerRow:4];
  id<MTLArgumentEncoder> encoder =
      [[library newFunctionWithName:@"indirect"] newArgumentEncoderWithBufferIndex:0];
  id<MTLBuffer> arguments = [device newBufferWithLength:encoder.encodedLength options:0];
  [encoder setArgumentBuffer:arguments offset:0];
  [encoder setBuffer:out offset:0 atIndex:0];
  [encoder setTexture:table atIndex:1];
  *(int*)[encoder constantDataAtIndex:5] = 100;
  return arguments;
}
