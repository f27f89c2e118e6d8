#include "metal_host/api/commands.h"

namespace {

// Reports it unless the box is inside the buffer.
std::optional<host::Rows> rows_of(id<MTLBuffer> buffer, NSUInteger offset, iron::Dim3 size,
                                  NSUInteger row_bytes = 0, NSUInteger image_bytes = 0) {
  const host::ResourceRef resource = host::resource_of(buffer);
  if (!host::validate(resource != nullptr, "a blit's buffer is nil")) return std::nullopt;
  const std::size_t span =
      size.volume() == 0 ? 0 : ((size.z - 1) * image_bytes) + ((size.y - 1) * row_bytes) + size.x;
  const bool is_valid =
      host::validate(size.y <= 1 || row_bytes >= size.x,
                     "a blit's bytesPerRow is {}, and a row takes {}", row_bytes, size.x) &&
      host::validate(size.z <= 1 || image_bytes >= row_bytes * size.y,
                     "a blit's bytesPerImage is {}, and an image takes {}", image_bytes,
                     row_bytes * size.y) &&
      host::validate(offset <= resource->bytes && span <= resource->bytes - offset,
                     "a blit of {} bytes from byte {} is not inside {}", span, offset,
                     resource->describe());
  return is_valid ? std::optional(host::Rows{{resource, offset}, row_bytes, image_bytes})
                  : std::nullopt;
}

}  // namespace

@implementation IronMTLBlitCommandEncoder

- (void)copy:(const std::optional<host::Rows>&)source
          to:(const std::optional<host::Rows>&)destination
        size:(iron::Dim3)size
     keeping:(std::array<id, 2>)objects {
  if (![self isOpen] || !source || !destination) return;
  for (id object : objects) [_commandBuffer keep:object];
  _pass->use(source->first.resource, false);
  _pass->use(destination->first.resource, true);
  _pass->commands.emplace_back(host::Blit{[self origin], *source, *destination, size});
}

- (void)fillBuffer:(id<MTLBuffer>)buffer range:(NSRange)range value:(uint8_t)value {
  const std::optional<host::Rows> rows = rows_of(buffer, range.location, range.length);
  if (![self isOpen] || !rows) return;
  [_commandBuffer keep:buffer];
  _pass->use(rows->first.resource, true);
  _pass->commands.emplace_back(host::Blit{[self origin], std::byte { value }, *rows, range.length});
}

- (void)copyFromBuffer:(id<MTLBuffer>)source
          sourceOffset:(NSUInteger)sourceOffset
              toBuffer:(id<MTLBuffer>)destination
     destinationOffset:(NSUInteger)destinationOffset
                  size:(NSUInteger)size {
  [self copy:rows_of(source, sourceOffset, size)
           to:rows_of(destination, destinationOffset, size)
         size:size
      keeping:std::array<id, 2>{source, destination}];
}

- (void)copyFromBuffer:(id<MTLBuffer>)source
           sourceOffset:(NSUInteger)offset
      sourceBytesPerRow:(NSUInteger)bytesPerRow
    sourceBytesPerImage:(NSUInteger)bytesPerImage
             sourceSize:(MTLSize)size
              toTexture:(id<MTLTexture>)destination
       destinationSlice:(NSUInteger)slice
       destinationLevel:(NSUInteger)level
      destinationOrigin:(MTLOrigin)origin {
  if (const auto texels = host::texels_of(destination, {origin, size}, slice, level))
    [self copy:rows_of(source, offset, texels->size, bytesPerRow, bytesPerImage)
             to:texels->rows
           size:texels->size
        keeping:std::array<id, 2>{source, destination}];
}

- (void)copyFromTexture:(id<MTLTexture>)source
                 sourceSlice:(NSUInteger)slice
                 sourceLevel:(NSUInteger)level
                sourceOrigin:(MTLOrigin)origin
                  sourceSize:(MTLSize)size
                    toBuffer:(id<MTLBuffer>)destination
           destinationOffset:(NSUInteger)offset
      destinationBytesPerRow:(NSUInteger)bytesPerRow
    destinationBytesPerImage:(NSUInteger)bytesPerImage {
  if (const auto texels = host::texels_of(source, {origin, size}, slice, level))
    [self copy:texels->rows
             to:rows_of(destination, offset, texels->size, bytesPerRow, bytesPerImage)
           size:texels->size
        keeping:std::array<id, 2>{source, destination}];
}

- (void)copyFromTexture:(id<MTLTexture>)source
            sourceSlice:(NSUInteger)sourceSlice
            sourceLevel:(NSUInteger)sourceLevel
           sourceOrigin:(MTLOrigin)sourceOrigin
             sourceSize:(MTLSize)size
              toTexture:(id<MTLTexture>)destination
       destinationSlice:(NSUInteger)destinationSlice
       destinationLevel:(NSUInteger)destinationLevel
      destinationOrigin:(MTLOrigin)destinationOrigin {
  const auto from = host::texels_of(source, {sourceOrigin, size}, sourceSlice, sourceLevel);
  const auto to =
      host::texels_of(destination, {destinationOrigin, size}, destinationSlice, destinationLevel);
  if (from && to &&
      host::validate(source.pixelFormat == destination.pixelFormat,
                     "a blit's two textures must have the same pixel format"))
    [self copy:from->rows
             to:to->rows
           size:from->size
        keeping:std::array<id, 2>{source, destination}];
}

- (void)copyFromTexture:(id<MTLTexture>)source toTexture:(id<MTLTexture>)destination {
  const host::ResourceRef resource = host::resource_of(source);
  const iron::Dim3 size = resource && resource->texture ? resource->texture->size : 1;
  [self copyFromTexture:source
            sourceSlice:0
            sourceLevel:0
           sourceOrigin:MTLOrigin()
             sourceSize:MTLSizeMake(size.x, size.y, size.z)
              toTexture:destination
       destinationSlice:0
       destinationLevel:0
      destinationOrigin:MTLOrigin()];
}

// Memory is unified, so there is no second copy to bring up to date.
- (void)synchronizeResource:(id<MTLResource>)resource {
  if ([self isOpen])
    host::validate(resource.storageMode == MTLStorageModeManaged,
                   "synchronizeResource is only for a managed resource");
}

- (void)synchronizeTexture:(id<MTLTexture>)texture slice:(NSUInteger)slice level:(NSUInteger)level {
  if (host::texels_of(texture, MTLRegionMake1D(0, 1), slice, level))
    [self synchronizeResource:texture];
}
@end
