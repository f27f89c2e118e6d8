// Declares what src/runtime/apple/*.mm use of Apple's frameworks, so that clang can
// compile them on any system. Nothing implements these, and only the names and types matter.
#pragma once

#include <cstddef>

#define nil nullptr

using BOOL = bool;
using NSInteger = long;
using NSUInteger = unsigned long;
using CFTimeInterval = double;

extern "C" void CFRelease(const void* object);

@protocol NSObject
@end

__attribute__((objc_root_class))
@interface NSObject<NSObject>
+ (instancetype)new;
@end

@interface NSString : NSObject
+ (instancetype)stringWithUTF8String:(const char*)characters;
@property(readonly) const char* UTF8String;
@end

@interface NSNumber : NSObject
@property(readonly) unsigned unsignedIntValue;
@end

@interface NSError : NSObject
@property(readonly) NSString* localizedDescription;
@end

@interface NSArray<Element> : NSObject
@property(readonly) Element firstObject;
@end

struct NSOperatingSystemVersion {
  NSInteger majorVersion, minorVersion, patchVersion;
};

@interface NSProcessInfo : NSObject
@property(class, readonly) NSProcessInfo* processInfo;
@property(readonly) NSOperatingSystemVersion operatingSystemVersion;
@end

@protocol OS_dispatch_data
@end
@protocol OS_dispatch_queue
@end
using dispatch_data_t = NSObject<OS_dispatch_data>*;
#define DISPATCH_DATA_DESTRUCTOR_DEFAULT nullptr
extern "C" dispatch_data_t dispatch_data_create(const void* bytes, std::size_t size,
                                                NSObject<OS_dispatch_queue>* queue,
                                                void (^destructor)());

struct MTLSize {
  NSUInteger width, height, depth;
};
MTLSize MTLSizeMake(NSUInteger width, NSUInteger height, NSUInteger depth);

enum MTLDataType : NSUInteger {
  MTLDataTypeFloat,
  MTLDataTypeHalf,
  MTLDataTypeBFloat,
  MTLDataTypeChar,
  MTLDataTypeUChar,
  MTLDataTypeShort,
  MTLDataTypeUShort,
  MTLDataTypeInt,
  MTLDataTypeUInt,
  MTLDataTypeLong,
  MTLDataTypeULong,
  MTLDataTypeBool,
};
enum MTLCommandBufferStatus : NSUInteger { MTLCommandBufferStatusCompleted };
enum MTLDispatchType : NSUInteger { MTLDispatchTypeSerial };
enum MTLGPUFamily : NSInteger { MTLGPUFamilyApple1 = 1001, MTLGPUFamilyApple9 = 1009 };
enum MTLLogLevel : NSInteger { MTLLogLevelDebug, MTLLogLevelError };
enum MTLPipelineOption : NSUInteger { MTLPipelineOptionNone };
enum MTLResourceOptions : NSUInteger { MTLResourceStorageModeShared };

