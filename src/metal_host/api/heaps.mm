// Heaps and residency sets. A resource of an automatic heap has memory of its own, so that an
// overrun into its neighbour is found.
#include <map>
#include <mutex>

#include "metal_host/api/resources.h"

@implementation IronMTLHeap {
  MTLHeapDescriptor* _descriptor;
  host::Memory _memory;  // Of a placement heap.
  std::atomic<NSUInteger> _used;
  MTLPurgeableState _purgeableState;
}
@dynamic label, device;

- (instancetype)initWithDescriptor:(MTLHeapDescriptor*)descriptor {
  self = [super init];
  if (descriptor.type == MTLHeapTypeSparse) host::lacks("MTLHeapTypeSparse");
  _descriptor = [descriptor copy];
  if (descriptor.hazardTrackingMode == MTLHazardTrackingModeDefault)
    _descriptor.hazardTrackingMode = MTLHazardTrackingModeUntracked;
  _purgeableState = MTLPurgeableStateNonVolatile;
  _allocation = std::make_shared<host::Allocation>(
      host::Allocation{host::padded_for_heap(descriptor.size),
                       descriptor.hazardTrackingMode == MTLHazardTrackingModeTracked});
  if (descriptor.type == MTLHeapTypePlacement)
    _memory = host::allocate_memory(self.size, self.storageMode == MTLStorageModePrivate);
  return self;
}

- (MTLHeapType)type {
  return _descriptor.type;
}
- (NSUInteger)size {
  return _allocation->bytes;
}
- (NSUInteger)allocatedSize {
  return self.size;
}
- (NSUInteger)currentAllocatedSize {
  return self.size;
}
- (NSUInteger)usedSize {
  return _used;
}
- (MTLResourceOptions)resourceOptions {
  return _descriptor.resourceOptions;
}
- (MTLCPUCacheMode)cpuCacheMode {
  return _descriptor.cpuCacheMode;
}
- (MTLStorageMode)storageMode {
  return _descriptor.storageMode;
}
- (MTLHazardTrackingMode)hazardTrackingMode {
  return _descriptor.hazardTrackingMode;
}

- (MTLPurgeableState)setPurgeableState:(MTLPurgeableState)state {
  return state == MTLPurgeableStateKeepCurrent ? _purgeableState
                                               : std::exchange(_purgeableState, state);
}

- (NSUInteger)maxAvailableSizeWithAlignment:(NSUInteger)alignment {
  const NSUInteger left = self.size - std::min(self.size, self.usedSize);
  return alignment > 1 ? left / alignment * alignment : left;
}

- (void)giveBack:(NSUInteger)bytes {
  _used -= bytes;
}

/// Take room for a resource, and return its memory, which is null if it is to have its own
- (std::optional<host::Memory>)take:(std::size_t)bytes
                            options:(MTLResourceOptions)options
                                 at:(std::optional<NSUInteger>)offset {
  const MTLResourceOptions modes = MTLResourceStorageModeMask | MTLResourceCPUCacheModeMask;
  const bool is_valid =
      host::validate((options & modes) == (self.resourceOptions & modes),
                     "a resource must have its heap's storage mode and cache mode") &&
      host::validate(offset.has_value() == (_memory != nullptr),
                     "a resource has an offset if, and only if, its heap is a placement heap") &&
      host::validate(!offset || (*offset % host::heap_alignment == 0 && *offset <= self.size &&
                                 bytes <= self.size - *offset),
                     "{} bytes from byte {} are not inside a heap of {}, at a multiple of {}",
                     bytes, offset.value_or(0), self.size, host::heap_alignment);
  if (!is_valid) return std::nullopt;
  const NSUInteger used = _used += host::padded_for_heap(bytes);
  if (used > self.size && !offset) {
    [self giveBack:host::padded_for_heap(bytes)];
    return std::nullopt;
  }
  return offset ? host::Memory(_memory, _memory.get() + *offset) : nullptr;
}

