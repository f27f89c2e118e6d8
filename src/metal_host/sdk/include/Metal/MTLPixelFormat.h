#pragma once

#import <Metal/MTLTypes.h>

#define MTL_INTEGERS(channels, first) \
  MTLPixelFormat##channels##Uint = (first), MTLPixelFormat##channels##Sint
#define MTL_NORMALIZED(channels, first)                                                     \
  MTLPixelFormat##channels##Unorm = (first), MTLPixelFormat##channels##Snorm = (first) + 2, \
  MTL_INTEGERS(channels, (first) + 3)

typedef NS_ENUM(NSUInteger, MTLPixelFormat) {
  MTLPixelFormatInvalid,
  MTL_NORMALIZED(R8, 10),
  MTL_NORMALIZED(R16, 20),
  MTLPixelFormatR16Float,
  MTL_NORMALIZED(RG8, 30),
  MTL_INTEGERS(R32, 53),
  MTLPixelFormatR32Float,
  MTL_NORMALIZED(RG16, 60),
  MTLPixelFormatRG16Float,
  MTL_NORMALIZED(RGBA8, 70),
  MTLPixelFormatBGRA8Unorm = 80,
  MTL_INTEGERS(RG32, 103),
  MTLPixelFormatRG32Float,
  MTL_NORMALIZED(RGBA16, 110),
  MTLPixelFormatRGBA16Float,
  MTL_INTEGERS(RGBA32, 123),
  MTLPixelFormatRGBA32Float,

  // Making a texture of one of these stops the program.
  MTLPixelFormatA8Unorm = 1,
  MTLPixelFormatRGBA8Unorm_sRGB = 71,
  MTLPixelFormatBGRA8Unorm_sRGB = 81,
  MTLPixelFormatRGB10A2Unorm = 90,
  MTLPixelFormatRG11B10Float = 92,
  MTLPixelFormatDepth16Unorm = 250,
  MTLPixelFormatDepth32Float = 252,
};

#undef MTL_INTEGERS
#undef MTL_NORMALIZED