enum MTLPixelFormat : NSUInteger {
  MTLPixelFormatR32Float,
  MTLPixelFormatRG32Float,
  MTLPixelFormatRGBA32Float,
  MTLPixelFormatR16Float,
  MTLPixelFormatRG16Float,
  MTLPixelFormatRGBA16Float,
  MTLPixelFormatR8Snorm,
  MTLPixelFormatRG8Snorm,
  MTLPixelFormatRGBA8Snorm,
  MTLPixelFormatR8Sint,
  MTLPixelFormatRG8Sint,
  MTLPixelFormatRGBA8Sint,
  MTLPixelFormatR8Unorm,
  MTLPixelFormatRG8Unorm,
  MTLPixelFormatRGBA8Unorm,
  MTLPixelFormatR8Uint,
  MTLPixelFormatRG8Uint,
  MTLPixelFormatRGBA8Uint,
  MTLPixelFormatR16Snorm,
  MTLPixelFormatRG16Snorm,
  MTLPixelFormatRGBA16Snorm,
  MTLPixelFormatR16Sint,
  MTLPixelFormatRG16Sint,
  MTLPixelFormatRGBA16Sint,
  MTLPixelFormatR16Unorm,
  MTLPixelFormatRG16Unorm,
  MTLPixelFormatRGBA16Unorm,
  MTLPixelFormatR16Uint,
  MTLPixelFormatRG16Uint,
  MTLPixelFormatRGBA16Uint,
  MTLPixelFormatR32Sint,
  MTLPixelFormatRG32Sint,
  MTLPixelFormatRGBA32Sint,
  MTLPixelFormatR32Uint,
  MTLPixelFormatRG32Uint,
  MTLPixelFormatRGBA32Uint
};
enum MTLTextureType : NSUInteger {
  MTLTextureType1D,
  MTLTextureType1DArray,
  MTLTextureType2D,
  MTLTextureType2DArray,
  MTLTextureType3D,
  MTLTextureTypeCube,
  MTLTextureTypeCubeArray,
  MTLTextureTypeTextureBuffer
};
enum MTLTextureUsage : NSUInteger {
  MTLTextureUsageShaderRead,
  MTLTextureUsageShaderWrite,
  MTLTextureUsageShaderAtomic
};
enum MTLStorageMode : NSUInteger { MTLStorageModeShared };
enum MTLResourceUsage : NSUInteger { MTLResourceUsageRead, MTLResourceUsageWrite };
enum MTLSamplerAddressMode : NSUInteger {
  MTLSamplerAddressModeClampToEdge,
  MTLSamplerAddressModeRepeat,
  MTLSamplerAddressModeMirrorRepeat,
  MTLSamplerAddressModeClampToZero,
  MTLSamplerAddressModeClampToBorderColor
};
enum MTLSamplerMinMagFilter : NSUInteger {
  MTLSamplerMinMagFilterNearest,
  MTLSamplerMinMagFilterLinear
};
enum MTLSamplerBorderColor : NSUInteger {
  MTLSamplerBorderColorTransparentBlack,
  MTLSamplerBorderColorOpaqueBlack,
  MTLSamplerBorderColorOpaqueWhite
};

struct MTLOrigin {
  NSUInteger x, y, z;
};
MTLOrigin MTLOriginMake(NSUInteger x, NSUInteger y, NSUInteger z);

struct NSRange {
  NSUInteger location, length;
};
NSRange NSMakeRange(NSUInteger location, NSUInteger length);

@interface MTLTextureDescriptor : NSObject
@property MTLTextureType textureType;
@property MTLPixelFormat pixelFormat;
@property NSUInteger width, height, depth, arrayLength;
@property MTLStorageMode storageMode;
@property MTLTextureUsage usage;
@end

@interface MTLSamplerDescriptor : NSObject
@property BOOL normalizedCoordinates;
@property MTLSamplerMinMagFilter magFilter, minFilter;
@property MTLSamplerAddressMode sAddressMode, tAddressMode, rAddressMode;
@property MTLSamplerBorderColor borderColor;
@end

@protocol MTLResource <NSObject>
@end

@protocol MTLTexture <MTLResource>
@end

@protocol MTLSamplerState <NSObject>
@end

@protocol MTLBuffer <MTLResource>
@property(readonly) NSUInteger length;
@property(readonly) unsigned long long gpuAddress;
- (void*)contents;
- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor
                                    offset:(NSUInteger)offset
                               bytesPerRow:(NSUInteger)row;
@end

@protocol MTLBlitCommandEncoder <NSObject>
- (void)fillBuffer:(id<MTLBuffer>)buffer range:(NSRange)range value:(unsigned char)value;
- (void)copyFromBuffer:(id<MTLBuffer>)buffer
           sourceOffset:(NSUInteger)offset
      sourceBytesPerRow:(NSUInteger)row
    sourceBytesPerImage:(NSUInteger)image
             sourceSize:(MTLSize)size
              toTexture:(id<MTLTexture>)texture
       destinationSlice:(NSUInteger)slice
       destinationLevel:(NSUInteger)level
      destinationOrigin:(MTLOrigin)origin;
- (void)copyFromTexture:(id<MTLTexture>)texture
                 sourceSlice:(NSUInteger)slice
                 sourceLevel:(NSUInteger)level
                sourceOrigin:(MTLOrigin)origin
                  sourceSize:(MTLSize)size
                    toBuffer:(id<MTLBuffer>)buffer
           destinationOffset:(NSUInteger)offset
      destinationBytesPerRow:(NSUInteger)row
    destinationBytesPerImage:(NSUInteger)image;
