#include "runtime/apple/textures.h"

#include "support/errors.h"

namespace iron::device::apple {
namespace {

using Formats = std::array<MTLPixelFormat, 3>;  // Of 1, 2 and 4 channels.

Formats formats_of(DType dtype, bool is_normalized) {
  switch (dtype) {
    case f32: return {MTLPixelFormatR32Float, MTLPixelFormatRG32Float, MTLPixelFormatRGBA32Float};
    case f16: return {MTLPixelFormatR16Float, MTLPixelFormatRG16Float, MTLPixelFormatRGBA16Float};
    case i8:
      return is_normalized
                 ? Formats{MTLPixelFormatR8Snorm, MTLPixelFormatRG8Snorm, MTLPixelFormatRGBA8Snorm}
                 : Formats{MTLPixelFormatR8Sint, MTLPixelFormatRG8Sint, MTLPixelFormatRGBA8Sint};
    case u8:
      return is_normalized
                 ? Formats{MTLPixelFormatR8Unorm, MTLPixelFormatRG8Unorm, MTLPixelFormatRGBA8Unorm}
                 : Formats{MTLPixelFormatR8Uint, MTLPixelFormatRG8Uint, MTLPixelFormatRGBA8Uint};
    case i16:
      return is_normalized
                 ? Formats{MTLPixelFormatR16Snorm, MTLPixelFormatRG16Snorm,
                           MTLPixelFormatRGBA16Snorm}
                 : Formats{MTLPixelFormatR16Sint, MTLPixelFormatRG16Sint, MTLPixelFormatRGBA16Sint};
    case u16:
      return is_normalized
                 ? Formats{MTLPixelFormatR16Unorm, MTLPixelFormatRG16Unorm,
                           MTLPixelFormatRGBA16Unorm}
                 : Formats{MTLPixelFormatR16Uint, MTLPixelFormatRG16Uint, MTLPixelFormatRGBA16Uint};
    case i32: return {MTLPixelFormatR32Sint, MTLPixelFormatRG32Sint, MTLPixelFormatRGBA32Sint};
    default: return {MTLPixelFormatR32Uint, MTLPixelFormatRG32Uint, MTLPixelFormatRGBA32Uint};
  }
}

// In the order of `abi::TextureType`.
constexpr std::array types{MTLTextureType1D,        MTLTextureType1DArray,      MTLTextureType2D,
                           MTLTextureType2DArray,   MTLTextureType3D,           MTLTextureTypeCube,
                           MTLTextureTypeCubeArray, MTLTextureTypeTextureBuffer};

NSUInteger row_bytes(const Dispatch::Texture& described) {
  return described.size.x * described.channels * size_of(described.dtype);
}

id<MTLBuffer> buffer_of(const Dispatch::Texture& described) {
  return (__bridge id)described.texels.object.get();
}

}  // namespace

id<MTLTexture> make_texture(id<MTLDevice> device, const Dispatch::Texture& described) {
  using enum abi::TextureType;
  const bool is_cube = described.type == texturecube || described.type == texturecube_array;
  MTLTextureDescriptor* descriptor = [MTLTextureDescriptor new];
  descriptor.textureType = types.at(static_cast<std::size_t>(described.type));
  descriptor.pixelFormat =
      formats_of(described.dtype, described.is_normalized).at(described.channels / 2);
  descriptor.width = described.size.x;
  descriptor.height = described.size.y;
  descriptor.depth = described.type == texture3d ? described.size.z : 1;
  descriptor.arrayLength = described.type == texture3d ? 1 : described.size.z / (is_cube ? 6 : 1);
  descriptor.storageMode = MTLStorageModeShared;
  const bool may_be_atomic = described.is_written && described.channels == 1 &&
                             (described.dtype == i32 || described.dtype == u32);
  descriptor.usage = static_cast<MTLTextureUsage>(
      MTLTextureUsageShaderRead | (described.is_written ? MTLTextureUsageShaderWrite : 0) |
      (may_be_atomic ? MTLTextureUsageShaderAtomic : 0));
  id<MTLTexture> texture =
      described.type == texture_buffer
          ? [buffer_of(described) newTextureWithDescriptor:descriptor
                                                    offset:described.texels.offset
                                               bytesPerRow:(row_bytes(described) + 15) / 16 * 16]
          : [device newTextureWithDescriptor:descriptor];
  if (texture == nil)
    throw system_error("Metal cannot make a texture of {} texels", to_string(described.size));
  return texture;
}

id<MTLSamplerState> make_sampler(id<MTLDevice> device, const Dispatch::Sampler& described) {
  constexpr std::array modes{MTLSamplerAddressModeClampToEdge, MTLSamplerAddressModeRepeat,
                             MTLSamplerAddressModeMirrorRepeat, MTLSamplerAddressModeClampToZero,
                             MTLSamplerAddressModeClampToBorderColor};
  constexpr std::array filters{MTLSamplerMinMagFilterNearest, MTLSamplerMinMagFilterLinear};
  constexpr std::array borders{MTLSamplerBorderColorTransparentBlack,
                               MTLSamplerBorderColorOpaqueBlack, MTLSamplerBorderColorOpaqueWhite};
  const auto [in_pixels, magnifying, minifying, along_s, along_t, border, along_r, unused] =
      described.state;
  MTLSamplerDescriptor* descriptor = [MTLSamplerDescriptor new];
  descriptor.normalizedCoordinates = in_pixels == 0;
  descriptor.magFilter = filters.at(magnifying);
  descriptor.minFilter = filters.at(minifying);
  descriptor.sAddressMode = modes.at(along_s);
  descriptor.tAddressMode = modes.at(along_t);
  descriptor.rAddressMode = modes.at(along_r);
  descriptor.borderColor = borders.at(border);
  return [device newSamplerStateWithDescriptor:descriptor];
}

void copy_texels(id<MTLCommandBuffer> commands, id<MTLTexture> texture,
                 const Dispatch::Texture& described, bool is_back) {
  if (described.type == abi::TextureType::texture_buffer) return;  // It is the buffer's own memory.
  const bool is_3d = described.type == abi::TextureType::texture3d;
  const NSUInteger row = row_bytes(described);
  const MTLSize size = MTLSizeMake(described.size.x, described.size.y, 1);
  id<MTLBlitCommandEncoder> blit = [commands blitCommandEncoder];
  for (NSUInteger i = 0; i < described.size.z; ++i) {
    const NSUInteger offset = described.texels.offset + (i * row * described.size.y);
    const NSUInteger slice = is_3d ? 0 : i;
    const MTLOrigin origin = MTLOriginMake(0, 0, is_3d ? i : 0);
    if (is_back) {
      [blit copyFromTexture:texture
                       sourceSlice:slice
                       sourceLevel:0
                      sourceOrigin:origin
                        sourceSize:size
                          toBuffer:buffer_of(described)
                 destinationOffset:offset
            destinationBytesPerRow:row
          destinationBytesPerImage:0];
    } else {
      [blit copyFromBuffer:buffer_of(described)
                 sourceOffset:offset
            sourceBytesPerRow:row
          sourceBytesPerImage:0
                   sourceSize:size
                    toTexture:texture
             destinationSlice:slice
             destinationLevel:0
            destinationOrigin:origin];
    }
  }
  [blit endEncoding];
}

}  // namespace iron::device::apple
