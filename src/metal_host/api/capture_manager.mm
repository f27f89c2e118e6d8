#include "metal_host/api/object.h"

// A scope only marks where a trace would start and end, and there never is one.
@interface IronMTLCaptureScope : IronMTLObject <MTLCaptureScope>
@end

@implementation IronMTLCaptureScope
@dynamic label, device;

- (void)beginScope {
}

- (void)endScope {
}
@end

@implementation MTLCaptureManager

+ (MTLCaptureManager*)sharedCaptureManager {
  static MTLCaptureManager* const manager = [self new];
  return manager;
}

- (id<MTLCaptureScope>)newCaptureScopeWithDevice:(id<MTLDevice>)device {
  return [IronMTLCaptureScope new];
}

- (id<MTLCaptureScope>)newCaptureScopeWithCommandQueue:(id<MTLCommandQueue>)queue {
  return [IronMTLCaptureScope new];
}

- (BOOL)supportsDestination:(MTLCaptureDestination)destination {
  return NO;
}

- (BOOL)startCaptureWithDescriptor:(MTLCaptureDescriptor*)descriptor error:(NSError**)error {
  if (error != nullptr)
    *error = host::make_error(MTLCaptureErrorDomain, MTLCaptureErrorNotSupported,
                              "Iron writes no GPU traces: IRON_CAPTURE saves a failing dispatch");
  return NO;
}

- (void)stopCapture {
}
@end