- (void)endEncoding;
@end

@interface MTLFunctionConstantValues : NSObject
- (void)setConstantValue:(const void*)value type:(MTLDataType)type atIndex:(NSUInteger)index;
@end

@protocol MTLFunction <NSObject>
@end

@protocol MTLLibrary <NSObject>
- (id<MTLFunction>)newFunctionWithName:(NSString*)name
                        constantValues:(MTLFunctionConstantValues*)values
                                 error:(NSError**)error;
@end

@interface MTLComputePipelineDescriptor : NSObject
@property(strong) id<MTLFunction> computeFunction;
@property NSUInteger maxTotalThreadsPerThreadgroup;
@end

@class MTLComputePipelineReflection;

@protocol MTLComputePipelineState <NSObject>
@property(readonly) NSUInteger maxTotalThreadsPerThreadgroup;
@property(readonly) NSUInteger staticThreadgroupMemoryLength;
@end

@protocol MTLComputeCommandEncoder <NSObject>
- (void)setComputePipelineState:(id<MTLComputePipelineState>)state;
- (void)setBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset atIndex:(NSUInteger)index;
- (void)setBytes:(const void*)bytes length:(NSUInteger)length atIndex:(NSUInteger)index;
- (void)setThreadgroupMemoryLength:(NSUInteger)length atIndex:(NSUInteger)index;
- (void)setTexture:(id<MTLTexture>)texture atIndex:(NSUInteger)index;
- (void)setSamplerState:(id<MTLSamplerState>)sampler atIndex:(NSUInteger)index;
- (void)useResource:(id<MTLResource>)resource usage:(MTLResourceUsage)usage;
- (void)dispatchThreads:(MTLSize)threads threadsPerThreadgroup:(MTLSize)group;
- (void)dispatchThreadgroups:(MTLSize)groups threadsPerThreadgroup:(MTLSize)group;
- (void)endEncoding;
@end

@protocol MTLCommandBuffer <NSObject>
- (id<MTLComputeCommandEncoder>)computeCommandEncoderWithDispatchType:(MTLDispatchType)type;
- (id<MTLBlitCommandEncoder>)blitCommandEncoder;
- (void)commit;
- (void)waitUntilCompleted;
@property(readonly) MTLCommandBufferStatus status;
@property(readonly) NSError* error;
@property(readonly) CFTimeInterval GPUStartTime;
@property(readonly) CFTimeInterval GPUEndTime;
@end

@protocol MTLCommandQueue <NSObject>
- (id<MTLCommandBuffer>)commandBuffer;
@end

@interface MTLLogStateDescriptor : NSObject
@property MTLLogLevel level;
@property NSInteger bufferSize;
@end

@protocol MTLLogState <NSObject>
- (void)addLogHandler:(void (^)(NSString*, NSString*, MTLLogLevel, NSString*))handler;
@end

@interface MTLCommandQueueDescriptor : NSObject
@property(strong) id<MTLLogState> logState;
@end

@protocol MTLDevice <NSObject>
@property(readonly) NSString* name;
@property(readonly) NSUInteger maxBufferLength;
@property(readonly) NSUInteger maxThreadgroupMemoryLength;
- (BOOL)supportsFamily:(MTLGPUFamily)family;
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(MTLResourceOptions)options;
- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor;
- (id<MTLSamplerState>)newSamplerStateWithDescriptor:(MTLSamplerDescriptor*)descriptor;
- (id<MTLLibrary>)newLibraryWithData:(dispatch_data_t)data error:(NSError**)error;
- (id<MTLComputePipelineState>)
    newComputePipelineStateWithDescriptor:(MTLComputePipelineDescriptor*)descriptor
                                  options:(MTLPipelineOption)options
                               reflection:(MTLComputePipelineReflection**)reflection
                                    error:(NSError**)error;
- (id<MTLLogState>)newLogStateWithDescriptor:(MTLLogStateDescriptor*)descriptor
                                       error:(NSError**)error;
- (id<MTLCommandQueue>)newCommandQueue;
- (id<MTLCommandQueue>)newCommandQueueWithDescriptor:(MTLCommandQueueDescriptor*)descriptor;
@end

extern "C" NSArray<id<MTLDevice>>* MTLCopyAllDevices();
