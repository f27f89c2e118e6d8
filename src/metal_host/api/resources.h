// Buffers, textures, samplers, heaps and residency sets.
#pragma once

#include "metal_host/api/object.h"
#include "metal_host/core/commands.h"

@class IronMTLHeap;

@interface IronMTLResource : IronMTLObject <MTLResource> {
 @public
  host::ResourceRef _resource;
}
/// With no memory, it gets its own
- (instancetype)initWithBytes:(std::size_t)bytes
                      options:(MTLResourceOptions)options
                       memory:(host::Memory)memory;
- (void)placeInHeap:(IronMTLHeap*)heap offset:(NSUInteger)offset;
@end

@interface IronMTLBuffer : IronMTLResource <MTLBuffer>
@end

@interface IronMTLTexture : IronMTLResource <MTLTexture>
- (instancetype)initWithDescriptor:(MTLTextureDescriptor*)descriptor
                            layout:(const host::TextureLayout&)layout
                            memory:(host::Memory)memory;
- (void)placeInBuffer:(IronMTLBuffer*)buffer offset:(NSUInteger)offset;
@end

@interface IronMTLSamplerState : IronMTLObject <MTLSamplerState> {
 @public
  iron::Sampler _state;
}
- (instancetype)initWithDescriptor:(MTLSamplerDescriptor*)descriptor;
@end

@interface IronMTLHeap : IronMTLObject <MTLHeap> {
 @public
  std::shared_ptr<host::Allocation> _allocation;
}
- (instancetype)initWithDescriptor:(MTLHeapDescriptor*)descriptor;
- (void)giveBack:(NSUInteger)bytes;
@end

@interface IronMTLResidencySet : IronMTLObject <MTLResidencySet> {
 @public
  std::shared_ptr<host::ResidencySet> _members;
}
@end

// Compute encoders and argument encoders set a range of resources one by one.
#define IRON_RANGE_SETTERS                                                                     \
  -(void)setBuffers : (const id<MTLBuffer>[])buffers offsets                                   \
      : (const NSUInteger[])offsets withRange : (NSRange)range {                               \
    for (NSUInteger i = 0; i < range.length; ++i)                                              \
      [self setBuffer:buffers[i] offset:offsets[i] atIndex:range.location + i];                \
  }                                                                                            \
  -(void)setTextures : (const id<MTLTexture>[])textures withRange : (NSRange)range {           \
    for (NSUInteger i = 0; i < range.length; ++i)                                              \
      [self setTexture:textures[i] atIndex:range.location + i];                                \
  }                                                                                            \
  -(void)setSamplerStates : (const id<MTLSamplerState>[])samplers withRange : (NSRange)range { \
    for (NSUInteger i = 0; i < range.length; ++i)                                              \
      [self setSamplerState:samplers[i] atIndex:range.location + i];                           \
  }

namespace iron::metal_host {

inline constexpr std::size_t heap_alignment = 256;
inline constexpr std::size_t texture_row_alignment = 16;

constexpr std::size_t padded_for_heap(std::size_t bytes) {
  return (bytes + heap_alignment - 1) / heap_alignment * heap_alignment;
}

std::size_t max_buffer_bytes();

/// Report a length that no buffer can have, and return whether it is good
bool is_buffer_length(std::size_t bytes);

/// Return null for nil
inline ResourceRef resource_of(id<MTLResource> resource) {
  return resource != nil ? static_cast<IronMTLResource*>(resource)->_resource : nullptr;
}

/// Return a layout with packed rows, or report what is wrong with the descriptor
std::optional<TextureLayout> layout_of(MTLTextureDescriptor* descriptor);

/// A box of texels in a texture
struct Texels {
  Rows rows;
  Dim3 size;  ///< As a blit's
};

/// Report it if the box is not inside the texture
std::optional<Texels> texels_of(id<MTLTexture> texture, MTLRegion region, NSUInteger slice,
                                NSUInteger level);

}  // namespace iron::metal_host
