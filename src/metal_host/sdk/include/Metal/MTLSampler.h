#pragma once

#import <Metal/MTLTypes.h>

typedef NS_ENUM(NSUInteger, MTLSamplerMinMagFilter) {
  MTLSamplerMinMagFilterNearest,
  MTLSamplerMinMagFilterLinear,
};

typedef NS_ENUM(NSUInteger, MTLSamplerMipFilter) {
  MTLSamplerMipFilterNotMipmapped,
  MTLSamplerMipFilterNearest,
  MTLSamplerMipFilterLinear,
};

typedef NS_ENUM(NSUInteger, MTLSamplerAddressMode) {
  MTLSamplerAddressModeClampToEdge,
  MTLSamplerAddressModeMirrorClampToEdge,
  MTLSamplerAddressModeRepeat,
  MTLSamplerAddressModeMirrorRepeat,
  MTLSamplerAddressModeClampToZero,
  MTLSamplerAddressModeClampToBorderColor,
};

typedef NS_ENUM(NSUInteger, MTLSamplerBorderColor) {
  MTLSamplerBorderColorTransparentBlack,
  MTLSamplerBorderColorOpaqueBlack,
  MTLSamplerBorderColorOpaqueWhite,
};

@interface MTLSamplerDescriptor : NSObject <NSCopying>
@property(copy, nonatomic) NSString* label;
@property(nonatomic) MTLSamplerMinMagFilter minFilter, magFilter;
@property(nonatomic) MTLSamplerMipFilter mipFilter;
@property(nonatomic) MTLSamplerAddressMode sAddressMode, tAddressMode, rAddressMode;
@property(nonatomic) MTLSamplerBorderColor borderColor;
@property(nonatomic) BOOL normalizedCoordinates, supportArgumentBuffers;
@property(nonatomic) float lodMinClamp, lodMaxClamp;
@property(nonatomic) NSUInteger maxAnisotropy;
@end

@protocol MTLSamplerState <NSObject>
@property(readonly) NSString* label;
@property(readonly) id<MTLDevice> device;
@property(readonly) MTLResourceID gpuResourceID;
@end
