#include <algorithm>

#include "metal_host/api/resources.h"
#include "metal_host/api/shaders.h"

using Kind = iron::abi::MetalParameter::Kind;

@implementation IronMTLArgumentEncoder {
  iron::abi::MetalParameter _layout;
  id<MTLBuffer> _buffer;
  std::size_t _offset;
}
@dynamic label, device;

- (instancetype)initWithLayout:(iron::abi::MetalParameter)layout {
  self = [super init];
  _layout = std::move(layout);
  return self;
}

// The arguments are laid out as the members of a struct are.
- (instancetype)initWithArguments:(NSArray<MTLArgumentDescriptor*>*)arguments {
  self = [super init];
  std::size_t end = 0;
  const auto pad_to = [&](std::size_t alignment) {
    end = (end + alignment - 1) / alignment * alignment;
  };
  for (MTLArgumentDescriptor* argument in arguments) {
    const std::map<MTLDataType, Kind> kinds{{MTLDataTypePointer, Kind::buffer},
                                            {MTLDataTypeTexture, Kind::texture},
                                            {MTLDataTypeSampler, Kind::sampler}};
    const auto kind = kinds.find(argument.dataType);
    const std::size_t bytes =
        kind != kinds.end() ? sizeof(std::uint64_t) : host::numeric_type(argument.dataType).bytes();
    _layout.alignment = std::max(_layout.alignment, bytes);
    pad_to(bytes);
    for (NSUInteger i = 0; i < std::max<NSUInteger>(argument.arrayLength, 1); ++i, end += bytes) {
      const auto number = static_cast<unsigned>(argument.index + i);
      if (kind != kinds.end()) {
        _layout.members.push_back({.kind = kind->second, .index = number, .offset = end});
      } else {
        _layout.fields.push_back({.offset = end, .id = number});
      }
    }
  }
  pad_to(_layout.alignment);
  _layout.element_bytes = end;
  return self;
}

- (NSUInteger)encodedLength {
  return _layout.element_bytes;
}

- (NSUInteger)alignment {
  return _layout.alignment;
}

- (void)setArgumentBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset {
  const bool fits =
      buffer == nil ||
      host::validate(offset <= buffer.length && self.encodedLength <= buffer.length - offset,
                     "arguments of {} bytes from byte {} are not inside a buffer of {}",
                     self.encodedLength, offset, buffer.length);
  _buffer = fits ? buffer : nil;
  _offset = offset;
}

- (void)setArgumentBuffer:(id<MTLBuffer>)buffer
              startOffset:(NSUInteger)offset
             arrayElement:(NSUInteger)element {
  [self setArgumentBuffer:buffer offset:offset + (element * self.encodedLength)];
}

- (std::byte*)placeOf:(std::size_t)offset {
  auto* contents = static_cast<std::byte*>(_buffer.contents);
  return host::validate(contents != nullptr,
                        "the argument encoder has no buffer that the host can write")
             ? contents + _offset + offset
             : nullptr;
}

- (void)set:(std::uint64_t)word kind:(Kind)kind atIndex:(NSUInteger)index {
  const auto member = std::ranges::find(_layout.members, index, &iron::abi::MetalParameter::index);
  if (!host::validate(member != _layout.members.end() && member->kind == kind,
                      "the argument buffer has no resource of this kind with id {}", index))
    return;
  if (std::byte* place = [self placeOf:member->offset]) std::memcpy(place, &word, sizeof word);
}

- (void)setBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset atIndex:(NSUInteger)index {
  [self set:buffer.gpuAddress + offset kind:Kind::buffer atIndex:index];
}

- (void)setTexture:(id<MTLTexture>)texture atIndex:(NSUInteger)index {
  [self set:texture.gpuResourceID._impl kind:Kind::texture atIndex:index];
}

- (void)setSamplerState:(id<MTLSamplerState>)sampler atIndex:(NSUInteger)index {
  [self set:sampler.gpuResourceID._impl kind:Kind::sampler atIndex:index];
}

IRON_RANGE_SETTERS

- (void*)constantDataAtIndex:(NSUInteger)index {
  const auto field = std::ranges::find(_layout.fields, index, &iron::abi::MetalField::id);
  if (field == _layout.fields.end())
    host::stop(iron::formatted("the argument buffer has no constant with id {}", index));
  return [self placeOf:field->offset];
}
@end