- (id<MTLBuffer>)newBuffer:(NSUInteger)length
                   options:(MTLResourceOptions)options
                        at:(std::optional<NSUInteger>)offset {
  if (!host::is_buffer_length(length)) return nil;
  const std::optional<host::Memory> memory = [self take:length options:options at:offset];
  if (!memory) return nil;
  IronMTLBuffer* buffer = [[IronMTLBuffer alloc] initWithBytes:length
                                                       options:options
                                                        memory:*memory];
  [buffer placeInHeap:self offset:offset.value_or(0)];
  return buffer;
}

- (id<MTLTexture>)newTexture:(MTLTextureDescriptor*)descriptor
                          at:(std::optional<NSUInteger>)offset {
  const std::optional<host::TextureLayout> layout = host::layout_of(descriptor);
  if (!layout) return nil;
  const std::optional<host::Memory> memory = [self take:layout->image_bytes() * layout->size.z
                                                options:descriptor.resourceOptions
                                                     at:offset];
  if (!memory) return nil;
  IronMTLTexture* texture = [[IronMTLTexture alloc] initWithDescriptor:descriptor
                                                                layout:*layout
                                                                memory:*memory];
  [texture placeInHeap:self offset:offset.value_or(0)];
  return texture;
}

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(MTLResourceOptions)options {
  return [self newBuffer:length options:options at:std::nullopt];
}

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length
                             options:(MTLResourceOptions)options
                              offset:(NSUInteger)offset {
  return [self newBuffer:length options:options at:offset];
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor {
  return [self newTexture:descriptor at:std::nullopt];
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor
                                    offset:(NSUInteger)offset {
  return [self newTexture:descriptor at:offset];
}
@end

namespace {

const host::Allocation* allocation_of(id<MTLAllocation> object) {
  if ([object isKindOfClass:[IronMTLHeap class]] != NO)
    return static_cast<IronMTLHeap*>(object)->_allocation.get();
  return host::resource_of(static_cast<id<MTLResource>>(object)).get();
}

}  // namespace

@implementation IronMTLResidencySet {
  std::map<const host::Allocation*, id<MTLAllocation>> _allocations;
  std::vector<id<MTLAllocation>> _changed;  // Since the last commit.
}
@dynamic label, device;

- (instancetype)init {
  self = [super init];
  _members = std::make_shared<host::ResidencySet>();
  return self;
}

- (void)dealloc {
  [self endResidency];
}

- (void)addAllocation:(id<MTLAllocation>)allocation {
  _allocations[allocation_of(allocation)] = allocation;
  _changed.push_back(allocation);
}

- (void)removeAllocation:(id<MTLAllocation>)allocation {
  _changed.push_back(allocation);
  _allocations.erase(allocation_of(allocation));
}

- (void)addAllocations:(const id<MTLAllocation>[])allocations count:(NSUInteger)count {
  for (NSUInteger i = 0; i < count; ++i) [self addAllocation:allocations[i]];
}

- (void)removeAllocations:(const id<MTLAllocation>[])allocations count:(NSUInteger)count {
  for (NSUInteger i = 0; i < count; ++i) [self removeAllocation:allocations[i]];
}

- (void)removeAllAllocations {
  while (!_allocations.empty()) [self removeAllocation:_allocations.begin()->second];
}

- (BOOL)containsAllocation:(id<MTLAllocation>)allocation {
  return static_cast<BOOL>(_allocations.contains(allocation_of(allocation)));
}

- (NSUInteger)allocationCount {
  return _allocations.size();
}

- (NSArray<id<MTLAllocation>>*)allAllocations {
  NSMutableArray* all = [NSMutableArray new];
  for (const auto& entry : _allocations) [all addObject:entry.second];
  return all;
}

- (uint64_t)allocatedSize {
  uint64_t bytes = 0;
  for (const auto& entry : _allocations) bytes += entry.second.allocatedSize;
  return bytes;
}

- (void)commit {
  for (id<MTLAllocation> object : std::exchange(_changed, {})) {
    const host::Allocation* allocation = allocation_of(object);
    _allocations.contains(allocation) ? _members->add(allocation) : _members->remove(allocation);
  }
}

- (void)requestResidency {
  host::ResidencySet::request(_members, true);
}

- (void)endResidency {
  host::ResidencySet::request(_members, false);
}
@end
