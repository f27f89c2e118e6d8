#pragma once

#import <Foundation/Foundation.h>

#ifdef __cplusplus
#define MTL_EXTERN extern "C"
#else
#define MTL_EXTERN extern
#endif

@protocol MTLDevice;

typedef struct {
  NSUInteger x, y, z;
} MTLOrigin;

typedef struct {
  NSUInteger width, height, depth;
} MTLSize;

typedef struct {
  MTLOrigin origin;
  MTLSize size;
} MTLRegion;

typedef struct {
  NSUInteger size, align;
} MTLSizeAndAlign;

typedef struct MTLResourceID {
  uint64_t _impl;
} MTLResourceID;

typedef uint64_t MTLGPUAddress;

static inline MTLOrigin MTLOriginMake(NSUInteger x, NSUInteger y, NSUInteger z) {
  const MTLOrigin origin = {x, y, z};
  return origin;
}

static inline MTLSize MTLSizeMake(NSUInteger width, NSUInteger height, NSUInteger depth) {
  const MTLSize size = {width, height, depth};
  return size;
}

static inline MTLRegion MTLRegionMake3D(NSUInteger x, NSUInteger y, NSUInteger z, NSUInteger width,
                                        NSUInteger height, NSUInteger depth) {
  const MTLRegion region = {{x, y, z}, {width, height, depth}};
  return region;
}

static inline MTLRegion MTLRegionMake2D(NSUInteger x, NSUInteger y, NSUInteger width,
                                        NSUInteger height) {
  return MTLRegionMake3D(x, y, 0, width, height, 1);
}

static inline MTLRegion MTLRegionMake1D(NSUInteger x, NSUInteger width) {
  return MTLRegionMake2D(x, 0, width, 1);
}

#define MTL_VECTORS(type, first) \
  MTLDataType##type = (first), MTLDataType##type##2, MTLDataType##type##3, MTLDataType##type##4

typedef NS_ENUM(NSUInteger, MTLDataType) {
  MTLDataTypeNone,
  MTLDataTypeStruct,
  MTLDataTypeArray,
  MTL_VECTORS(Float, 3),
  MTL_VECTORS(Half, 16),
  MTL_VECTORS(Int, 29),
  MTL_VECTORS(UInt, 33),
  MTL_VECTORS(Short, 37),
  MTL_VECTORS(UShort, 41),
  MTL_VECTORS(Char, 45),
  MTL_VECTORS(UChar, 49),
  MTL_VECTORS(Bool, 53),
  MTLDataTypeTexture = 58,
  MTLDataTypeSampler,
  MTLDataTypePointer,
  MTL_VECTORS(Long, 81),
  MTL_VECTORS(ULong, 85),
  MTL_VECTORS(BFloat, 121),
};

#undef MTL_VECTORS
