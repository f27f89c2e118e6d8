#include <algorithm>
#include <bit>

#include "metal_host/api/resources.h"
#include "metal_host/core/execute.h"
#include "runtime/msl/bindings.h"

namespace iron::metal_host {
namespace {

// Formats come in families of one shape, which Metal numbers from their `Unorm` one.
void set_format(TextureLayout& layout, MTLPixelFormat format) {
  struct Family {
    NSUInteger first;
    unsigned channels;
    std::size_t bytes;
  };
  constexpr NSUInteger unorm = 0;
  constexpr NSUInteger snorm = 2;
  constexpr NSUInteger uint = 3;
  constexpr NSUInteger sint = 4;
  constexpr NSUInteger floating = 5;
  static constexpr auto families = std::to_array<Family>({{MTLPixelFormatR8Unorm, 1, 1},
                                                          {MTLPixelFormatRG8Unorm, 2, 1},
                                                          {MTLPixelFormatRGBA8Unorm, 4, 1},
                                                          {MTLPixelFormatR16Unorm, 1, 2},
                                                          {MTLPixelFormatRG16Unorm, 2, 2},
                                                          {MTLPixelFormatRGBA16Unorm, 4, 2},
                                                          {MTLPixelFormatR32Uint - uint, 1, 4},
                                                          {MTLPixelFormatRG32Uint - uint, 2, 4},
                                                          {MTLPixelFormatRGBA32Uint - uint, 4, 4}});
  layout.is_bgra = format == MTLPixelFormatBGRA8Unorm;
  for (const auto& [first, channels, bytes] : families) {
    const NSUInteger member = (layout.is_bgra ? MTLPixelFormatRGBA8Unorm : format) - first;
    layout.channels = channels;
    layout.is_normalized = bytes < 4 && (member == unorm || member == snorm);
    if (!layout.is_normalized && member != uint && member != sint &&
        (member != floating || bytes == 1))
      continue;
    const auto width = static_cast<std::size_t>(std::countr_zero(bytes));
    const bool is_signed = member == snorm || member == sint;
    layout.dtype =
        is_signed ? std::array{i8, i16, i32}.at(width) : std::array{u8, u16, u32}.at(width);
    if (member == floating) layout.dtype = bytes == 2 ? f16 : f32;
    return;
  }
  lacks(formatted("textures of MTLPixelFormat {}", static_cast<NSUInteger>(format)));
}

abi::TextureType type_of(MTLTextureType type) {
  using enum abi::TextureType;
  switch (type) {
    case MTLTextureType1D: return texture1d;
    case MTLTextureType1DArray: return texture1d_array;
    case MTLTextureType2D: return texture2d;
    case MTLTextureType2DArray: return texture2d_array;
    case MTLTextureTypeCube: return texturecube;
    case MTLTextureTypeCubeArray: return texturecube_array;
    case MTLTextureType3D: return texture3d;
    case MTLTextureTypeTextureBuffer: return texture_buffer;
    default: lacks("multisample textures");
  }
}

}  // namespace

std::optional<TextureLayout> layout_of(MTLTextureDescriptor* descriptor) {
  using enum abi::TextureType;
  constexpr std::size_t most_slices = 2048;
  constexpr std::size_t widest_buffer = 1 << 28;
  if (descriptor.mipmapLevelCount > 1) lacks("textures with mipmaps");
  TextureLayout layout{type_of(descriptor.textureType)};
  set_format(layout, descriptor.pixelFormat);
  const auto is_one_of = [&](auto... types) { return ((layout.type == types) || ...); };
  const auto fits = [](const char* name, std::size_t size, std::size_t most) {
    return validate(size >= 1 && size <= most, "this texture's {} is {}, and must be from 1 to {}",
                    name, size, most);
  };
  const bool is_cube = is_one_of(texturecube, texturecube_array);
  const bool is_valid =
      fits("width", descriptor.width,
           is_one_of(texture_buffer) ? widest_buffer : device::longest_texture_side) &&
      fits("height", descriptor.height,
           is_one_of(texture1d, texture1d_array, texture_buffer) ? 1
                                                                 : device::longest_texture_side) &&
      fits("depth", descriptor.depth, is_one_of(texture3d) ? most_slices : 1) &&
      fits("arrayLength", descriptor.arrayLength,
           is_one_of(texture1d_array, texture2d_array, texturecube_array) ? most_slices : 1) &&
      validate(!is_cube || descriptor.width == descriptor.height, "a cube's faces must be square");
  if (!is_valid) return std::nullopt;
  layout.size = {descriptor.width, descriptor.height,
                 descriptor.depth * descriptor.arrayLength * (is_cube ? 6 : 1)};
  layout.row_bytes = layout.size.x * layout.texel_bytes();
  const auto allows = [&](MTLTextureUsage usage) {
    return descriptor.usage == MTLTextureUsageUnknown || (descriptor.usage & usage) != 0;
  };
  layout.is_readable = allows(MTLTextureUsageShaderRead);
  layout.is_writable = allows(MTLTextureUsageShaderWrite);
  return layout;
}

std::optional<Texels> texels_of(id<MTLTexture> texture, MTLRegion region, NSUInteger slice,
                                NSUInteger level) {
  const ResourceRef resource = resource_of(texture);
  if (!validate(resource != nullptr, "the texture is nil") || !resource->texture)
    return std::nullopt;
  const TextureLayout& layout = *resource->texture;
  const Dim3 first(region.origin.x, region.origin.y, region.origin.z + slice);
  const Dim3 size = dim3_of(region.size);
  const auto is_inside = [&](std::size_t axis) {
    return first[axis] <= layout.size[axis] && size[axis] <= layout.size[axis] - first[axis];
  };
  if (!validate(
          level == 0 && is_inside(0) && is_inside(1) && is_inside(2),
          "{} texels from ({}, {}, {}) at level {} are not inside {}, which has {} and one level",
          to_string(size), first.x, first.y, first.z, level, resource->describe(),
          to_string(layout.size)))
    return std::nullopt;
  const std::size_t offset = (first.z * layout.image_bytes()) + (first.y * layout.row_bytes) +
                             (first.x * layout.texel_bytes());
  return Texels{{{resource, offset}, layout.row_bytes, layout.image_bytes()},
                {size.x * layout.texel_bytes(), size.y, size.z}};
}

namespace {

// Calls `copy` with each row's place in the texture, its offset in the host's bytes, and its
// length.
template <class Copy>
void for_host_rows(const std::optional<Texels>& texels, std::size_t row_bytes,
                   std::size_t image_bytes, const Copy& copy) {
  if (!texels) return;
  const auto& [width, height, depth] = texels->size;
  const bool is_valid =
      validate(!texels->rows.first.resource->is_private,
               "the host cannot read or write a private texture") &&
      validate(height == 1 || row_bytes >= width,
               "bytesPerRow is {}, and a row of this region takes {}", row_bytes, width) &&
      validate(depth == 1 || image_bytes >= row_bytes * height,
               "bytesPerImage is {}, and an image of this region takes {}", image_bytes,
               row_bytes * height);
  if (!is_valid) return;
  for_each_row(texels->size, texels->rows, {{}, row_bytes, image_bytes},
               [&](std::size_t own, std::size_t hosts) {
                 copy(texels->rows.first.data() + own, hosts, texels->size.x);
               });
}

}  // namespace
}  // namespace iron::metal_host

