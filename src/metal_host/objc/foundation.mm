// What hosts use of Apple's Foundation and Core Foundation, and GNUstep lacks.
#import <Foundation/Foundation.h>

#include <tuple>

#include "metal_host/objc/interpose.h"

namespace {

id (*gnustep_string_with_bytes)(id, SEL, const void*, NSUInteger, NSStringEncoding) = nullptr;

// Apple's Foundation takes any byte as ASCII, and shaders' comments count on that.
id string_with_bytes(id string, SEL selector, const void* bytes, NSUInteger length,
                     NSStringEncoding encoding) {
  return gnustep_string_with_bytes(
      string, selector, bytes, length,
      encoding == NSASCIIStringEncoding ? NSISOLatin1StringEncoding : encoding);
}

__attribute__((constructor)) void replace_ascii() {
  gnustep_string_with_bytes = iron::metal_host::replace_method(
      '-', "GSPlaceholderString", "initWithBytes:length:encoding:", string_with_bytes);
}

}  // namespace

@implementation NSProcessInfo (IronMetalHost)
- (NSOperatingSystemVersion)operatingSystemVersion {
  return {__MAC_OS_X_VERSION_MAX_ALLOWED / 10000, 0, 0};
}
- (BOOL)isOperatingSystemAtLeastVersion:(NSOperatingSystemVersion)wanted {
  const auto [major, minor, patch] = self.operatingSystemVersion;
  return static_cast<BOOL>(std::tie(major, minor, patch) >=
                           std::tie(wanted.majorVersion, wanted.minorVersion, wanted.patchVersion));
}
@end

@implementation NSURL (IronMetalHost)
- (const char*)fileSystemRepresentation {
  return self.path.fileSystemRepresentation;
}
@end

/// What clang makes of `CFSTR` and of metal-cpp's `MTLSTR`. The linker gives it its usual name.
@interface IronConstantString : NSString {
  int _flags;
  const void* _characters;
  long _length;
}
@end

@implementation IronConstantString
- (NSUInteger)length {
  return static_cast<NSUInteger>(_length);
}
- (unichar)characterAtIndex:(NSUInteger)index {
  constexpr int is_utf16 = 0x10;
  return (_flags & is_utf16) != 0 ? static_cast<const unichar*>(_characters)[index]
                                  : static_cast<const unsigned char*>(_characters)[index];
}
- (id)copyWithZone:(NSZone*)zone {
  return self;
}
- (id)retain {
  return self;
}
- (id)autorelease {
  return self;
}
- (oneway void)release {
}
@end

extern "C" CFTypeRef CFRetain(CFTypeRef object) {
  return [static_cast<id>(const_cast<void*>(object)) retain];
}
extern "C" void CFRelease(CFTypeRef object) {
  [static_cast<id>(const_cast<void*>(object)) release];
}
extern "C" CFIndex CFGetRetainCount(CFTypeRef object) {
  return static_cast<CFIndex>([static_cast<id>(const_cast<void*>(object)) retainCount]);
}
extern "C" CFAbsoluteTime CFAbsoluteTimeGetCurrent() {
  return [NSDate timeIntervalSinceReferenceDate];
}
