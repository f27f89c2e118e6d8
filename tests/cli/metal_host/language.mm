// Objective-C++ as a Mac's hosts write it, with ARC or without.
#import <MetalKit/MetalKit.h>

#include <memory>
#include <stdexcept>

#import "host.h"

#if __has_feature(objc_arc)
#define RELEASE(object) object = nil
#else
#define RELEASE(object) [object release]
#endif

@protocol Named <NSObject>
@property(copy) NSString* name;
@end

@interface Base : NSObject <Named> {
 @public
  char _flag;
  std::shared_ptr<int> _counted;
}
@property(strong) dispatch_queue_t work;
@property(copy) int (^callback)(int);
@end

@interface Derived : Base
@property double weight;
@end

@implementation Derived
- (NSString*)description {
  return [NSString stringWithFormat:@"%@ %.1f", [super description], _weight];
}
@end

@implementation Base
@synthesize name;
- (NSString*)description {
  return self.name;
}
@end

static_assert(sizeof(simd::float3) == 16 && sizeof(matrix_float3x2) == 24 &&
              alignof(vector_ushort4) == 8);

static void objects() {
  const auto counted = std::make_shared<int>(7);
  @autoreleasepool {
    Derived* object = [Derived new];
    object->_flag = 1;
    object->_counted = counted;
    object.name = @"héllo";
    object.weight = 2.5;
    object.callback = ^(int x) {
      return x + *counted;
    };
    object.work = dispatch_get_global_queue(QOS_CLASS_DEFAULT, 0);
    CHECK([object.description isEqualToString:@"héllo 2.5"] && object.callback(1) == 8);
    CHECK([object conformsToProtocol:@protocol(Named)] &&
          [device conformsToProtocol:@protocol(MTLDevice)]);

    NSDictionary* held = @{@"block" : object.callback, @"queue" : object.work, @"yes" : @YES};
    __block int result = 0;
    dispatch_sync(held[@"queue"], ^{
      result = static_cast<int (^)(int)>(held[@"block"])(2);
    });
    CHECK(result == 9 && [held[@"yes"] boolValue]);
#if !__has_feature(objc_arc)
    object.callback = nil;
#endif
    RELEASE(object);
  }
  CHECK(counted.use_count() == 1);
}

static void exceptions() {
  const auto counted = std::make_shared<int>();
  NSString* caught = nil;
  @try {
    const auto copy = counted;
    [@[] objectAtIndex:static_cast<NSUInteger>(*copy)];
  } @catch (NSString* other) {
    caught = other;
  } @catch (NSException* exception) {
    caught = exception.name;
  }
  CHECK([caught isEqual:NSRangeException] && counted.use_count() == 1 &&
        std::uncaught_exceptions() == 0);
  try {
    throw std::out_of_range("C++");
  } catch (const std::exception& error) {
    CHECK(*error.what() == 'C');
  }
}

int main() {
  @autoreleasepool {
    open_device();
    objects();
    exceptions();
#if __has_feature(objc_arc)
    id<MTLBuffer> strong = buffer(0);
    id<MTLBuffer> kept = [device newBufferWithLength:4 options:0];
    const __weak id<MTLBuffer> weak = kept;
    CHECK(weak.length == 4 && strong != weak);
    kept = nil;
    CHECK(weak == nil);
#endif
    if (@available(macOS 15.0, *)) puts("done");
  }
}