@implementation IronMTLTexture
@synthesize textureType = _textureType, pixelFormat = _pixelFormat, usage = _usage;
@synthesize width = _width, height = _height, depth = _depth, arrayLength = _arrayLength;
@synthesize mipmapLevelCount = _mipmapLevelCount, sampleCount = _sampleCount;
@synthesize buffer = _buffer, bufferOffset = _bufferOffset, bufferBytesPerRow = _bufferBytesPerRow;

- (instancetype)initWithDescriptor:(MTLTextureDescriptor*)descriptor
                            layout:(const host::TextureLayout&)layout
                            memory:(host::Memory)memory {
  self = [super initWithBytes:layout.image_bytes() * layout.size.z
                      options:descriptor.resourceOptions
                       memory:std::move(memory)];
  _resource->texture = layout;
  _textureType = descriptor.textureType;
  _pixelFormat = descriptor.pixelFormat;
  _usage = descriptor.usage;
  _width = descriptor.width;
  _height = descriptor.height;
  _depth = descriptor.depth;
  _arrayLength = descriptor.arrayLength;
  _mipmapLevelCount = _sampleCount = 1;
  _bufferBytesPerRow = layout.row_bytes;
  return self;
}

- (void)placeInBuffer:(IronMTLBuffer*)buffer offset:(NSUInteger)offset {
  _buffer = buffer;
  _bufferOffset = offset;
  _resource->parent = buffer->_resource;
  _resource->has_own_pages = buffer->_resource->has_own_pages;
}

