// Xcode's GPU traces. As on a Mac that has them turned off, starting one gives an error.
#pragma once

#import <Metal/MTLCommandBuffer.h>

MTL_EXTERN NSString* const MTLCaptureErrorDomain;

typedef NS_ENUM(NSInteger, MTLCaptureError) { MTLCaptureErrorNotSupported = 1 };

typedef NS_ENUM(NSInteger, MTLCaptureDestination) {
  MTLCaptureDestinationDeveloperTools = 1,
  MTLCaptureDestinationGPUTraceDocument,
};

@protocol MTLCaptureScope <NSObject>
@property(copy) NSString* label;
@property(readonly) id<MTLDevice> device;
- (void)beginScope;
- (void)endScope;
@end

@interface MTLCaptureDescriptor : NSObject <NSCopying>
@property(strong, nonatomic) id captureObject;
@property(nonatomic) MTLCaptureDestination destination;
@property(copy, nonatomic) NSURL* outputURL;
@end

@interface MTLCaptureManager : NSObject
+ (MTLCaptureManager*)sharedCaptureManager;
@property(readonly) BOOL isCapturing;
- (id<MTLCaptureScope>)newCaptureScopeWithDevice:(id<MTLDevice>)device;
- (id<MTLCaptureScope>)newCaptureScopeWithCommandQueue:(id<MTLCommandQueue>)queue;
- (BOOL)supportsDestination:(MTLCaptureDestination)destination;
- (BOOL)startCaptureWithDescriptor:(MTLCaptureDescriptor*)descriptor error:(NSError**)error;
- (void)stopCapture;
@end
