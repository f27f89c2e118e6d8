#include <unistd.h>

#include "metal_host/api/resources.h"
#include "metal_host/core/gpu.h"

namespace iron::metal_host {

std::size_t max_buffer_bytes() {
  return static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::getpagesize()) / 2;
}

bool is_buffer_length(std::size_t bytes) {
  static const std::size_t most = max_buffer_bytes();
  return validate(bytes > 0, "a buffer cannot have a length of 0") && bytes <= most;
}

}  // namespace iron::metal_host

@implementation IronMTLResource {
  IronMTLHeap* _heap;
  MTLPurgeableState _purgeableState;
  BOOL _isAliasable;
}
@synthesize resourceOptions = _options, heapOffset = _heapOffset;
@dynamic label, device;

- (instancetype)initWithBytes:(std::size_t)bytes
                      options:(MTLResourceOptions)options
                       memory:(host::Memory)memory {
  self = [super init];
  _options = options;
  _purgeableState = MTLPurgeableStateNonVolatile;
  if (self.storageMode == MTLStorageModeMemoryless) host::lacks("MTLStorageModeMemoryless");
  _resource = std::make_shared<host::Resource>();
  _resource->bytes = bytes;
  _resource->is_tracked = (options & MTLResourceHazardTrackingModeUntracked) == 0;
  _resource->is_private = self.storageMode == MTLStorageModePrivate;
  _resource->has_own_pages = !memory;
  _resource->memory =
      memory ? std::move(memory) : host::allocate_memory(bytes, _resource->is_private);
  return self;
}

- (void)placeInHeap:(IronMTLHeap*)heap offset:(NSUInteger)offset {
  _heap = heap;
  _heapOffset = offset;
  _resource->parent = heap->_allocation;
  _resource->has_own_pages = true;
}

- (void)dealloc {
  host::Gpu::get().release(_resource);
  [self makeAliasable];
}

- (void)setLabel:(NSString*)label {
  [super setLabel:label];
  _resource->label = host::text_of(label);
}

- (id<MTLHeap>)heap {
  return _heap;
}

- (NSUInteger)allocatedSize {
  return host::padded_for_heap(_resource->bytes);
}

- (MTLCPUCacheMode)cpuCacheMode {
  return static_cast<MTLCPUCacheMode>(_options & MTLResourceCPUCacheModeMask);
}

- (MTLStorageMode)storageMode {
  return static_cast<MTLStorageMode>((_options & MTLResourceStorageModeMask) >>
                                     MTLResourceStorageModeShift);
}

- (MTLHazardTrackingMode)hazardTrackingMode {
  return _resource->outermost().is_tracked ? MTLHazardTrackingModeTracked
                                           : MTLHazardTrackingModeUntracked;
}

// Metal may keep what is purgeable, and Iron always does.
- (MTLPurgeableState)setPurgeableState:(MTLPurgeableState)state {
  return state == MTLPurgeableStateKeepCurrent ? _purgeableState
                                               : std::exchange(_purgeableState, state);
}

- (void)makeAliasable {
  if (_heap != nil && std::exchange(_isAliasable, YES) == NO) [_heap giveBack:self.allocatedSize];
}

- (BOOL)isAliasable {
  return _isAliasable;
}
@end

@implementation IronMTLBuffer

- (NSUInteger)length {
  return _resource->bytes;
}

- (void*)contents {
  return _resource->is_private ? nullptr : _resource->memory.get();
}

- (MTLGPUAddress)gpuAddress {
  return host::address_of(_resource);
}

// Memory is unified, so there is no second copy to bring up to date.
- (void)didModifyRange:(NSRange)range {
  host::validate(self.storageMode == MTLStorageModeManaged,
                 "didModifyRange is only for a managed buffer");
  host::validate(range.location <= self.length && range.length <= self.length - range.location,
                 "didModifyRange is given {} bytes from byte {} of {}", range.length,
                 range.location, _resource->describe());
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor
                                    offset:(NSUInteger)offset
                               bytesPerRow:(NSUInteger)bytesPerRow {
  std::optional<host::TextureLayout> layout = host::layout_of(descriptor);
  if (!layout) return nil;
  const std::size_t packed = std::exchange(layout->row_bytes, bytesPerRow);
  const std::size_t alignment = host::texture_row_alignment;
  const bool is_valid =
      host::validate(descriptor.textureType == MTLTextureType2D ||
                         descriptor.textureType == MTLTextureTypeTextureBuffer,
                     "only a 2-D texture or a texture buffer can be made from a buffer") &&
      host::validate(offset % alignment == 0 && bytesPerRow % alignment == 0,
                     "a texture's offset ({}) and bytesPerRow ({}) must be multiples of {}", offset,
                     bytesPerRow, alignment) &&
      host::validate(bytesPerRow >= packed, "bytesPerRow is {}, and a row of this texture takes {}",
                     bytesPerRow, packed) &&
      host::validate(
          offset <= self.length && bytesPerRow <= (self.length - offset) / layout->size.y,
          "{} rows of {} bytes from byte {} are not inside {}", layout->size.y, bytesPerRow, offset,
          _resource->describe());
  if (!is_valid) return nil;
  if (layout->size.y == 1) layout->row_bytes = packed;
  IronMTLTexture* texture = [[IronMTLTexture alloc]
      initWithDescriptor:descriptor
                  layout:*layout
                  memory:host::Memory(_resource->memory, _resource->memory.get() + offset)];
  [texture placeInBuffer:self offset:offset];
  return texture;
}
@end
