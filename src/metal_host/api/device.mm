// The one device, which answers as an Apple GPU of the ninth family would.
#include "metal_host/api/commands.h"
#include "metal_host/api/shaders.h"
#include "metal_host/core/session.h"

namespace {

MTLComputePipelineDescriptor* descriptor_of(id<MTLFunction> function) {
  MTLComputePipelineDescriptor* descriptor = [MTLComputePipelineDescriptor new];
  descriptor.computeFunction = function;
  return descriptor;
}

}  // namespace

@implementation MTLArchitecture

- (NSString*)name {
  return @"applegpu_g15g";
}
@end

@interface IronMTLDevice : NSObject <MTLDevice>
@end

@implementation IronMTLDevice

- (NSString*)name {
  return host::string_of("Iron " + host::Session::get().device);
}
- (MTLArchitecture*)architecture {
  return [MTLArchitecture new];
}
- (uint64_t)registryID {
  return 1;
}
- (MTLDeviceLocation)location {
  return MTLDeviceLocationBuiltIn;
}
- (BOOL)hasUnifiedMemory {
  return YES;
}
- (BOOL)isLowPower {
  return NO;
}
- (BOOL)isHeadless {
  return YES;
}
- (BOOL)isRemovable {
  return NO;
}
- (BOOL)supportsRaytracing {
  return NO;
}
- (BOOL)supportsFunctionPointers {
  return NO;
}
- (BOOL)supportsDynamicLibraries {
  return NO;
}
- (BOOL)supports32BitFloatFiltering {
  return YES;
}
- (MTLArgumentBuffersTier)argumentBuffersSupport {
  return MTLArgumentBuffersTier2;
}
- (MTLReadWriteTextureTier)readWriteTextureSupport {
  return MTLReadWriteTextureTier2;
}
- (MTLSize)maxThreadsPerThreadgroup {
  return {iron::max_group_size, iron::max_group_size, iron::max_group_size};
}
- (NSUInteger)maxThreadgroupMemoryLength {
  return iron::abi::max_threadgroup_bytes;
}
- (NSUInteger)maxBufferLength {
  return host::max_buffer_bytes();
}
- (NSUInteger)currentAllocatedSize {
  return host::allocated_bytes();
}
- (uint64_t)recommendedMaxWorkingSetSize {
  return host::max_buffer_bytes() / 2 * 3;
}

- (BOOL)supportsFamily:(MTLGPUFamily)family {
  const auto is_within = [&](MTLGPUFamily first, MTLGPUFamily last) {
    return family >= first && family <= last;
  };
  return static_cast<BOOL>(is_within(MTLGPUFamilyApple1, MTLGPUFamilyApple9) ||
                           is_within(MTLGPUFamilyMac1, MTLGPUFamilyMac2) ||
                           is_within(MTLGPUFamilyCommon1, MTLGPUFamilyCommon3) ||
                           family == MTLGPUFamilyMetal3);
}

- (BOOL)supportsFeatureSet:(MTLFeatureSet)features {
  return static_cast<BOOL>(features >= MTLFeatureSet_macOS_GPUFamily1_v1 &&
                           features <= MTLFeatureSet_macOS_GPUFamily2_v1);
}

- (id<MTLCommandQueue>)newCommandQueue {
  return [self newCommandQueueWithMaxCommandBufferCount:64];
}
- (id<MTLCommandQueue>)newCommandQueueWithMaxCommandBufferCount:(NSUInteger)count {
  return [[IronMTLCommandQueue alloc] initWithLimit:count];
}
- (id<MTLFence>)newFence {
  return [IronMTLFence new];
}
- (id<MTLEvent>)newEvent {
  return [IronMTLEvent new];
}
- (id<MTLSharedEvent>)newSharedEvent {
  return [IronMTLSharedEvent new];
}

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(MTLResourceOptions)options {
  return host::is_buffer_length(length)
             ? [[IronMTLBuffer alloc] initWithBytes:length options:options memory:nullptr]
             : nil;
}

- (bool)takesBytes:(const void*)bytes options:(MTLResourceOptions)options {
  return host::validate(bytes != nullptr, "a buffer is made from a null pointer") &&
         host::validate((options & MTLResourceStorageModeMask) != MTLResourceStorageModePrivate,
                        "a private buffer cannot be made from the host's bytes");
}

