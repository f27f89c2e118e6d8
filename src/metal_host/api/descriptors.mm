// The classes that only hold settings.
#include <objc/runtime.h>

#include <bit>
#include <cfloat>
#include <span>

#include "metal_host/api/object.h"

namespace {

// A descriptor holds only numbers and strong references.
id copy_of(id descriptor) __attribute__((ns_returns_retained)) {
  Class type = object_getClass(descriptor);
  id copy = [type alloc];
  const std::size_t start = class_getInstanceSize([NSObject class]);
  auto* bytes = static_cast<char*>((__bridge void*)copy);
  std::memcpy(bytes + start, static_cast<const char*>((__bridge void*)descriptor) + start,
              class_getInstanceSize(type) - start);
  unsigned count = 0;
  Ivar* ivars = class_copyIvarList(type, &count);
  for (Ivar ivar : std::span(ivars, count)) {
    if (*ivar_getTypeEncoding(ivar) == '@')
      CFRetain(*reinterpret_cast<CFTypeRef*>(bytes + ivar_getOffset(ivar)));
  }
  std::free(static_cast<void*>(ivars));
  return copy;
}

}  // namespace

#define IRON_COPYABLE                 \
  -(id)copyWithZone : (NSZone*)zone { \
    return copy_of(self);             \
  }

// The options are another view of the three modes.
#define IRON_RESOURCE_OPTIONS                                                              \
  -(MTLResourceOptions)resourceOptions {                                                   \
    return _cpuCacheMode | (_storageMode << MTLResourceStorageModeShift) |                 \
           (_hazardTrackingMode << MTLResourceHazardTrackingModeShift);                    \
  }                                                                                        \
  -(void)setResourceOptions : (MTLResourceOptions)options {                                \
    _cpuCacheMode = static_cast<MTLCPUCacheMode>(options & MTLResourceCPUCacheModeMask);   \
    _storageMode = static_cast<MTLStorageMode>((options & MTLResourceStorageModeMask) >>   \
                                               MTLResourceStorageModeShift);               \
    _hazardTrackingMode =                                                                  \
        static_cast<MTLHazardTrackingMode>(options >> MTLResourceHazardTrackingModeShift); \
  }

@implementation MTLTextureDescriptor
IRON_COPYABLE
IRON_RESOURCE_OPTIONS

- (instancetype)init {
  self = [super init];
  _textureType = MTLTextureType2D;
  _pixelFormat = MTLPixelFormatRGBA8Unorm;
  _width = _height = _depth = _arrayLength = _mipmapLevelCount = _sampleCount = 1;
  _usage = MTLTextureUsageShaderRead;
  _allowGPUOptimizedContents = YES;
  return self;
}

+ (MTLTextureDescriptor*)texture2DDescriptorWithPixelFormat:(MTLPixelFormat)format
                                                      width:(NSUInteger)width
                                                     height:(NSUInteger)height
                                                  mipmapped:(BOOL)mipmapped {
  MTLTextureDescriptor* descriptor = [self new];
  descriptor.pixelFormat = format;
  descriptor.width = width;
  descriptor.height = height;
  if (mipmapped != NO) descriptor.mipmapLevelCount = std::bit_width(width | height);
  return descriptor;
}

+ (MTLTextureDescriptor*)textureCubeDescriptorWithPixelFormat:(MTLPixelFormat)format
                                                         size:(NSUInteger)size
                                                    mipmapped:(BOOL)mipmapped {
  MTLTextureDescriptor* descriptor = [self texture2DDescriptorWithPixelFormat:format
                                                                        width:size
                                                                       height:size
                                                                    mipmapped:mipmapped];
  descriptor.textureType = MTLTextureTypeCube;
  return descriptor;
}

+ (MTLTextureDescriptor*)textureBufferDescriptorWithPixelFormat:(MTLPixelFormat)format
                                                          width:(NSUInteger)width
                                                resourceOptions:(MTLResourceOptions)options
                                                          usage:(MTLTextureUsage)usage {
  MTLTextureDescriptor* descriptor = [self texture2DDescriptorWithPixelFormat:format
                                                                        width:width
                                                                       height:1
                                                                    mipmapped:NO];
  descriptor.textureType = MTLTextureTypeTextureBuffer;
  descriptor.resourceOptions = options;
  descriptor.usage = usage;
  return descriptor;
}
@end

@implementation MTLHeapDescriptor
IRON_COPYABLE
IRON_RESOURCE_OPTIONS

- (instancetype)init {
  self = [super init];
  _storageMode = MTLStorageModePrivate;
  return self;
}
@end

@implementation MTLSamplerDescriptor
IRON_COPYABLE

- (instancetype)init {
  self = [super init];
  _normalizedCoordinates = YES;
  _lodMaxClamp = FLT_MAX;
  _maxAnisotropy = 1;
  return self;
}
@end

@implementation MTLCompileOptions
IRON_COPYABLE

- (instancetype)init {
  self = [super init];
  _languageVersion = MTLLanguageVersion4_0;
  _mathMode = MTLMathModeFast;
  return self;
}

- (BOOL)fastMathEnabled {
  return static_cast<BOOL>(_mathMode == MTLMathModeFast);
}

- (void)setFastMathEnabled:(BOOL)enabled {
  _mathMode = enabled != NO ? MTLMathModeFast : MTLMathModeSafe;
  _mathFloatingPointFunctions =
      enabled != NO ? MTLMathFloatingPointFunctionsFast : MTLMathFloatingPointFunctionsPrecise;
}
@end

@implementation MTLCommandBufferDescriptor
IRON_COPYABLE

- (instancetype)init {
  self = [super init];
  _retainedReferences = YES;
  return self;
}
@end

@implementation MTLFunctionDescriptor
IRON_COPYABLE

+ (MTLFunctionDescriptor*)functionDescriptor {
  return [self new];
}
@end

@implementation MTLArgumentDescriptor
IRON_COPYABLE

+ (MTLArgumentDescriptor*)argumentDescriptor {
  return [self new];
}
@end

@implementation MTLComputePassDescriptor
IRON_COPYABLE

+ (MTLComputePassDescriptor*)computePassDescriptor {
  return [self new];
}
@end

@implementation MTLComputePipelineDescriptor
IRON_COPYABLE
@end

@implementation MTLResidencySetDescriptor
IRON_COPYABLE
@end

@implementation MTLCaptureDescriptor
IRON_COPYABLE
@end
