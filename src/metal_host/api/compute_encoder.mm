#include <algorithm>

#include "metal_host/api/commands.h"
#include "metal_host/api/shaders.h"
#include "metal_host/core/bindings.h"

namespace {

constexpr std::size_t most_inline_bytes = 4096;

template <class Slots>
bool has_index(const Slots& slots, NSUInteger index, const char* kind) {
  return host::validate(index < slots.size(), "the index of {} is {}, and must be below {}", kind,
                        index, slots.size());
}

// An offset past the end leaves no bytes, so that nothing outside the buffer is touched.
host::Position position_in(const host::ResourceRef& buffer, NSUInteger offset) {
  if (!buffer) return {};
  host::validate(offset <= buffer->bytes, "the offset of {} is past the end of {}", offset,
                 buffer->describe());
  return {buffer, std::min(offset, buffer->bytes)};
}

}  // namespace

@implementation IronMTLComputeCommandEncoder {
  IronMTLComputePipelineState* _state;
  host::Bindings _bindings;
}

- (MTLDispatchType)dispatchType {
  return _pass && _pass->is_concurrent ? MTLDispatchTypeConcurrent : MTLDispatchTypeSerial;
}

- (void)endEncoding {
  [super endEncoding];
  _bindings = {};
  _state = nil;
}

- (void)setComputePipelineState:(id<MTLComputePipelineState>)state {
  if ([self isOpen] && host::is_given(state, "pipeline"))
    _state = static_cast<IronMTLComputePipelineState*>(state);
}

- (void)setBytes:(const void*)bytes length:(NSUInteger)length atIndex:(NSUInteger)index {
  if (![self isOpen] || !has_index(_bindings.buffers, index, "a buffer")) return;
  host::validate(length <= most_inline_bytes,
                 "setBytes is given {} bytes, and takes at most {}: use a buffer", length,
                 most_inline_bytes);
  if (host::validate(bytes != nullptr || length == 0, "setBytes is given a null pointer"))
    _bindings.buffers.at(index) = {
        host::inline_bytes({static_cast<const std::byte*>(bytes), length})};
}

- (void)setBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset atIndex:(NSUInteger)index {
  if (![self isOpen] || !has_index(_bindings.buffers, index, "a buffer")) return;
  [_commandBuffer keep:buffer];
  _bindings.buffers.at(index) = position_in(host::resource_of(buffer), offset);
}

- (void)setBufferOffset:(NSUInteger)offset atIndex:(NSUInteger)index {
  if (![self isOpen] || !has_index(_bindings.buffers, index, "a buffer")) return;
  host::Position& bound = _bindings.buffers.at(index);
  if (host::validate(bound.resource != nullptr, "setBufferOffset needs a buffer at index {}",
                     index))
    bound = position_in(bound.resource, offset);
}

- (void)setTexture:(id<MTLTexture>)texture atIndex:(NSUInteger)index {
  if (![self isOpen] || !has_index(_bindings.textures, index, "a texture")) return;
  [_commandBuffer keep:texture];
  _bindings.textures.at(index) = host::resource_of(texture);
}

- (void)setSamplerState:(id<MTLSamplerState>)sampler atIndex:(NSUInteger)index {
  if (![self isOpen] || !has_index(_bindings.samplers, index, "a sampler")) return;
  _bindings.samplers.at(index) =
      sampler != nil ? std::optional(static_cast<IronMTLSamplerState*>(sampler)->_state)
                     : std::nullopt;
}

IRON_RANGE_SETTERS

- (void)setThreadgroupMemoryLength:(NSUInteger)length atIndex:(NSUInteger)index {
  if ([self isOpen] && has_index(_bindings.threadgroup_bytes, index, "threadgroup memory"))
    _bindings.threadgroup_bytes.at(index) = length;
}

