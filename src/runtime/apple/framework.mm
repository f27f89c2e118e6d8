// With textures.mm, the only code that calls Metal. It is compiled with ARC, and has not run on
// Apple hardware.
#import <IOKit/IOKitLib.h>
#import <Metal/Metal.h>

#include <mutex>
#include <utility>

#include "runtime/apple/gpu.h"
#include "runtime/apple/textures.h"
#include "support/errors.h"

namespace iron::device::apple {
namespace {

Object keep(id object) {
  return {(__bridge_retained void*)object, [](void* kept) { CFRelease(kept); }};
}

id kept(const Object& object) { return (__bridge id)object.get(); }

std::string text_of(NSString* text) {
  const char* characters = text.UTF8String;
  return characters != nullptr ? characters : "";
}

std::string words_of(NSError* error) {
  return error != nil ? text_of(error.localizedDescription) : "it gave no reason";
}

MTLSize extent_of(Dim3 size) { return MTLSizeMake(size.x, size.y, size.z); }

MTLDataType scalar_type(DType dtype) {
  switch (dtype) {
    case f32: return MTLDataTypeFloat;
    case f16: return MTLDataTypeHalf;
    case bf16: return MTLDataTypeBFloat;
    case i8: return MTLDataTypeChar;
    case u8: return MTLDataTypeUChar;
    case i16: return MTLDataTypeShort;
    case u16: return MTLDataTypeUShort;
    case i32: return MTLDataTypeInt;
    case u32: return MTLDataTypeUInt;
    case i64: return MTLDataTypeLong;
    case u64: return MTLDataTypeULong;
    default: return MTLDataTypeBool;
  }
}

MTLFunctionConstantValues* values_of(const PipelineRequest& request) {
  MTLFunctionConstantValues* values = [MTLFunctionConstantValues new];
  for (const auto& [constant, bytes] : request.constants) {
    // Each scalar type is followed by its vectors of 2, 3 and 4.
    const auto type =
        static_cast<MTLDataType>(scalar_type(constant.dtype) + constant.components - 1);
    [values setConstantValue:bytes.data() type:type atIndex:constant.index];
  }
  return values;
}

void encode(const Dispatch& dispatch, id<MTLComputeCommandEncoder> encoder) {
  [encoder setComputePipelineState:kept(dispatch.pipeline)];
  for (const auto& [index, object, offset] : dispatch.buffers)
    [encoder setBuffer:kept(object) offset:offset atIndex:index];
  for (const auto& [index, value] : dispatch.bytes)
    [encoder setBytes:value.data() length:value.size() atIndex:index];
  for (const auto& [index, length] : dispatch.threadgroups)
    [encoder setThreadgroupMemoryLength:length atIndex:index];
  for (const Object& buffer : dispatch.reachable)
    [encoder
        useResource:kept(buffer)
              usage:static_cast<MTLResourceUsage>(MTLResourceUsageRead | MTLResourceUsageWrite)];
  const MTLSize count = extent_of(dispatch.count);
  const MTLSize group = extent_of(dispatch.group);
  if (dispatch.counts_threads) {
    [encoder dispatchThreads:count threadsPerThreadgroup:group];
  } else {
    [encoder dispatchThreadgroups:count threadsPerThreadgroup:group];
  }
}

id<MTLComputeCommandEncoder> begin_encoding(id<MTLCommandBuffer> commands) {
  id<MTLComputeCommandEncoder> encoder =
      [commands computeCommandEncoderWithDispatchType:MTLDispatchTypeSerial];
  if (encoder == nil) throw system_error("Metal cannot make a command buffer");
  return encoder;
}

// Copies need an encoder of their own, so only a dispatch with textures ends the one that is open.
void encode_all(id<MTLDevice> device, std::span<const Dispatch> dispatches,
                id<MTLCommandBuffer> commands) {
  id<MTLComputeCommandEncoder> encoder = nil;
  const auto close = [&] {
    [encoder endEncoding];
    encoder = nil;
  };
  for (const Dispatch& dispatch : dispatches) {
    std::vector<id<MTLTexture>> textures;
    for (const Dispatch::Texture& texture : dispatch.textures) {
      close();
      copy_texels(commands, textures.emplace_back(make_texture(device, texture)), texture, false);
    }
    if (encoder == nil) encoder = begin_encoding(commands);
    for (std::size_t i = 0; i < textures.size(); ++i)
      [encoder setTexture:textures[i] atIndex:dispatch.textures[i].texels.index];
    for (const Dispatch::Sampler& sampler : dispatch.samplers)
      [encoder setSamplerState:make_sampler(device, sampler) atIndex:sampler.index];
    encode(dispatch, encoder);
    for (std::size_t i = 0; i < textures.size(); ++i) {
      close();
      if (dispatch.textures[i].is_written)
        copy_texels(commands, textures[i], dispatch.textures[i], true);
    }
  }
  close();
}

// The families' numbers are consecutive.
unsigned apple_family_of(id<MTLDevice> device) {
  for (NSInteger family = MTLGPUFamilyApple9; family >= MTLGPUFamilyApple1; --family) {
    if ([device supportsFamily:static_cast<MTLGPUFamily>(family)])
      return static_cast<unsigned>(family - MTLGPUFamilyApple1 + 1);
  }
  return 0;
}

// Metal does not say, but the driver's entry in the I/O Registry does. A virtual machine has none.
std::optional<unsigned> count_cores() {
  const io_service_t driver =
      IOServiceGetMatchingService(kIOMainPortDefault, IOServiceMatching("AGXAccelerator"));
  if (driver == IO_OBJECT_NULL) return std::nullopt;
  NSNumber* count = (__bridge_transfer NSNumber*)IORegistryEntryCreateCFProperty(
      driver, CFSTR("gpu-core-count"), kCFAllocatorDefault, 0);
  IOObjectRelease(driver);
  return count != nil ? std::optional<unsigned>(count.unsignedIntValue) : std::nullopt;
}

// Metal writes to it from a thread of its own.
struct Log {
  std::mutex mutex;
  std::vector<LogMessage> messages;
};

id<MTLCommandQueue> make_logging_queue(id<MTLDevice> device, std::shared_ptr<Log> log) {
  MTLLogStateDescriptor* logging = [MTLLogStateDescriptor new];
  logging.level = MTLLogLevelDebug;
  logging.bufferSize = 1 << 20;
  NSError* error = nil;
  id<MTLLogState> state = [device newLogStateWithDescriptor:logging error:&error];
  if (state == nil) throw system_error("Metal cannot keep a log: {}", words_of(error));
  [state addLogHandler:^(NSString*, NSString*, MTLLogLevel level, NSString* message) {
    const std::scoped_lock lock(log->mutex);
    log->messages.push_back({text_of(message), level >= MTLLogLevelError});
  }];
  MTLCommandQueueDescriptor* descriptor = [MTLCommandQueueDescriptor new];
  descriptor.logState = state;
  return [device newCommandQueueWithDescriptor:descriptor];
}

class SystemGpu : public Gpu {
 public:
  explicit SystemGpu(id<MTLDevice> device) : device_(device) {}

