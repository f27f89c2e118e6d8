// GNUstep's Foundation, with what Apple's header also brings.
#pragma once

#include <CoreFoundation/CoreFoundation.h>

#ifdef __OBJC__

#include <objc/objc.h>

#pragma push_macro("nil")
#include_next <Foundation/Foundation.h>
#pragma pop_macro("nil")

// These are GNUstep's own, and a Mac's program may use their names.
#undef _
#undef __
#undef ASSIGN
#undef AUTORELEASE
#undef DESTROY
#undef RELEASE
#undef RETAIN

#if __has_feature(objc_arc)
static inline CFTypeRef CFBridgingRetain(id object) { return (__bridge_retained CFTypeRef)object; }
static inline __attribute__((ns_returns_retained)) id CFBridgingRelease(CFTypeRef object) {
  return (__bridge_transfer id)object;
}
#else
static inline CFTypeRef CFBridgingRetain(id object) { return (CFTypeRef)[object retain]; }
static inline id CFBridgingRelease(CFTypeRef object) { return [(id)object autorelease]; }
#endif

typedef struct {
  NSInteger majorVersion, minorVersion, patchVersion;
} NSOperatingSystemVersion;

@interface NSProcessInfo (IronMetalHost)
@property(readonly) NSOperatingSystemVersion operatingSystemVersion;
- (BOOL)isOperatingSystemAtLeastVersion:(NSOperatingSystemVersion)version;
@end

@interface NSURL (IronMetalHost)
@property(readonly) const char* fileSystemRepresentation;
@end

#endif