- (void)add:(host::Dispatch)dispatch {
  const iron::Dim3 group = dispatch.group;
  const bool is_valid =
      [self isOpen] && host::validate(_state != nil, "a dispatch has no pipeline") &&
      host::validate(group.x > 0 && group.y > 0 && group.z > 0,
                     "a threadgroup of {} x {} x {} has no threads", group.x, group.y, group.z);
  if (!is_valid) return;
  host::validate(_state->_declaredThreads == 0 || group.volume() <= _state->_declaredThreads,
                 "a threadgroup has {} threads, and its pipeline's descriptor allows {}",
                 group.volume(), _state->_declaredThreads);
  host::validate(
      !_state->_hasWholeSimdGroups || group.volume() % iron::simd_size == 0,
      "a threadgroup has {} threads, and its pipeline's descriptor promises a multiple of {}",
      group.volume(), iron::simd_size);
  dispatch.origin = [self origin];
  dispatch.origin.pipeline = _state->_pipeline;
  _bindings.bind(dispatch, *_pass);
  _pass->commands.emplace_back(std::move(dispatch));
}

- (void)dispatchThreadgroups:(MTLSize)groups threadsPerThreadgroup:(MTLSize)group {
  [self add:host::Dispatch{.count = host::dim3_of(groups), .group = host::dim3_of(group)}];
}

- (void)dispatchThreads:(MTLSize)threads threadsPerThreadgroup:(MTLSize)group {
  [self add:host::Dispatch{.count = host::dim3_of(threads),
                           .group = host::dim3_of(group),
                           .counts_threads = true}];
}

- (void)dispatchThreadgroupsWithIndirectBuffer:(id<MTLBuffer>)buffer
                          indirectBufferOffset:(NSUInteger)offset
                         threadsPerThreadgroup:(MTLSize)group {
  const host::Position counts = position_in(host::resource_of(buffer), offset);
  if (!host::validate(
          counts.resource && offset % 4 == 0 &&
              counts.bytes_left() >= sizeof(MTLDispatchThreadgroupsIndirectArguments),
          "an indirect dispatch needs 12 bytes at a multiple of 4, and is given byte {} of {}",
          offset, buffer.length))
    return;
  [_commandBuffer keep:buffer];
  [self add:host::Dispatch{.group = host::dim3_of(group), .indirect = counts}];
}

- (void)useResource:(id<MTLResource>)resource usage:(MTLResourceUsage)usage {
  if (![self isOpen] || !host::is_given(resource, "resource")) return;
  [_commandBuffer keep:resource];
  _pass->use(host::resource_of(resource), (usage & MTLResourceUsageWrite) != 0);
}

- (void)useResources:(const id<MTLResource>[])resources
               count:(NSUInteger)count
               usage:(MTLResourceUsage)usage {
  for (NSUInteger i = 0; i < count; ++i) [self useResource:resources[i] usage:usage];
}

- (void)useHeap:(id<MTLHeap>)heap {
  if ([self isOpen] && host::is_given(heap, "heap"))
    _pass->heaps.try_emplace(static_cast<IronMTLHeap*>(heap)->_allocation,
                             host::Use{_pass->commands.size()});
}

- (void)useHeaps:(const id<MTLHeap>[])heaps count:(NSUInteger)count {
  for (NSUInteger i = 0; i < count; ++i) [self useHeap:heaps[i]];
}

- (void)memoryBarrierWithScope:(MTLBarrierScope)scope {
  if ([self isOpen])
    _pass->commands.emplace_back(host::Barrier{(scope & MTLBarrierScopeBuffers) != 0,
                                               (scope & MTLBarrierScopeTextures) != 0});
}

- (void)memoryBarrierWithResources:(const id<MTLResource>[])resources count:(NSUInteger)count {
  host::Barrier barrier;
  for (NSUInteger i = 0; i < count; ++i) {
    if (resources[i] != nil) barrier.resources.push_back(host::resource_of(resources[i]));
  }
  if ([self isOpen]) _pass->commands.emplace_back(std::move(barrier));
}
@end