  GpuTraits traits() const override {
    @autoreleasepool {
      const NSOperatingSystemVersion version = NSProcessInfo.processInfo.operatingSystemVersion;
      return {text_of(device_.name),
              formatted("macOS {}.{}", version.majorVersion, version.minorVersion),
              apple_family_of(device_),
              device_.maxBufferLength,
              device_.maxThreadgroupMemoryLength,
              count_cores()};
    }
  }

  SharedBuffer allocate(std::size_t bytes) override {
    @autoreleasepool {
      id<MTLBuffer> buffer = [device_ newBufferWithLength:bytes
                                                  options:MTLResourceStorageModeShared];
      if (buffer == nil) throw system_error("Metal cannot allocate {} bytes", bytes);
      return {keep(buffer), static_cast<std::byte*>([buffer contents]), buffer.gpuAddress};
    }
  }

  Pipeline make_pipeline(const PipelineRequest& request) override {
    @autoreleasepool {
      NSError* error = nil;
      const auto refusal = [&](std::string_view action) {
        return Error(Error::Kind::compile, formatted("Metal cannot {} {}: {}", action,
                                                     request.function, words_of(error)));
      };
      dispatch_data_t data = dispatch_data_create(request.metallib.data(), request.metallib.size(),
                                                  nullptr, DISPATCH_DATA_DESTRUCTOR_DEFAULT);
      id<MTLLibrary> library = [device_ newLibraryWithData:data error:&error];
      if (library == nil) throw refusal("load the library of");
      MTLComputePipelineDescriptor* descriptor = [MTLComputePipelineDescriptor new];
      descriptor.computeFunction = [library newFunctionWithName:@(request.function.c_str())
                                                 constantValues:values_of(request)
                                                          error:&error];
      if (descriptor.computeFunction == nil) throw refusal("specialise");
      if (request.threads != 0) descriptor.maxTotalThreadsPerThreadgroup = request.threads;
      id<MTLComputePipelineState> state =
          [device_ newComputePipelineStateWithDescriptor:descriptor
                                                 options:MTLPipelineOptionNone
                                              reflection:nullptr
                                                   error:&error];
      if (state == nil) throw refusal("make a pipeline of");
      return {keep(state), state.maxTotalThreadsPerThreadgroup,
              state.staticThreadgroupMemoryLength};
    }
  }

  void overwrite(const Object& object) override {
    @autoreleasepool {
      id<MTLBuffer> buffer = kept(object);
      id<MTLCommandBuffer> commands = begin_commands();
      id<MTLBlitCommandEncoder> blit = [commands blitCommandEncoder];
      [blit fillBuffer:buffer range:NSMakeRange(0, buffer.length) value:0];
      [blit endEncoding];
      [commands commit];
      [commands waitUntilCompleted];
    }
  }

  Completion run(std::span<const Dispatch> dispatches) override {
    @autoreleasepool {
      id<MTLCommandBuffer> commands = begin_commands();
      encode_all(device_, dispatches, commands);
      [commands commit];
      [commands waitUntilCompleted];

      Completion completion{{}, commands.GPUStartTime, commands.GPUEndTime};
      if (commands.status != MTLCommandBufferStatusCompleted)
        completion.failure = words_of(commands.error);
      const std::scoped_lock lock(log_->mutex);
      completion.log = std::exchange(log_->messages, {});
      return completion;
    }
  }

 private:
  id<MTLCommandBuffer> begin_commands() {
    if (queue_ == nil)
      queue_ =
          traits().is_virtual() ? [device_ newCommandQueue] : make_logging_queue(device_, log_);
    if (queue_ == nil) throw system_error("Metal cannot make a command queue");
    return [queue_ commandBuffer];
  }

  id<MTLDevice> device_;
  id<MTLCommandQueue> queue_ =
      nil;  // Made when needed, so that describing a GPU asks little of it.
  std::shared_ptr<Log> log_ = std::make_shared<Log>();
};

}  // namespace

std::shared_ptr<Gpu> system_gpu() {
  @autoreleasepool {
    // The default device would need CoreGraphics, and Apple silicon has only one.
    id<MTLDevice> device = MTLCopyAllDevices().firstObject;
    if (device == nil) throw system_error("Metal finds no GPU");
    return std::make_shared<SystemGpu>(device);
  }
}

}  // namespace iron::device::apple