- (id<MTLBuffer>)newBufferWithBytes:(const void*)bytes
                             length:(NSUInteger)length
                            options:(MTLResourceOptions)options {
  id<MTLBuffer> buffer = [self takesBytes:bytes options:options]
                             ? [self newBufferWithLength:length options:options]
                             : nil;
  if (buffer != nil) std::memcpy(buffer.contents, bytes, length);
  return buffer;
}

- (id<MTLBuffer>)newBufferWithBytesNoCopy:(void*)bytes
                                   length:(NSUInteger)length
                                  options:(MTLResourceOptions)options
                              deallocator:(void (^)(void*, NSUInteger))deallocator {
  if (![self takesBytes:bytes options:options] || !host::is_buffer_length(length)) return nil;
  void (^const kept)(void*, NSUInteger) = [deallocator copy];
  const host::Memory memory(static_cast<std::byte*>(bytes), [kept, length](std::byte* start) {
    if (kept != nil) kept(start, length);
  });
  return [[IronMTLBuffer alloc] initWithBytes:length
                                      options:options
                                       memory:host::forgotten_when_freed(memory, length, true)];
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor {
  const std::optional<host::TextureLayout> layout = host::layout_of(descriptor);
  return layout
             ? [[IronMTLTexture alloc] initWithDescriptor:descriptor layout:*layout memory:nullptr]
             : nil;
}

- (NSUInteger)minimumLinearTextureAlignmentForPixelFormat:(MTLPixelFormat)format {
  return host::texture_row_alignment;
}
- (NSUInteger)minimumTextureBufferAlignmentForPixelFormat:(MTLPixelFormat)format {
  return host::texture_row_alignment;
}
- (id<MTLSamplerState>)newSamplerStateWithDescriptor:(MTLSamplerDescriptor*)descriptor {
  return [[IronMTLSamplerState alloc] initWithDescriptor:descriptor];
}

- (id<MTLHeap>)newHeapWithDescriptor:(MTLHeapDescriptor*)descriptor {
  return host::validate(descriptor.size > 0, "a heap cannot have a size of 0")
             ? [[IronMTLHeap alloc] initWithDescriptor:descriptor]
             : nil;
}

- (MTLSizeAndAlign)heapBufferSizeAndAlignWithLength:(NSUInteger)length
                                            options:(MTLResourceOptions)options {
  return {host::padded_for_heap(length), host::heap_alignment};
}

- (MTLSizeAndAlign)heapTextureSizeAndAlignWithDescriptor:(MTLTextureDescriptor*)descriptor {
  const std::optional<host::TextureLayout> layout = host::layout_of(descriptor);
  return [self heapBufferSizeAndAlignWithLength:layout ? layout->image_bytes() * layout->size.z : 0
                                        options:0];
}

- (id<MTLResidencySet>)newResidencySetWithDescriptor:(MTLResidencySetDescriptor*)descriptor
                                               error:(NSError**)error {
  if (error != nullptr) *error = nil;
  IronMTLResidencySet* set = [IronMTLResidencySet new];
  [set setLabel:descriptor.label];
  return set;
}

- (id<MTLArgumentEncoder>)newArgumentEncoderWithArguments:
    (NSArray<MTLArgumentDescriptor*>*)arguments {
  return [[IronMTLArgumentEncoder alloc] initWithArguments:arguments];
}

- (id<MTLLibrary>)newLibraryWithSource:(NSString*)source
                               options:(MTLCompileOptions*)options
                                 error:(NSError**)error {
  return [IronMTLLibrary newWithSource:source options:options error:error];
}

- (void)newLibraryWithSource:(NSString*)source
                     options:(MTLCompileOptions*)options
           completionHandler:(MTLNewLibraryCompletionHandler)handler {
  NSError* error = nil;
  id<MTLLibrary> library = [self newLibraryWithSource:source options:options error:&error];
  host::call_back(^{
    handler(library, error);
  });
}

- (id<MTLLibrary>)newLibraryWithData:(dispatch_data_t)data error:(NSError**)error {
  const void* bytes = nullptr;
  std::size_t length = 0;
  __attribute__((objc_precise_lifetime)) const dispatch_data_t whole =
      dispatch_data_create_map(data, &bytes, &length);
  return [IronMTLLibrary newWithBytes:std::string_view(static_cast<const char*>(bytes), length)
                                error:error];
}

- (id<MTLLibrary>)newLibraryWithURL:(NSURL*)url error:(NSError**)error {
  return [self newLibraryWithFile:url.path error:error];
}
- (id<MTLLibrary>)newLibraryWithFile:(NSString*)path error:(NSError**)error {
  return [IronMTLLibrary newWithFile:host::text_of(path) error:error];
}

// A command-line program's bundle is its folder.
- (id<MTLLibrary>)newDefaultLibrary {
  return
      [IronMTLLibrary newWithFile:iron::this_program().replace_filename("default.metallib").string()
                            error:nullptr];
}

- (id<MTLLibrary>)newDefaultLibraryWithBundle:(NSBundle*)bundle error:(NSError**)error {
  return [self newLibraryWithFile:[bundle pathForResource:@"default" ofType:@"metallib"]
                            error:error];
}

- (id<MTLComputePipelineState>)newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                                             error:(NSError**)error {
  return [self newComputePipelineStateWithFunction:function
                                           options:MTLPipelineOptionNone
                                        reflection:nullptr
                                             error:error];
}

- (id<MTLComputePipelineState>)
    newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                options:(MTLPipelineOption)options
                             reflection:(MTLAutoreleasedComputePipelineReflection*)reflection
                                  error:(NSError**)error {
  return [self newComputePipelineStateWithDescriptor:descriptor_of(function)
                                             options:options
                                          reflection:reflection
                                               error:error];
}

- (id<MTLComputePipelineState>)
    newComputePipelineStateWithDescriptor:(MTLComputePipelineDescriptor*)descriptor
                                  options:(MTLPipelineOption)options
                               reflection:(MTLAutoreleasedComputePipelineReflection*)reflection
                                    error:(NSError**)error {
  IronMTLComputePipelineState* state = [IronMTLComputePipelineState newWithDescriptor:descriptor
                                                                                error:error];
  if (reflection != nullptr)
    *reflection = options != MTLPipelineOptionNone ? [state makeReflection] : nil;
  return state;
}

- (void)newComputePipelineStateWithFunction:(id<MTLFunction>)function
                          completionHandler:(MTLNewComputePipelineStateCompletionHandler)handler {
  [self newComputePipelineStateWithFunction:function
                                    options:MTLPipelineOptionNone
                          completionHandler:^(id<MTLComputePipelineState> state,
                                              MTLComputePipelineReflection* /*reflection*/,
                                              NSError* error) {
                            handler(state, error);
                          }];
}

- (void)newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                    options:(MTLPipelineOption)options
                          completionHandler:
                              (MTLNewComputePipelineStateWithReflectionCompletionHandler)handler {
  [self newComputePipelineStateWithDescriptor:descriptor_of(function)
                                      options:options
                            completionHandler:handler];
}

- (void)newComputePipelineStateWithDescriptor:(MTLComputePipelineDescriptor*)descriptor
                                      options:(MTLPipelineOption)options
                            completionHandler:
                                (MTLNewComputePipelineStateWithReflectionCompletionHandler)handler {
  NSError* error = nil;
  MTLComputePipelineReflection* reflection = nil;
  id<MTLComputePipelineState> state = [self newComputePipelineStateWithDescriptor:descriptor
                                                                          options:options
                                                                       reflection:&reflection
                                                                            error:&error];
  host::call_back(^{
    handler(state, reflection, error);
  });
}
@end

id<MTLDevice> host::the_device() {
  [[clang::no_destroy]] static const id<MTLDevice> device =
      (host::begin_run(), [IronMTLDevice new]);
  return device;
}

id<MTLDevice> MTLCreateSystemDefaultDevice() { return host::the_device(); }

NSArray<id<MTLDevice>>* MTLCopyAllDevices() { return @[ host::the_device() ]; }

NSArray<id<MTLDevice>>* MTLCopyAllDevicesWithObserver(id<NSObject> __strong* observer,
                                                      MTLDeviceNotificationHandler /*handler*/) {
  // C++ may pass a variable that holds anything, which must not be released.
  *reinterpret_cast<CFTypeRef*>(static_cast<void*>(observer)) = CFBridgingRetain([NSObject new]);
  return MTLCopyAllDevices();
}

void MTLRemoveDeviceObserver(id<NSObject> /*observer*/) {}