- (MTLResourceID)gpuResourceID {
  if (_resource->texture && !_resource->texture->is_plain())
    host::lacks("argument buffers that hold a BGRA texture, or one with padded rows");
  return {host::address_of(_resource)};
}

- (void)replaceRegion:(MTLRegion)region
          mipmapLevel:(NSUInteger)level
            withBytes:(const void*)bytes
          bytesPerRow:(NSUInteger)bytesPerRow {
  [self replaceRegion:region
          mipmapLevel:level
                slice:0
            withBytes:bytes
          bytesPerRow:bytesPerRow
        bytesPerImage:0];
}

- (void)replaceRegion:(MTLRegion)region
          mipmapLevel:(NSUInteger)level
                slice:(NSUInteger)slice
            withBytes:(const void*)bytes
          bytesPerRow:(NSUInteger)bytesPerRow
        bytesPerImage:(NSUInteger)bytesPerImage {
  host::for_host_rows(host::texels_of(self, region, slice, level), bytesPerRow, bytesPerImage,
                      [&](std::byte* row, std::size_t offset, std::size_t length) {
                        std::copy_n(static_cast<const std::byte*>(bytes) + offset, length, row);
                      });
}

- (void)getBytes:(void*)bytes
     bytesPerRow:(NSUInteger)bytesPerRow
      fromRegion:(MTLRegion)region
     mipmapLevel:(NSUInteger)level {
  [self getBytes:bytes
        bytesPerRow:bytesPerRow
      bytesPerImage:0
         fromRegion:region
        mipmapLevel:level
              slice:0];
}

- (void)getBytes:(void*)bytes
      bytesPerRow:(NSUInteger)bytesPerRow
    bytesPerImage:(NSUInteger)bytesPerImage
       fromRegion:(MTLRegion)region
      mipmapLevel:(NSUInteger)level
            slice:(NSUInteger)slice {
  host::for_host_rows(host::texels_of(self, region, slice, level), bytesPerRow, bytesPerImage,
                      [&](const std::byte* row, std::size_t offset, std::size_t length) {
                        std::copy_n(row, length, static_cast<std::byte*>(bytes) + offset);
                      });
}
@end

@implementation IronMTLSamplerState {
  bool _suitsArgumentBuffers;
}
@dynamic label, device;

- (instancetype)initWithDescriptor:(MTLSamplerDescriptor*)descriptor {
  self = [super init];
  const auto filter = [](MTLSamplerMinMagFilter value) {
    return value == MTLSamplerMinMagFilterLinear ? "linear" : "nearest";
  };
  const auto address = [](MTLSamplerAddressMode mode) {
    if (mode == MTLSamplerAddressModeMirrorClampToEdge)
      host::lacks("MTLSamplerAddressModeMirrorClampToEdge");
    return std::array{"clamp_to_edge",  "", "repeat", "mirrored_repeat", "clamp_to_zero",
                      "clamp_to_border"}
        .at(mode);
  };
  _state = iron::Sampler(iron::formatted(
      "{},mag_{},min_{},s_{},t_{},r_{},{}",
      descriptor.normalizedCoordinates != NO ? "normalized" : "pixel", filter(descriptor.magFilter),
      filter(descriptor.minFilter), address(descriptor.sAddressMode),
      address(descriptor.tAddressMode), address(descriptor.rAddressMode),
      std::array{"transparent_black", "opaque_black", "opaque_white"}.at(descriptor.borderColor)));
  _suitsArgumentBuffers = descriptor.supportArgumentBuffers != NO;
  [super setLabel:descriptor.label];
  return self;
}

- (MTLResourceID)gpuResourceID {
  host::validate(_suitsArgumentBuffers,
                 "a sampler in an argument buffer needs supportArgumentBuffers");
  return {std::bit_cast<std::uint64_t>(_state)};
}
@end
